package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime/debug"

	"byline/internal/app"
	"byline/internal/demo"
)

// The collector works harder as the heap nears this, unless GOMEMLIMIT says otherwise.
const softMemoryLimit = 500 << 20

// Little of the heap lives long, so at Go's default of 100 a tenth of ingest goes on collecting.
const heapGrowthPercent = 250

// ServerCommands run the product.
type ServerCommands struct {
	Serve serveCmd `cmd:"" group:"Server" help:"Run Byline."`
	Demo  demoCmd  `cmd:"" group:"Server" help:"Run Byline with a made-up site, its history and live traffic."`
}

type serveCmd struct {
	app.Config
	LogFormat string `default:"text" enum:"text,json" help:"How log lines are written: text or json."`
}

// run serves until ctx ends. Began is called once the node has started.
func (c *serveCmd) run(ctx context.Context, console *Console, began func(*app.App) error) error {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(heapGrowthPercent)
	}
	if c.Logger = slog.New(slog.NewTextHandler(console.Err, nil)); c.LogFormat == "json" {
		c.Logger = slog.New(slog.NewJSONHandler(console.Err, nil))
	}
	node, err := app.Start(ctx, c.Config)
	if err != nil {
		return err
	}
	if err = began(node); err == nil {
		err = node.Wait(ctx)
	}
	if ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, node.Close())
}

func (c *serveCmd) Run(ctx context.Context, console *Console) error {
	return c.run(ctx, console, func(node *app.App) error {
		view, err := node.Catalog.View(ctx)
		if err != nil || !node.Has(app.APIRole) || len(view.SitesOf("")) > 0 {
			return err
		}
		link, err := node.SignInLink("/")
		if err == nil {
			console.Say("Add your first site at %s", link)
		}
		return err
	})
}

type demoCmd struct {
	Serve serveCmd `embed:""`
}

func (c *demoCmd) Run(ctx context.Context, console *Console) error {
	return c.Serve.run(ctx, console, func(node *app.App) error {
		console.Note("Making up 30 days of readers for %s…", demo.Domain)
		traffic, err := demo.Fill(ctx, node.Catalog, node.Collector)
		if err != nil {
			return err
		}
		if err := node.Syncer.Sync(ctx, traffic.Site); err != nil {
			return err
		}
		link, err := node.SignInLink("/")
		if err != nil {
			return err
		}
		console.Say("Open %s", link)
		return cmp.Or(traffic.Run(ctx), ctx.Err())
	})
}
