package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"byline/ingest/exporter"
	"byline/internal/client"
)

type exportCmd struct {
	// Reports read BYLINE_TO as the end of a range.
	To      string  `env:"BYLINE_EXPORT_TO" placeholder:"DIR|s3://BUCKET/PREFIX" help:"Keep a copy there, a file for each UTC day, and write only the days that changed. Default: standard output."`
	From    string  `placeholder:"DATE" help:"A date in the site's zone, or an RFC 3339 instant. With --to, a UTC date."`
	Until   string  `placeholder:"DATE" help:"A date, included, or an instant, excluded. With --to, a UTC date."`
	Visitor *string `placeholder:"ID" help:"Only this visitor's events, to answer an access request."`
	SiteRemote
	S3 exporter.S3 `embed:"" prefix:"s3-" group:"Bucket"`
}

func (c *exportCmd) Run(ctx context.Context, console *Console) error {
	if err := c.check(); err != nil {
		return err
	}
	server, err := c.ConnectToSite(ctx)
	if err != nil {
		return err
	}
	var received tally
	download := func(ctx context.Context, selected exporter.Selection) (io.ReadCloser, error) {
		body, err := server.Export(ctx, c.Site, selected)
		return struct {
			io.Reader
			io.Closer
		}{io.TeeReader(body, &received), body}, err
	}
	progress := func() string { return size(received.Load()) + " received" }
	if c.To == "" {
		if !isTerminal(console.Out) {
			defer console.Progress(progress)()
		}
		return c.print(ctx, console, download)
	}
	stop := console.Progress(progress)
	changes, err := c.copy(ctx, server, &exporter.Copy{Download: download, First: c.From, Last: c.Until})
	if stop(); err != nil {
		return err
	}
	return c.confirm(console, changes, "Exported %s to %s: days written %d, unchanged %d, removed %d.", c.Site, c.To, changes.Written, changes.Unchanged, changes.Removed)
}

func (c *exportCmd) check() error {
	switch {
	case c.Visitor != nil && *c.Visitor == "":
		return errors.New("--visitor is empty: give the id that the reader's events were sent with")
	case c.To == "":
		return nil
	case c.Visitor != nil:
		return errors.New("--visitor writes to standard output: leave out --to")
	case isDate(c.To):
		return fmt.Errorf("--to is where the export goes: end a range with --until %s", c.To)
	case c.From != "" && !isDate(c.From) || c.Until != "" && !isDate(c.Until):
		return errors.New("--to writes whole UTC days: give --from and --until as dates, such as 2024-01-31")
	}
	return nil
}

func isDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}

func (c *exportCmd) print(ctx context.Context, console *Console, download exporter.Download) error {
	selected := exporter.Selection{From: c.From, Until: c.Until}
	if c.Visitor != nil {
		selected.Visitor = *c.Visitor
	}
	body, err := download(ctx, selected)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = exporter.Unpack(console.Out, body)
	return err
}

func (c *exportCmd) copy(ctx context.Context, server *client.Client, job *exporter.Copy) (changes exporter.Changes, err error) {
	if job.To, err = exporter.Open(c.To, c.S3); err != nil {
		return changes, err
	}
	listing, err := client.Fetch[exporter.Listing](ctx, server, client.Request{Path: client.Path("sites", c.Site, "export", "days")})
	if err != nil {
		return changes, err
	}
	if changes, err = job.Update(ctx, listing); err != nil {
		err = fmt.Errorf("export to %s: %w", c.To, err)
	}
	return changes, err
}
