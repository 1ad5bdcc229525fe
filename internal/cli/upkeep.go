package cli

import (
	"context"
	"net/http"

	"byline/api"
	"byline/internal/client"
)

// UpkeepCommands are a part of the command line.
type UpkeepCommands struct{}

// CustomerUpkeepCommands are a part of `byline customer`.
type CustomerUpkeepCommands struct {
	Set customerSetCmd `cmd:"" help:"Limit how long a customer's events are kept."`
}

type customerSetCmd struct {
	Name          string `arg:"" help:"The customer."`
	RetentionDays int    `required:"" placeholder:"DAYS" help:"Older events are deleted for good, and refused. 0 keeps them for ever."`
	Remote
}

func (c *customerSetCmd) Run(ctx context.Context, console *Console) error {
	server, err := c.Connect()
	if err != nil {
		return err
	}
	retention := api.Retention{Days: &c.RetentionDays}
	if err := server.Do(ctx, client.Request{Method: http.MethodPut, Path: client.Path("customers", c.Name, "retention"), Body: retention}, nil); err != nil {
		return err
	}
	if c.RetentionDays == 0 {
		return c.confirm(console, retention, "The events of %s are kept for ever.", c.Name)
	}
	return c.confirm(console, retention, "The events of %s are kept for %d days.", c.Name, c.RetentionDays)
}
