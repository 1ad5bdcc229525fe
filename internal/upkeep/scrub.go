package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"byline/internal/archive"
	"byline/internal/catalog"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
	"byline/internal/vault"
)

const (
	// A writer deletes the blocks that it has replaced within a second.
	scrubInterval = 2 * time.Second
	// Erased events that are sent again pass through the log, and change no ledger.
	logScrubInterval = time.Hour
)

// deletions has, for each site, a text that changes when its writer has deleted something that must not linger.
type deletions map[string]string

// scrubbed holds the deletions as of the last compaction, so that a restart neither repeats nor forgets one.
const scrubbed catalog.Table[deletions] = "scrubbed"

const scrubbedID = "store"

// Compacter is an embedded database, which keeps deleted values in its files until it is compacted.
type Compacter interface{ Compact(context.Context) error }

// Scrubber gets erased visitors, removed sites, expired days and their secrets off this machine's disk.
type Scrubber struct {
	Catalog *catalog.Catalog
	Store   store.Store
	// These are nil where a cluster does that job, and compacts by its own settings.
	EmbeddedStore, EmbeddedLog Compacter
	Clock                      model.Clock
	Logger                     *slog.Logger

	seen  deletions
	heads map[string]*ledger.Head // as last read
}

// Run scrubs until ctx ends.
func (s *Scrubber) Run(ctx context.Context) {
	logScrubbed := time.Now()
	for worked := time.Duration(0); model.Sleep(ctx, scrubInterval+restFactor*worked) == nil; {
		began := time.Now()
		expiry := s.forgetDaySecrets(ctx)
		compacted, err := s.scrubStore(ctx)
		if err == nil && s.EmbeddedLog != nil && (compacted || time.Since(logScrubbed) > logScrubInterval) {
			logScrubbed, err = time.Now(), s.EmbeddedLog.Compact(ctx)
		}
		if worked, err = time.Since(began), cmp.Or(err, expiry); err != nil && ctx.Err() == nil {
			s.Logger.Warn("could not get deleted data off the disk", "error", err)
		}
	}
}

// forgetDaySecrets deletes those of dates that are over in every zone.
func (s *Scrubber) forgetDaySecrets(ctx context.Context) error {
	view, err := s.Catalog.View(ctx)
	if err != nil {
		return err
	}
	for _, old := range catalog.DaySecrets.List(view) {
		if old.Day < model.UTCDay(s.Clock().UnixMilli())-1 {
			err = cmp.Or(err, s.Catalog.Update(ctx, func(draft *catalog.View) error {
				catalog.DaySecrets.Delete(draft, old.Day.String())
				return nil
			}))
		}
	}
	return err
}

// scrubStore compacts once a site's deletions have changed, and then stood still from one look to the next.
func (s *Scrubber) scrubStore(ctx context.Context) (compacted bool, err error) {
	if s.EmbeddedStore == nil {
		return false, nil
	}
	view, err := s.Catalog.View(ctx)
	if err != nil {
		return false, err
	}
	now, err := s.look(ctx, view)
	if err != nil {
		return false, err
	}
	recorded, _ := scrubbed.Get(view, scrubbedID)
	done := deletions{}
	for id, text := range now {
		if done[id] = recorded[id]; text != recorded[id] && text == s.seen[id] {
			done[id], compacted = text, true
		}
	}
	for _, known := range []deletions{recorded, s.seen} {
		for id := range known {
			_, remains := now[id]
			compacted = compacted || !remains
		}
	}
	if compacted {
		err = s.EmbeddedStore.Compact(ctx)
	}
	if err != nil {
		return false, err
	}
	if s.seen = now; maps.Equal(done, recorded) {
		return compacted, nil
	}
	return compacted, s.Catalog.Update(ctx, func(draft *catalog.View) error { return scrubbed.Put(draft, scrubbedID, done) })
}

func (s *Scrubber) look(ctx context.Context, view *catalog.View) (deletions, error) {
	now, earlier := deletions{}, s.heads
	s.heads = map[string]*ledger.Head{}
	for _, site := range catalog.Sites.List(view) {
		head, err := ledger.Reread(ctx, s.Store, site.ID, earlier[site.ID])
		if err != nil {
			return nil, err
		}
		s.heads[site.ID] = head
		if now[site.ID] = ""; head.ErasedVersion != 0 {
			now[site.ID] = fmt.Sprint("erased at ", head.ErasedVersion, ", to purge ", head.Erased.Len())
		}
		if customer, _ := catalog.Customers.Get(view, site.CustomerID); customer.RetentionDays > 0 {
			firstKept := customer.FirstKeptDay(s.Clock().UnixMilli())
			expired, err := archive.Open(s.Store, vault.Box{}, site.ID).DayNumbers(ctx, 0, firstKept-1) // opens no block
			if err != nil {
				return nil, err
			}
			now[site.ID] += fmt.Sprint("; kept from ", firstKept, ", to drop ", expired.Len())
		}
	}
	return now, nil
}
