package importer

import (
	"context"
	"sync"

	"byline/ingest"
	"byline/ingest/format"
	"byline/ingest/metadata"
	"byline/internal/eventlog"
	"byline/internal/model"
	"byline/internal/rules"
)

// maxBacklog keeps a site's backfill lane to some 20 MB: several turns' work for its worker.
const maxBacklog = 64

// chunk is records of one site, on their way from the reader to a writer.
type chunk struct {
	site    model.Site
	kind    string
	records []format.Record
	bytes   int
}

var spareChunks = sync.Pool{New: func() any { return new(chunk) }}

func newChunk(site model.Site) *chunk {
	c := spareChunks.Get().(*chunk)
	c.site = site
	return c
}

func (c *chunk) release() {
	if len(c.records) < cap(c.records)/4 {
		return // else each of a network's sites would come to hold the room of the largest
	}
	clear(c.records)
	*c = chunk{records: c.records[:0]}
	spareChunks.Put(c)
}

// write appends chunks to the log until there are no more. Only what is durable is counted.
func (r *run) write(ctx context.Context) (err error) {
	var (
		batch      *ingest.Batch
		site, kind string // of the batch
	)
	for c := range r.chunks {
		if batch == nil || c.site.ID != site || c.kind != kind || r.DryRun {
			if batch, err = r.begin(ctx, c); err != nil {
				return err
			}
			site, kind = c.site.ID, c.kind
		}
		if err := r.writeChunk(ctx, batch, c); err != nil {
			return err
		}
		r.count(c.site, c.records...)
		c.release()
	}
	return nil
}

func (r *run) begin(ctx context.Context, c *chunk) (*ingest.Batch, error) {
	if c.site.ID == "" {
		return r.Collector.Rehearse(c.site), nil
	}
	return r.Collector.Begin(ctx, c.site, ingest.Intake{Lane: eventlog.Backfill, Source: r.source(c.kind), Trust: model.TrustEvent, File: true})
}

// writeChunk leaves in each record what became of it.
func (r *run) writeChunk(ctx context.Context, batch *ingest.Batch, c *chunk) error {
	var pages model.Delivery
	siteRules := rules.Of(c.site.Current())
	for i := range c.records {
		record := &c.records[i]
		record.Submission.URL, _ = metadata.Counted(siteRules, record.Submission.URL, record.Canonical)
		if !ingest.IsPageLine(&record.Submission) {
			record.Skip, record.Err = batch.Add(record.Line, &record.Submission)
		} else if description, err := ingest.Description(c.site, &record.Submission); err != nil {
			record.Err = err
		} else {
			pages.Descriptions = append(pages.Descriptions, description)
		}
	}
	if r.DryRun {
		return nil
	}
	if err := r.waitForRoom(ctx, c.site); err != nil {
		return err
	}
	if err := batch.Flush(ctx); err != nil || len(pages.Descriptions) == 0 {
		return err
	}
	return r.Collector.Send(ctx, c.site, eventlog.Backfill, pages)
}

func (r *run) waitForRoom(ctx context.Context, site model.Site) error {
	backlog, err := r.Log.Backlog(ctx, eventlog.Backfill, site.ID)
	if err != nil || backlog.Records < maxBacklog {
		return err
	}
	return r.Log.Drain(ctx, eventlog.Backfill, site.ID)
}
