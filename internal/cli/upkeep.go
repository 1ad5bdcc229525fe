package cli

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"byline/api"
	"byline/internal/client"
	"byline/internal/upkeep"
)

// UpkeepCommands are a part of the command line.
type UpkeepCommands struct {
	Erase  eraseCmd  `cmd:"" group:"Administration" help:"Remove a visitor from everything."`
	Backup backupCmd `cmd:"" group:"Administration" help:"Copy the whole installation to a directory, while it runs."`
	Check  checkCmd  `cmd:"" group:"Administration" help:"Compare the indices with the archive, and repair them."`
}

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

type eraseCmd struct {
	Visitor     []string `sep:"none" placeholder:"ID" help:"The id that the visitor's events carry. May be repeated."`
	VisitorHash []string `placeholder:"HASH" help:"The visitor_hash of an export, for a visitor who had no id."`
	Customer    string   `placeholder:"NAME" help:"Erase from all of this customer's sites."`
	SiteRemote
}

func (c *eraseCmd) Run(ctx context.Context, console *Console) error {
	server, owner, err := c.connect(ctx)
	if err != nil {
		return err
	}
	stop := console.Progress(func() string { return "Erasing. The whole archive is read for it." })
	erased, err := client.Fetch[api.Erased](ctx, server, client.Request{
		Method: http.MethodPost, Path: string(owner) + "/erasures", Body: upkeep.Visitors{IDs: c.Visitor, Hashes: c.VisitorHash},
	})
	if stop(); err != nil {
		return err
	}
	return c.confirm(console, erased, "Erased from %s.", strings.Join(erased.Sites, ", "))
}

func (c *eraseCmd) connect(ctx context.Context) (*client.Client, client.Owner, error) {
	switch {
	case c.Customer == "":
		server, err := c.ConnectToSite(ctx)
		return server, client.Site(c.Site), err
	case c.Site != "":
		return nil, "", errors.New("give either --site or --customer")
	}
	server, err := c.Connect()
	return server, client.Customer(c.Customer), err
}
