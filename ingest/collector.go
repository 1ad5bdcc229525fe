// Package ingest takes events in: it validates and identifies them, appends them to the log,
// and consumes that log into the archive.
package ingest

import (
	"cmp"
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"byline/internal/archive"
	"byline/internal/catalog"
	"byline/internal/eventlog"
	"byline/internal/model"
	"byline/internal/rules"
	"byline/internal/store"
	"byline/internal/vault"
	"byline/internal/wire"
)

// Most traffic comes from a few thousand user agents.
const rememberedAgents = 16_384

// Collector is the one way into the log.
type Collector struct {
	log     eventlog.Log
	catalog *catalog.Catalog
	clock   model.Clock
	bots    *lru.Cache[string, bool]
}

// NewCollector returns a collector.
func NewCollector(log eventlog.Log, c *catalog.Catalog, clock model.Clock) *Collector {
	bots, _ := lru.New[string, bool](rememberedAgents) // fails only for a size below 1
	return &Collector{log: log, catalog: c, clock: clock, bots: bots}
}

// Now returns the time on the collector's clock.
func (c *Collector) Now() time.Time { return c.clock() }

// Describe records one origin's claim about a page's metadata.
func (c *Collector) Describe(ctx context.Context, site model.Site, url string, metas model.Metas, trust model.Trust) error {
	description, err := describe(rules.Of(site.Current()), url, metas, trust, c.clock().UnixMilli())
	if err != nil {
		return err
	}
	return c.Send(ctx, site, eventlog.Live, model.Delivery{Descriptions: []model.Description{description}})
}

// Send appends a delivery to a site's log, and returns once it is durable.
func (c *Collector) Send(ctx context.Context, site model.Site, lane eventlog.Lane, delivery model.Delivery) error {
	_, box, err := c.catalog.Owner(ctx, site)
	if err != nil {
		return err
	}
	return c.append(ctx, site, lane, box, delivery)
}

func (c *Collector) append(ctx context.Context, site model.Site, lane eventlog.Lane, box vault.Box, delivery model.Delivery) error {
	delivery.Received = c.clock().UnixMilli()
	encoded := make(wire.Writer, 0, 512+48*len(delivery.Events))
	encoded.Delivery(&delivery)
	record := box.Seal(encoded)
	if len(record) <= eventlog.MaxRecordBytes {
		return c.log.Append(ctx, lane, site.ID, record)
	}
	// One event or description is far below the limit, so halving ends.
	first, second := delivery, model.Delivery{}
	first.Events, second.Events = halves(delivery.Events)
	first.Descriptions, second.Descriptions = halves(delivery.Descriptions)
	return cmp.Or(c.append(ctx, site, lane, box, first), c.append(ctx, site, lane, box, second))
}

func halves[T any](list []T) (first, second []T) { return list[:len(list)/2], list[len(list)/2:] }

// drain returns once all that was acknowledged before the call is archived, a public topic's events included.
func (c *Collector) drain(ctx context.Context, site model.Site) error {
	for _, lane := range eventlog.Lanes {
		if err := c.log.Drain(ctx, lane, site.ID); err != nil {
			return err
		}
	}
	return nil
}

// Archive opens a site's archive, once it holds all that was acknowledged before the call.
func (c *Collector) Archive(ctx context.Context, s store.Store, site model.Site) (*archive.Archive, error) {
	if err := c.drain(ctx, site); err != nil {
		return nil, err
	}
	_, box, err := c.catalog.Owner(ctx, site)
	return archive.Open(s, box, site.ID), err
}
