package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"byline/api"
	"byline/internal/alerts"
	"byline/internal/client"
	"byline/internal/model"
)

// AlertCommands are a part of the command line.
type AlertCommands struct {
	Alert alertCmd `cmd:"" group:"Administration" help:"Call a webhook when something spikes, or a new article matches a search."`
}

type alertCmd struct {
	Add    alertAddCmd    `cmd:"" help:"Add an alert, and print the secret that signs its messages."`
	List   alertListCmd   `cmd:"" help:"List a site's alerts, and how their deliveries have gone."`
	Test   alertTestCmd   `cmd:"" help:"Send a test message to an alert's webhook."`
	Remove alertRemoveCmd `cmd:"" help:"Remove an alert."`
}

type alertAddCmd struct {
	Webhook  string      `required:"" placeholder:"URL" help:"Where to post, such as a Slack incoming webhook."`
	Spike    model.Thing `placeholder:"page|author|section" help:"Alert when one of these spikes against its own normal."`
	Only     string      `placeholder:"KEY" help:"Watch only this page, author or section."`
	Factor   float64     `placeholder:"N" help:"How many times its normal is a spike. Default: 3."`
	MinViews int64       `placeholder:"N" help:"The fewest views in 15 minutes that are a spike. Default: 100."`
	// Not --search, whose variable names the search engine.
	Match string `placeholder:"WORDS" help:"Alert when a new article matches this search, in place of --spike."`
	SiteRemote
}

func (c *alertAddCmd) Run(ctx context.Context, console *Console) error {
	if (c.Spike == "") == (c.Match == "") {
		return model.Errorf(model.Invalid, "give either --spike or --match")
	}
	server, err := c.ConnectToSite(ctx)
	if err != nil {
		return err
	}
	rule := alerts.Rule{Webhook: c.Webhook, Spike: c.Spike, Key: c.Only, Factor: c.Factor, MinViews: c.MinViews, Search: c.Match}
	alert, err := client.Fetch[api.Alert](ctx, server, client.Request{Method: http.MethodPost, Path: client.Path("sites", c.Site, "alerts"), Body: rule})
	if err != nil {
		return err
	}
	return c.confirm(console, alert, "Added the alert %s. The secret that signs its messages cannot be shown again: %s", alert.ID, alert.Secret)
}

type alertListCmd struct{ SiteRemote }

func (c *alertListCmd) Run(ctx context.Context, console *Console) error {
	if _, err := c.ConnectToSite(ctx); err != nil {
		return err
	}
	call := client.Request{Path: client.Path("sites", c.Site, "alerts")}
	return printList(ctx, console, &c.Remote, call, []string{"ID", "WHEN", "WEBHOOK", "LAST SENT", "WAITING", "ERROR"}, func(alert api.Alert) []any {
		when := "a new article matches " + alert.Search
		if alert.Spike != "" {
			when = fmt.Sprintf("%s has %g times its normal, and %d views", cmp.Or(alert.Key, "any "+string(alert.Spike)), alert.Factor, alert.MinViews)
		}
		var sent any = "never"
		if !alert.LastSent.IsZero() {
			sent = alert.LastSent
		}
		return []any{alert.ID, when, alert.Webhook, sent, alert.Waiting, alert.LastError}
	})
}

// OneAlert holds the arguments of a command that works on an alert.
type OneAlert struct {
	ID string `arg:"" help:"The alert's id."`
	SiteRemote
}

func (c *OneAlert) call(ctx context.Context, console *Console, method, suffix, done string) error {
	server, err := c.ConnectToSite(ctx)
	if err == nil {
		err = server.Do(ctx, client.Request{Method: method, Path: client.Path("sites", c.Site, "alerts", c.ID) + suffix}, nil)
	}
	if err != nil {
		return err
	}
	return c.confirm(console, map[string]string{"id": c.ID}, done, c.ID)
}

type alertTestCmd struct{ OneAlert }

func (c *alertTestCmd) Run(ctx context.Context, console *Console) error {
	return c.call(ctx, console, http.MethodPost, "/test", "The webhook of the alert %s took the test.")
}

type alertRemoveCmd struct{ OneAlert }

func (c *alertRemoveCmd) Run(ctx context.Context, console *Console) error {
	return c.call(ctx, console, http.MethodDelete, "", "Removed the alert %s.")
}
