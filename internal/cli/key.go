package cli

import (
	"cmp"
	"context"
	"strings"

	"byline/api"
	"byline/internal/catalog"
	"byline/internal/client"
)

type keyCmd struct {
	Add    keyAddCmd    `cmd:"" help:"Make a key, and print it. It cannot be shown again."`
	List   keyListCmd   `cmd:"" help:"List the keys, without their secrets."`
	Revoke keyRevokeCmd `cmd:"" help:"Revoke a key."`
}

// OwnerRemote holds the flags of a command that works on a site, or on all of a customer's.
type OwnerRemote struct {
	Customer string `placeholder:"NAME" help:"All of this customer's sites, in place of --site."`
	SiteRemote
}

// ConnectToOwner is ConnectToSite, unless a customer is named.
func (r *OwnerRemote) ConnectToOwner(ctx context.Context) (*client.Client, error) {
	if r.Customer != "" {
		return r.Connect()
	}
	return r.ConnectToSite(ctx)
}

type keyAddCmd struct {
	Scope catalog.Scope `required:"" enum:"read,write" placeholder:"read|write" help:"A read key gets reports and exports; a write key sends events."`
	OwnerRemote
}

func (c *keyAddCmd) Run(ctx context.Context, console *Console) error {
	server, err := c.ConnectToOwner(ctx)
	if err != nil {
		return err
	}
	key, err := server.AddKey(ctx, api.Grant{Scope: c.Scope, Site: c.Site, Customer: c.Customer})
	if err != nil {
		return err
	}
	return c.confirm(console, key, "%s", key.Secret)
}

type keyListCmd struct {
	Site     string `placeholder:"DOMAIN" help:"Only the keys that work for this site."`
	Customer string `placeholder:"NAME" help:"Only this customer's keys."`
	Remote
}

func (c *keyListCmd) Run(ctx context.Context, console *Console) error {
	call := client.Request{Path: client.Path("keys"), Query: params(map[string]string{"site": c.Site, "customer": c.Customer})}
	return printList(ctx, console, &c.Remote, call, []string{"ID", "SCOPE", "SITE", "CUSTOMER", "CREATED"}, func(key api.Key) []any {
		return []any{key.ID, key.Scope, cmp.Or(key.Site, "(all)"), key.Customer, key.Created}
	})
}

type keyRevokeCmd struct {
	Key string `arg:"" help:"The key, or its id."`
	Remote
}

func (c *keyRevokeCmd) Run(ctx context.Context, console *Console) error {
	// A secret holds its key's id, and has no place in a URL.
	id, _, _ := strings.Cut(strings.TrimPrefix(c.Key, "byl_"), "_")
	return c.delete(ctx, console, client.Path("keys", id), "revoked", id, "Revoked the key %s.")
}
