// Package demo fills a server with a made-up publication, and keeps its readers coming.
package demo

import (
	"cmp"
	"context"
	"iter"
	"time"

	"byline/ingest"
	"byline/internal/catalog"
	"byline/internal/eventlog"
	"byline/internal/model"
	"byline/internal/workload"
)

// Domain is the demo's site.
const Domain = "demo.example"

const (
	history = 30 * 24 * time.Hour
	// A page view every few seconds by day, and a history that two cores build in seconds.
	scale = 0.025
	// Each note changes the catalog. After a crash, the events since the last one are sent again,
	// and their ids make that harmless.
	notePeriod = time.Minute
)

// sentThrough holds, by site, the time before which all traffic is in the log.
const sentThrough catalog.Table[time.Time] = "demo"

// Demo is the site, and the source of its traffic.
type Demo struct {
	Site      model.Site
	catalog   *catalog.Catalog
	collector *ingest.Collector
	traffic   workload.Site
	through   time.Time
}

// Fill adds the site if it is new, and sends the part of the last 30 days that it lacks, newest first.
// Reports follow shortly; a sync waits for them.
func Fill(ctx context.Context, c *catalog.Catalog, collector *ingest.Collector) (*Demo, error) {
	d := &Demo{catalog: c, collector: collector, traffic: workload.Newsroom(Domain, scale), through: collector.Now()}
	var err error
	if d.Site, err = c.Site(ctx, Domain); model.CodeOf(err) == model.NotFound {
		d.Site, err = c.AddSite(ctx, catalog.NewSite{Domain: Domain, Customer: "demo", Timezone: d.traffic.Zone.String()})
	}
	if err != nil {
		return nil, err
	}
	view, err := c.Latest(ctx)
	if err != nil {
		return nil, err
	}
	oldest := d.through.Add(-history)
	if sent, _ := sentThrough.Get(view, d.Site.ID); sent.After(oldest) {
		oldest = sent
	}
	for to := d.through; to.After(oldest); {
		from := to.Add(-time.Millisecond).Truncate(24 * time.Hour)
		if from.Before(oldest) {
			from = oldest
		}
		if err := d.send(ctx, eventlog.Backfill, d.traffic.Events(from, to)); err != nil {
			return nil, err
		}
		to = from
	}
	return d, d.note(ctx, d.through)
}

// Run sends live traffic, from where Fill stopped, until ctx ends or the log fails.
func (d *Demo) Run(ctx context.Context) error {
	noted := d.through
	return d.traffic.Live(ctx, d.through, d.collector.Now, time.Second, func(events iter.Seq[*workload.Event], through time.Time) error {
		if err := d.send(ctx, eventlog.Live, events); err != nil || through.Sub(noted) < notePeriod {
			return err
		}
		noted = through
		return d.note(ctx, through)
	})
}

func (d *Demo) send(ctx context.Context, lane eventlog.Lane, events iter.Seq[*workload.Event]) error {
	batch, err := d.collector.Begin(ctx, d.Site, ingest.Intake{Lane: lane, Source: "demo", Trust: model.TrustEvent})
	if err != nil {
		return err
	}
	for event := range events {
		if _, err = batch.Add(0, &event.Submission); err == nil && batch.Full() {
			err = batch.Flush(ctx)
		}
		if err != nil {
			break
		}
	}
	return cmp.Or(err, batch.Flush(ctx))
}

func (d *Demo) note(ctx context.Context, through time.Time) error {
	return d.catalog.Update(ctx, func(draft *catalog.View) error { return sentThrough.Put(draft, d.Site.ID, through) })
}
