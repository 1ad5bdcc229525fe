package importer_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"byline/ingest"
	"byline/ingest/importer"
	"byline/internal/catalog"
	"byline/internal/eventlog"
	"byline/internal/eventlog/pebblelog"
	"byline/internal/metrics"
	"byline/internal/store/pebblestore"
	"byline/internal/vault"
)

// watchedLog tells of each caller that waits for a worker.
type watchedLog struct {
	eventlog.Log
	waiting chan struct{}
}

func (l watchedLog) Drain(ctx context.Context, lane eventlog.Lane, site string) error {
	l.waiting <- struct{}{}
	return l.Log.Drain(ctx, lane, site)
}

func TestImportWaitsForTheWorker(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	rows, err := pebblestore.Open(t.TempDir(), pebblestore.Options{})
	check(err)
	defer rows.Close()
	log, err := pebblelog.Open(t.TempDir(), pebblelog.Options{MinFreeBytes: 1})
	check(err)
	defer log.Close()
	boxes, err := vault.New("")
	check(err)
	records := catalog.New(rows, boxes, time.Now)
	site, err := records.AddSite(t.Context(), catalog.NewSite{Domain: "news.example"})
	check(err)

	const writers, chunks, chunkLines, mostQueued = 4, 200, 8192, 64
	parts, lines := make([]io.Reader, chunks), strings.Repeat(`{"ts":1741000000,"url":"/a"}`+"\n", chunkLines)
	for i := range parts {
		parts[i] = strings.NewReader(lines)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	watched := watchedLog{log, make(chan struct{}, chunks)}
	go func() {
		for range writers {
			select {
			case <-watched.waiting:
			case <-ctx.Done():
			}
		}
		cancel()
	}()
	im := importer.Importer{Catalog: records, Collector: ingest.NewCollector(log, records, time.Now), Store: rows, Log: watched, Meter: metrics.New()}
	outcome, err := im.Import(ctx, io.MultiReader(parts...), importer.Options{Site: site})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("with no worker, the import ended with %v", err)
	}
	backlog, err := log.Backlog(t.Context(), eventlog.Backfill, site.ID)
	check(err)
	if backlog.Records >= mostQueued+writers || outcome.Imported != backlog.Records*chunkLines {
		t.Errorf("the log holds %d records, and %d events are said to be imported", backlog.Records, outcome.Imported)
	}
}
