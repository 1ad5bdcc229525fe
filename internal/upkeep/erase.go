// Package upkeep is the work that keeps an installation sound over the years: erasing visitors,
// getting deleted data off the disk, checking the indices against the archive, and measuring health.
package upkeep

import (
	"context"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"byline/ingest"
	"byline/internal/catalog"
	"byline/internal/eventlog"
	"byline/internal/model"
	"byline/internal/store"
)

const (
	maxVisitors   = 1000 // in one request, which is one log record for each site
	parallelSites = 4
	// Collectors take events up to a day ahead of their own clock.
	lookAheadMillis = 2 * model.DayMillis
)

// Visitors names readers by the ids that their events carry, or by the hashes that exports carry.
type Visitors struct {
	IDs    []string `json:"visitors,omitempty"`
	Hashes []string `json:"visitor_hashes,omitempty"`
}

func (v Visitors) hashes(customer model.Customer) (hashes []uint64, err error) {
	if count := len(v.IDs) + len(v.Hashes); count == 0 || count > maxVisitors || slices.Contains(v.IDs, "") {
		return nil, model.Errorf(model.Invalid, "name from 1 to %d visitors, none of them empty: use --visitor ID", maxVisitors)
	}
	for _, id := range v.IDs {
		hashes = append(hashes, ingest.HashVisitor(customer, id))
	}
	for _, text := range v.Hashes {
		hash, err := strconv.ParseUint(text, 16, 64)
		if err != nil || hash == 0 {
			return nil, model.Errorf(model.Invalid, "a visitor's hash is 16 hexadecimal digits, not all zero, as an export writes it")
		}
		hashes = append(hashes, hash)
	}
	return hashes, nil
}

// Eraser asks the sites' writers to erase visitors.
type Eraser struct {
	Catalog   *catalog.Catalog
	Store     store.Store
	Collector *ingest.Collector
	Sync      func(context.Context, model.Site) error
}

// Erase returns once no report or export of the sites has an event that the visitors sent before the call.
func (e Eraser) Erase(ctx context.Context, sites []model.Site, visitors Visitors) error {
	for _, step := range []func(context.Context, model.Site) error{
		func(ctx context.Context, site model.Site) error { return e.order(ctx, site, visitors) },
		e.Sync,
	} {
		work, ctx := errgroup.WithContext(ctx)
		work.SetLimit(parallelSites)
		for _, site := range sites {
			work.Go(func() error { return step(ctx, site) })
		}
		if err := work.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// order erases each visitor up to now, or up to their latest event if a wrong clock put that later.
func (e Eraser) order(ctx context.Context, site model.Site, visitors Visitors) error {
	customer, _, err := e.Catalog.Owner(ctx, site)
	if err != nil {
		return err
	}
	hashes, err := visitors.hashes(customer)
	if err != nil {
		return err
	}
	now, through := e.Collector.Now().UnixMilli(), map[uint64]int64{}
	for _, hash := range hashes {
		through[hash] = now
	}
	archived, err := e.Collector.Archive(ctx, e.Store, site)
	if err != nil {
		return err
	}
	err = archived.Read(ctx, now, now+lookAheadMillis, func(events []model.Event) error {
		for _, event := range events {
			if _, named := through[event.Visitor]; named {
				through[event.Visitor] = event.Millis
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	delivery := model.Delivery{Hurry: true}
	for hash, millis := range through {
		delivery.Erasures = append(delivery.Erasures, model.Erasure{Visitor: hash, Through: millis})
	}
	return e.Collector.Send(ctx, site, eventlog.Backfill, delivery)
}
