package cli

import (
	"context"
	"strings"

	"byline/api"
	"byline/internal/catalog"
	"byline/internal/client"
)

type siteCmd struct {
	Add    siteAddCmd    `cmd:"" help:"Add a site."`
	List   siteListCmd   `cmd:"" help:"List the sites."`
	Remove siteRemoveCmd `cmd:"" help:"Remove a site, with its keys and all its data."`
	SiteLifecycleCommands
}

type siteAddCmd struct {
	Domain       string   `arg:"" help:"Such as news.example."`
	Timezone     string   `placeholder:"ZONE" help:"Whose days reports use, such as Europe/Berlin. Default: UTC."`
	Customer     string   `placeholder:"NAME" help:"The site's owner, created if it is new."`
	OtherDomain  []string `placeholder:"DOMAIN" help:"Another host that serves the site."`
	FoldPathCase bool     `help:"Count /News and /news as one page."`
	Remote
}

func (c *siteAddCmd) Run(ctx context.Context, console *Console) error {
	server, err := c.Connect()
	if err != nil {
		return err
	}
	site, err := server.AddSite(ctx, catalog.NewSite{
		Domain: c.Domain, Timezone: c.Timezone, Customer: c.Customer, OtherDomains: c.OtherDomain, FoldPathCase: c.FoldPathCase,
	})
	if err != nil {
		return err
	}
	return c.confirm(console, site, "Added %s, in the time zone %s.", site.Domain, site.Timezone)
}

type siteListCmd struct{ Remote }

func (c *siteListCmd) Run(ctx context.Context, console *Console) error {
	header := []string{"SITE", "TIMEZONE", "CUSTOMER", "OTHER DOMAINS"}
	return printList(ctx, console, &c.Remote, client.Request{Path: client.Path("sites")}, header, func(site api.Site) []any {
		return []any{site.Domain, site.Timezone, site.Customer, strings.Join(site.OtherDomains, ", ")}
	})
}

type siteRemoveCmd struct {
	Domain string `arg:"" help:"The site to remove."`
	Remote
}

func (c *siteRemoveCmd) Run(ctx context.Context, console *Console) error {
	return c.delete(ctx, console, client.Path("sites", c.Domain), "removed", c.Domain, "Removed %s.")
}
