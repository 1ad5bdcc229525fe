package ingest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"byline/internal/archive"
	"byline/internal/eventlog"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/pages"
	"byline/internal/vault"
	"byline/internal/wire"
	"byline/rollup"
)

const (
	// A trickle of live events is gathered for this long, as each commit costs two flushes and a block.
	liveGap = 50 * time.Millisecond
	// One commit takes about this many events, which bounds memory and the wait of the other lane.
	eventsPerCommit = 50_000
)

// siteWriter is a site's one writer, for one epoch.
type siteWriter struct {
	*Worker
	siteID    string
	ledger    *ledger.Writer
	archive   *archive.Writer
	pages     *pages.Table
	documents *rollup.Site

	ctx      context.Context
	cancel   context.CancelFunc
	finished sync.WaitGroup

	lastLive time.Time
	novelty  novelty
	chores   chores
}

func (w *Worker) startWriter(ctx context.Context, site model.Site) (*siteWriter, error) {
	_, box, err := w.Catalog.Owner(ctx, site)
	if err != nil {
		return nil, err
	}
	s := &siteWriter{Worker: w, siteID: site.ID}
	if s.ledger, err = ledger.Take(ctx, w.Store, site.ID); err != nil {
		return nil, err
	}
	if s.archive, err = archive.NewWriter(ctx, s.ledger, box); err != nil {
		return nil, err
	}
	s.pages = pages.NewTable(s.ledger)
	s.documents = w.Builder.Site(site.CustomerID, s.ledger, s.archive, s.pages)
	if err := s.reconcile(ctx); err != nil {
		return nil, err
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.finished.Go(func() { s.documents.Run(s.ctx) })
	s.finished.Go(func() { every(s.ctx, tendEvery, w.Logger.With("site", site.Domain), "keep the archive", s.tend) })
	return s, nil
}

func (s *siteWriter) running() bool { return s.ctx.Err() == nil && !s.ledger.Fenced() }

func (s *siteWriter) stop() {
	s.cancel()
	s.finished.Wait()
}

// handle applies records in order. Each step is harmless to repeat.
func (s *siteWriter) handle(ctx context.Context, site model.Site, lane eventlog.Lane, records [][]byte) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	customer, box, err := s.Catalog.Owner(ctx, site)
	if err != nil {
		return err
	}
	var delivery model.Delivery
	for i, record := range records {
		if err := read(box, record, &delivery); err != nil {
			return fmt.Errorf("cannot read a record of the %s log of %s: %w", lane, site.Domain, err)
		}
		if i < len(records)-1 && len(delivery.Events) < eventsPerCommit {
			continue
		}
		firstKept := customer.FirstKeptDay(s.Clock().UnixMilli())
		delivery.Events = slices.DeleteFunc(delivery.Events, func(event model.Event) bool { return model.UTCDay(event.Millis) < firstKept })
		if err := s.apply(ctx, site, lane, delivery); err != nil {
			return err
		}
		delivery = model.Delivery{}
	}
	return nil
}

func read(box vault.Box, record []byte, into *model.Delivery) error {
	plain, err := box.Open(record)
	if err != nil {
		return err
	}
	reader := wire.NewReader(string(plain))
	reader.Delivery(into)
	return reader.Err()
}

func (s *siteWriter) apply(ctx context.Context, site model.Site, lane eventlog.Lane, delivery model.Delivery) (err error) {
	live := lane == eventlog.Live
	if live {
		if !delivery.Hurry {
			if err := model.Sleep(ctx, liveGap-time.Since(s.lastLive)); err != nil {
				return err
			}
		}
		s.lastLive = time.Now()
		if err := s.foldFlood(ctx, site, &delivery); err != nil {
			return err
		}
	}
	// Metadata goes first, so that an article's first events need no correction.
	if err := s.pages.Describe(ctx, delivery.Descriptions); err != nil {
		return err
	}
	if err := s.restamp(ctx, delivery.Events); err != nil {
		return err
	}
	if len(delivery.Events) > 0 {
		if delivery.Events, err = s.documents.Append(ctx, delivery.Events, live, delivery.Received); err != nil {
			return err
		}
		if s.chores.touched.touch(delivery.Events); !live {
			s.chores.imported.touch(delivery.Events)
		}
	}
	if err := s.erase(ctx, delivery.Erasures); err != nil {
		return err
	}
	for _, hook := range s.OnArchived {
		if err := hook(ctx, site, lane, delivery); err != nil {
			return err
		}
	}
	if !delivery.Hurry {
		return nil
	}
	if _, err := s.Catalog.Latest(ctx); err != nil { // the sender may wait for a generation that it has just added
		return err
	}
	if err := s.reconcile(ctx); err != nil {
		return err
	}
	return s.documents.Hurry(ctx)
}

// erase hides events, and has each day that held any recomputed. Their blocks are rewritten later.
func (s *siteWriter) erase(ctx context.Context, erasures []model.Erasure) error {
	if len(erasures) == 0 {
		return nil
	}
	if err := s.archive.Exclude(ctx, erasures); err != nil {
		return err
	}
	days, err := s.archive.Days(ctx)
	if err != nil {
		return err
	}
	erased := archive.NewErased(erasures...)
	for _, day := range slices.Backward(days) {
		if !day.Affected(erasures) {
			continue
		}
		var slots model.Runs
		var latest int64
		err := s.archive.Find(ctx, day.Day, erased, func(event *model.Event) {
			slot := ledger.SlotOf(event.Millis)
			slots, latest = slots.With(slot, slot), max(latest, event.Millis)
		})
		if archive.IsDamage(err) { // the day's build will name the block, and the other days need not wait
			slots, latest, err = ledger.SlotsOf(day.Day.UTC().UnixMilli(), (day.Day+1).UTC().UnixMilli()), max(latest, s.Clock().UnixMilli()), nil
		}
		if err == nil && (slots != nil || day.Lists(erasures)) { // an import may be listed, and have kept no copy
			err = s.ledger.Update(ctx, func(tx *ledger.Tx) error {
				tx.Undone = max(tx.Undone, latest)
				for _, progress := range tx.Generations {
					if slots != nil {
						progress.MarkRemoved(tx.Version, slots, 0)
					}
				}
				return s.archive.Revise(ctx, tx, day.Day, erasures)
			})
		}
		if err != nil {
			return err
		}
	}
	return s.ledger.Update(ctx, func(tx *ledger.Tx) error {
		tx.Erasing = 0
		return nil
	})
}
