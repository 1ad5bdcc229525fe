package ingest

import (
	"context"
	"time"

	"byline/internal/engine"
	"byline/internal/eventlog"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
)

const (
	// Between these, a sync looks again after a tenth of the time that it has waited,
	// and spends little of it on looking: an import's ledger is large.
	firstPoll, slowestPoll = 4 * time.Millisecond, 2 * time.Second
	// A sync outlasts a restart of the engine, and gives up on a longer outage.
	syncOutage = time.Minute
)

// Syncer waits for a site's reports to catch up, on any node.
type Syncer struct {
	Collector *Collector
	Store     store.Store
	Indices   *engine.Indices
}

// Sync returns once the site's reports reflect all that was acknowledged before the call.
func (s *Syncer) Sync(ctx context.Context, site model.Site) error {
	log, now := s.Collector.log, s.Collector.clock()
	if err := s.Collector.drain(ctx, site); err != nil {
		return err
	}
	if err := s.Collector.Send(ctx, site, eventlog.Live, model.Delivery{Hurry: true}); err != nil {
		return err
	}
	if err := log.Drain(ctx, eventlog.Live, site.ID); err != nil {
		return err
	}
	var (
		hurried int64
		head    *ledger.Head
		err     error
	)
	for began, engineSeen, engineAsked := time.Now(), time.Now(), time.Now(); ; {
		reading := time.Now()
		if head, err = ledger.Reread(ctx, s.Store, site.ID, head); err != nil {
			return err
		}
		pause := min(max(firstPoll, time.Since(began)/10, 50*time.Since(reading)), slowestPoll)
		if hurried == 0 {
			hurried = head.Hurried
		}
		progress := head.Generations[site.Serving]
		if progress == nil { // it may have been replaced, or its site removed
			if site, err = s.Collector.catalog.Site(ctx, site.Domain); err != nil {
				return err
			}
		}
		if err := damage(progress); err != nil {
			return err
		}
		caughtUp := progress != nil && progress.Whole() && reflects(head, hurried, now)
		if caughtUp || time.Since(engineAsked) > watchIndicesEvery {
			existing, err := s.Indices.Tokens(ctx)
			switch engineAsked = time.Now(); {
			case err == nil && caughtUp && progress.Lost(existing) == nil:
				return nil
			case err == nil:
				engineSeen = engineAsked
			case time.Since(engineSeen) > syncOutage:
				return err
			}
		}
		if err := model.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// reflects reports whether every generation that could serve shows a version, and is sealed as of a time.
func reflects(head *ledger.Head, version int64, now time.Time) bool {
	for _, progress := range head.Generations {
		sealed := progress.Sealed.Slot >= ledger.EdgesAt(now, progress.Calendar(), ledger.DefaultRetention).Slot
		if progress.Whole() && (!sealed || !progress.Reflects(version)) {
			return false
		}
	}
	return true
}

// damage returns why a generation cannot catch up, if it cannot.
func damage(progress *ledger.Progress) error {
	if progress == nil {
		return nil
	}
	for day, dirt := range progress.Unbuilt() {
		if dirt.Damage != "" {
			return model.Errorf(model.Unavailable, "reports for %s cannot catch up, see `byline check`: %s", day, dirt.Damage)
		}
	}
	return nil
}
