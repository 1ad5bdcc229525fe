package cli

import (
	"context"
	"strings"

	"github.com/docker/go-units"

	"byline/internal/client"
	"byline/internal/status"
)

type statusCmd struct{ Remote }

func (c *statusCmd) Run(ctx context.Context, console *Console) error {
	server, err := c.Connect()
	if err != nil {
		return err
	}
	now, err := client.Fetch[status.Status](ctx, server, client.Request{Path: client.Path("status")})
	if err != nil {
		return err
	}
	if c.JSON {
		return console.JSON(now)
	}
	for _, lane := range now.Lanes {
		console.Say("Lag, %s: %.1f s, with %d records waiting", lane.Name, lane.LagSecs, lane.Records)
	}
	console.Say("Dirty buckets: %d", now.DirtyBuckets)
	console.Say("Rejected events: %d", now.RejectedEvents)
	if engine := now.Engine; engine.Name == "" {
		console.Say("Engine: %s", engine.Health)
	} else {
		console.Say("Engine: %s, %s, %d of %d shards", engine.Name, engine.Health, engine.Shards, engine.MaxShards)
	}
	for _, report := range now.Rebuilds {
		console.Say("Job %s", describeJob(report))
	}
	for _, warning := range now.Warnings {
		console.Say("Warning: %s", warning)
	}
	for _, table := range statusTables(now) {
		if len(table.rows) > 0 && err == nil {
			console.Say("")
			err = console.Table(strings.Fields(table.header), table.rows)
		}
	}
	return err
}

type statusTable struct {
	header string
	rows   [][]any
}

func statusTables(now status.Status) []statusTable {
	var tiers, customers, sites, refusals [][]any
	for _, tier := range now.Tiers {
		tiers = append(tiers, []any{tier.Name, tier.Nodes, tier.Indices, tier.Shards, size(tier.Bytes), size(tier.FreeBytes)})
	}
	for _, customer := range now.Customers {
		placed := "shared"
		if customer.Isolated {
			placed = "isolated"
		} else if customer.ShouldIsolate {
			placed = "shared; large enough for `byline customer isolate`"
		}
		customers = append(customers, []any{customer.Name, customer.Sites, customer.Indices, customer.Shards, size(customer.Bytes), placed})
	}
	for _, site := range now.Sites {
		events := site.Events
		sites = append(sites, []any{site.Domain, site.DirtyBuckets, events.Accepted, events.Skipped, events.Rejected, site.Indices, strings.Join(site.Others, ", ")})
		for _, reason := range events.Reasons {
			refusals = append(refusals, []any{site.Domain, reason.Outcome, reason.Count, reason.Latest, reason.Text})
		}
	}
	return []statusTable{
		{"TIER NODES INDICES SHARDS SIZE FREE", tiers},
		{"CUSTOMER SITES INDICES SHARDS SIZE PLACED", customers},
		{"SITE DIRTY ACCEPTED SKIPPED REJECTED SERVING STANDBY", sites},
		{"SITE OUTCOME EVENTS LATEST REASON", refusals},
	}
}

func size(bytes int64) string { return units.HumanSizeWithPrecision(float64(bytes), 3) }
