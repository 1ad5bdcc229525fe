// Package importer reads files of history into the log's backfill lane.
//
// One goroutine reads a file, routes its records and checks them for overlaps. Others validate, hash and
// append them, a chunk at a time. Copies of an event need no work here: the archive recognises them.
package importer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"byline/ingest"
	"byline/ingest/format"
	"byline/internal/catalog"
	"byline/internal/eventlog"
	"byline/internal/metrics"
	"byline/internal/model"
	"byline/internal/store"
)

const (
	// A chunk fills one of the collector's batches.
	chunkRecords = 8192
	// maxHeldBytes bounds the text of the records that wait for their chunks to fill, over all sites.
	maxHeldBytes = 8 << 20
	// The reader cannot keep more busy, and fewer would leave it waiting for the log's flushes.
	writersPerFile = 4
	// Each file that is being read holds some 50 MB. Further ones wait.
	maxFilesPerCaller = 4
)

// Importer is safe for concurrent use.
type Importer struct {
	Catalog   *catalog.Catalog
	Collector *ingest.Collector
	Store     store.Store
	Log       eventlog.Log
	Meter     *metrics.Meter

	turns sync.Map // Options.Caller -> *semaphore.Weighted
}

// Options say how to import one file.
type Options struct {
	// ID names the import, which may have many files. See NewID.
	ID string
	// Caller is whose budget the file counts against.
	Caller string
	// Site takes the records that name none. Without it, the host of their URL decides.
	Site model.Site
	// NewSite, in place of Site, is added when the first event for it is met.
	NewSite catalog.NewSite
	// Sites are those that a record may name.
	Sites []model.Site

	Format, DateOrder string // see format.Options
	// Until leaves out what is later: a date in the site's zone, included, or an instant, excluded.
	Until        string
	AllowOverlap bool
	DryRun       bool
}

// Import reads a file, and returns once its events are durable. The outcome holds after an error too.
func (im *Importer) Import(ctx context.Context, file io.Reader, opts Options) (*Outcome, error) {
	opts.ID = cmp.Or(opts.ID, NewID("", im.Collector.Now()))
	r := &run{Importer: im, Options: opts, outcome: newOutcome(), fileNumber: model.NewID(), chunks: make(chan *chunk)}
	if err := r.prepare(ctx); err != nil {
		return r.outcome, err
	}
	r.outcome.ID = opts.ID
	held, _ := im.turns.LoadOrStore(opts.Caller, semaphore.NewWeighted(maxFilesPerCaller))
	turns := held.(*semaphore.Weighted)
	if err := turns.Acquire(ctx, 1); err != nil {
		return r.outcome, err
	}
	defer turns.Release(1)

	writers, ctx := errgroup.WithContext(ctx)
	for range writersPerFile {
		writers.Go(func() error { return r.write(ctx) })
	}
	err := r.read(ctx, file)
	close(r.chunks)
	err = cmp.Or(writers.Wait(), err)
	return r.outcome, cmp.Or(err, r.outcome.allBad())
}

// run is the import of one file.
type run struct {
	*Importer
	Options
	outcome    *Outcome
	fileNumber string // tells this file's identical lines from another's
	chunks     chan *chunk

	// Only the reader uses the rest.
	router    *router
	filling   map[*target]*chunk
	heldBytes int
}

func (r *run) prepare(ctx context.Context) error {
	view, err := r.Catalog.View(ctx)
	if err = cmp.Or(checkID(r.ID), err); err != nil {
		return err
	}
	r.filling = map[*target]*chunk{}
	r.router, err = newRouter(r.Options, view.SitesOf(""))
	return err
}

func (r *run) read(ctx context.Context, file io.Reader) (err error) {
	reading := format.Options{Zone: r.router.zone, Format: r.Format, DateOrder: r.DateOrder}
	if home := r.router.home; home != nil {
		reading.Domain = home.site.Domain
	}
	r.outcome.Format, err = format.ReadFile(file, reading, func(record *format.Record) error { return r.take(ctx, record) })
	if _, overlaps := errors.AsType[overlap](err); overlaps {
		return err // so a short file adds nothing at all
	}
	return cmp.Or(r.handOverAll(ctx), err)
}

// take sends a record on its way, or counts why it goes nowhere.
func (r *run) take(ctx context.Context, record *format.Record) error {
	var to *target
	if record.Err == nil && record.Skip == "" {
		to = r.router.route(record)
	}
	if to == nil {
		r.count(r.Site, *record)
		return nil
	}
	kind := record.Format
	if record.Submission.EventKey != "" || ingest.IsPageLine(&record.Submission) {
		kind = exportKind
	}
	if err := r.allow(ctx, to, kind, &record.Submission); err != nil {
		return err
	}
	filling := r.filling[to]
	if filling == nil {
		filling = newChunk(to.site)
		r.filling[to] = filling
	}
	filling.kind = mixed(filling.kind, kind)
	filling.records = append(filling.records, *record)
	filling.bytes += record.Bytes
	if r.heldBytes += record.Bytes; r.heldBytes >= maxHeldBytes {
		return r.handOverAll(ctx)
	}
	if len(filling.records) == chunkRecords {
		return r.handOver(ctx, to)
	}
	return nil
}

// mixed returns the kind of a chunk that gains a record: it is an export only if all of it is.
func mixed(held, added string) string {
	if held == "" || held == exportKind {
		return added
	}
	return held
}

// allow readies a site for its first event, and refuses an event that overlaps another source.
func (r *run) allow(ctx context.Context, to *target, kind string, s *model.Submission) (err error) {
	if to.site.ID == "" {
		if r.outcome.NewSite = to.site.Domain; r.DryRun {
			return nil
		}
		if to.site, err = r.Catalog.AddSite(ctx, r.NewSite); err != nil {
			r.outcome.NewSite = ""
			return err
		}
	}
	if to.history == nil {
		if to.history, err = r.openHistory(ctx, to, kind); err != nil {
			return err
		}
	}
	if r.AllowOverlap || ingest.IsPageLine(s) {
		return nil
	}
	return to.history.check(ctx, kind, s)
}

func (r *run) handOver(ctx context.Context, to *target) error {
	full := r.filling[to]
	delete(r.filling, to)
	r.heldBytes -= full.bytes
	select {
	case r.chunks <- full:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *run) handOverAll(ctx context.Context) error {
	for to := range r.filling {
		if err := r.handOver(ctx, to); err != nil {
			return err
		}
	}
	return nil
}
