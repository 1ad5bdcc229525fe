package cli

import (
	"context"
	"strings"

	"byline/api"
	"byline/internal/client"
)

type customerCmd struct {
	List customerListCmd `cmd:"" help:"List the customers."`
	CustomerLifecycleCommands
	CustomerUpkeepCommands
}

type customerListCmd struct{ Remote }

func (c *customerListCmd) Run(ctx context.Context, console *Console) error {
	header := []string{"CUSTOMER", "INDICES", "SITES"}
	return printList(ctx, console, &c.Remote, client.Request{Path: client.Path("customers")}, header, func(customer api.Customer) []any {
		indices := "shared"
		if customer.Isolated {
			indices = "own"
		}
		return []any{customer.Name, indices, strings.Join(customer.Sites, ", ")}
	})
}
