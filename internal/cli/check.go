package cli

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"byline/api"
	"byline/internal/client"
	"byline/internal/upkeep"
)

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
