package app

import (
	"context"

	"byline/ingest/crawler"
	"byline/ingest/public"
	"byline/internal/eventlog"
	"byline/internal/model"
	"byline/internal/safehttp"
)

// PublicConfig is the flags of what faces the internet: the keyless collectors, and the calls out.
type PublicConfig struct {
	Readers  public.Config   `embed:"" group:"Public collectors"`
	Crawl    bool            `group:"Crawler and alerts" default:"true" negatable:"" help:"Fetch the pages that are being read, for their metadata."`
	Crawler  crawler.Config  `embed:"" group:"Crawler and alerts"`
	Outbound safehttp.Config `embed:"" group:"Crawler and alerts"`
}

func (a *App) wirePublic(context.Context) error {
	if a.Has(WorkerRole) && a.Crawl {
		c := crawler.New(a.Crawler, crawler.Deps{Collector: a.Collector, Catalog: a.Catalog, Store: a.Store, Network: a.Outbound, Logger: a.Logger})
		a.Worker.OnArchived = append(a.Worker.OnArchived, func(_ context.Context, site model.Site, lane eventlog.Lane, delivery model.Delivery) error {
			if lane == eventlog.Live {
				c.Notice(site, delivery.Events)
			}
			return nil
		})
		a.Go(c.Run)
	}
	if !a.Has(CollectorRole) {
		return nil
	}
	collectors, err := public.New(a.Readers, public.Deps{Collector: a.Collector, Catalog: a.Catalog, Meter: a.Meter, Logger: a.Logger})
	if err == nil {
		collectors.Mount(a.Router)
	}
	return err
}
