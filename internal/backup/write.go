package backup

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"byline/ingest"
	"byline/internal/catalog"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/pages"
	"byline/internal/store"
	"byline/internal/vault"
)

const (
	// A backup that waited for ever on a stopped worker would go unnoticed.
	drainTimeout    = 15 * time.Minute
	maxNamedDamages = 100
)

// Source is a running installation.
type Source struct {
	Store     store.Store
	Collector *ingest.Collector
	Catalog   *catalog.Catalog
}

// Write sends a backup that has every event acknowledged before the call. If it fails, the stream says why.
func (s Source) Write(ctx context.Context, out io.Writer) error {
	stream, err := newStreamWriter(out)
	if err != nil {
		return err
	}
	w := &writer{Source: s, stream: stream, box: openBox(), rows: map[kind][]store.Row{}}
	w.summary = Summary{ID: model.NewID(), Began: s.Collector.Now().UTC()}
	if err := w.all(ctx); err != nil {
		_ = stream.part(failurePart, openBox().Seal([]byte(err.Error()))) // without an end, the stream is incomplete anyway
		return err
	}
	return stream.endSum()
}

type writer struct {
	Source
	stream  streamWriter
	summary Summary

	site model.Site
	box  vault.Box
	// Rows wait here until there are enough to send.
	rows  map[kind][]store.Row
	bytes int
}

func (w *writer) all(ctx context.Context) error {
	view, err := w.Catalog.Latest(ctx)
	if err != nil {
		return err
	}
	for key, value := range view.Rows() {
		if err := w.add(catalogPart, store.Row{Key: key, Value: value}); err != nil {
			return err
		}
	}
	if err := w.flush(); err != nil {
		return err
	}
	for _, w.site = range view.SitesOf("") {
		if err := cmp.Or(w.copySite(ctx), w.confirm(ctx, view)); err != nil {
			return fmt.Errorf("%s: %w", w.site.Domain, err)
		}
		w.summary.Sites++
	}
	return w.json(endPart, openBox(), w.summary)
}

func (w *writer) copySite(ctx context.Context) error {
	draining, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	blocks, err := w.Collector.Archive(draining, w.Store, w.site)
	if err != nil {
		return fmt.Errorf("its acknowledged events have not reached the archive (%w): see `byline status`", err)
	}
	if _, w.box, err = w.Catalog.Owner(ctx, w.site); err != nil {
		return err
	}
	if err := w.stream.part(sitePart, openBox().Seal([]byte(w.site.ID))); err != nil {
		return err
	}
	head, events, err := blocks.Copy(ctx, w)
	if err != nil {
		return err
	}
	w.summary.Events += events
	for _, partition := range sidePartitions(w.site.ID, head) {
		err := w.Store.Scan(ctx, store.Range{Partition: partition}, func(key string, value []byte) error {
			return w.Plain(store.Row{Partition: partition, Key: key, Value: value})
		})
		if err != nil {
			return err
		}
	}
	if err := w.flush(); err != nil {
		return err
	}
	return w.json(headPart, w.box, head)
}

// sidePartitions lists what a site keeps beside its blocks, and cannot work out from them.
func sidePartitions(siteID string, head *ledger.Head) (partitions []string) {
	for day := range head.RestampDays.All() {
		partitions = append(partitions, ingest.RestampPartitions(siteID, model.Day(day))...)
	}
	for shard := range pages.Shards {
		partitions = append(partitions, pages.Partition(siteID, shard))
	}
	return partitions
}

// confirm fails if the catalog that was sent no longer suits what was copied of the site.
func (w *writer) confirm(ctx context.Context, sent *catalog.View) error {
	latest, err := w.Catalog.Latest(ctx)
	if err != nil {
		return err
	}
	site, found := catalog.Sites.Get(latest, w.site.ID)
	was, _ := catalog.Customers.Get(sent, w.site.CustomerID)
	is, _ := catalog.Customers.Get(latest, w.site.CustomerID)
	if !found || site.Removed || !bytes.Equal(was.WrappedKey, is.WrappedKey) {
		return errors.New("it was removed or encrypted during the backup: make another")
	}
	return nil
}

// Plain implements archive.Copier.
func (w *writer) Plain(row store.Row) error { return w.add(plainPart, row) }

// Ledger implements archive.Copier.
func (w *writer) Ledger(key string, value []byte) error {
	return w.add(ledgerPart, store.Row{Key: key, Value: value})
}

// Damaged implements archive.Copier.
func (w *writer) Damaged(err error) {
	if len(w.summary.Damaged) < maxNamedDamages {
		w.summary.Damaged = append(w.summary.Damaged, w.site.Domain+": "+err.Error())
	}
}

func (w *writer) add(kind kind, row store.Row) error {
	w.rows[kind] = append(w.rows[kind], row)
	if w.bytes += len(row.Partition) + len(row.Key) + len(row.Value); w.bytes < partBytes {
		return nil
	}
	return w.flush()
}

func (w *writer) flush() error {
	for kind, rows := range w.rows {
		if err := w.stream.part(kind, w.box.Seal(encodeRows(rows))); err != nil {
			return err
		}
	}
	w.rows, w.bytes = map[kind][]store.Row{}, 0
	return nil
}

func (w *writer) json(kind kind, box vault.Box, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return w.stream.part(kind, box.Seal(encoded))
}
