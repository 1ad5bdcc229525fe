package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"byline/api"
	"byline/internal/backup"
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

type backupCmd struct {
	Dir    string `arg:"" help:"A directory on this machine that holds no backup yet."`
	Verify bool   `help:"Check the backup in the directory instead. This needs no server and no key."`
	Remote
}

func (c *backupCmd) Run(ctx context.Context, console *Console) error {
	summary, err := c.run(ctx, console)
	if err != nil {
		return err
	}
	err = c.confirm(console, summary, "%s holds a complete backup as of %s. Sites: %d. Events: %d.",
		c.Dir, summary.Began.Format(time.RFC3339), summary.Sites, summary.Events)
	if len(summary.Damaged) > 0 {
		return fmt.Errorf("the server's archive was damaged, so keep your older backups: %s", strings.Join(summary.Damaged, "; "))
	}
	return err
}

func (c *backupCmd) run(ctx context.Context, console *Console) (backup.Summary, error) {
	if c.Verify {
		return backup.Verify(c.Dir)
	}
	server, err := c.Connect()
	if err != nil {
		return backup.Summary{}, err
	}
	var stream meteredStream
	defer console.Progress(func() string { return "Copied " + megabytes(stream.bytes.Load()) })()
	return backup.Save(c.Dir, func() (_ io.ReadCloser, err error) {
		stream.ReadCloser, err = server.Open(ctx, client.Request{Path: client.Path("backup")})
		return &stream, err
	})
}

type meteredStream struct {
	io.ReadCloser
	bytes atomic.Int64
}

func (s *meteredStream) Read(into []byte) (int, error) {
	n, err := s.ReadCloser.Read(into)
	s.bytes.Add(int64(n))
	return n, err
}

type checkCmd struct {
	Site           string `placeholder:"DOMAIN" help:"Default: every site."`
	DiscardDamaged bool   `help:"Give up the events of the blocks that cannot be read."`
	Remote
}

func (c *checkCmd) Run(ctx context.Context, console *Console) error {
	server, err := c.Connect()
	sites := []api.Site{{Domain: c.Site}}
	if err == nil && c.Site == "" {
		sites, err = server.Sites(ctx)
	}
	if err != nil {
		return err
	}
	all := api.List[upkeep.Findings]{Rows: []upkeep.Findings{}}
	for _, site := range sites {
		findings, err := c.check(ctx, console, server, site.Domain)
		if err != nil {
			return err
		}
		all.Rows = append(all.Rows, findings)
	}
	if c.JSON {
		err = console.JSON(all)
	}
	if slices.ContainsFunc(all.Rows, func(findings upkeep.Findings) bool { return len(findings.Damaged) > 0 }) {
		return errors.New("the archive is damaged: restore a backup, or give up those blocks' events with --discard-damaged")
	}
	return err
}

func (c *checkCmd) check(ctx context.Context, console *Console, server *client.Client, site string) (upkeep.Findings, error) {
	call := client.Request{Method: http.MethodPost, Path: client.Path("sites", site, "check")}
	if c.DiscardDamaged {
		call.Query = params(map[string]string{"damaged": "discard"})
	}
	stop := console.Progress(func() string { return "Checking " + site })
	findings, err := client.Fetch[upkeep.Findings](ctx, server, call)
	if stop(); err != nil || c.JSON {
		return findings, err
	}
	console.Say("%s: %d days read, of which %d were changing and not compared.", findings.Site, findings.Days, findings.Changing)
	for i, lines := range [][]string{findings.Repaired, findings.Damaged, findings.Discarded} {
		for _, line := range lines {
			console.Say("  %s %s", []string{"repaired", "DAMAGED", "discarded"}[i], line)
		}
	}
	return findings, nil
}
