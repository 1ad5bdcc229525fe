package ingest

import (
	"context"

	"byline/internal/archive"
	"byline/internal/eventlog"
	"byline/internal/model"
	"byline/internal/store"
)

// Archive opens a site's archive, once it holds all that was acknowledged before the call.
func (c *Collector) Archive(ctx context.Context, s store.Store, site model.Site) (*archive.Archive, error) {
	for _, lane := range eventlog.Lanes {
		if err := c.log.Drain(ctx, lane, site.ID); err != nil {
			return nil, err
		}
	}
	_, box, err := c.catalog.Owner(ctx, site)
	return archive.Open(s, box, site.ID), err
}
