package rollup

import (
	"context"
	"math"
	"slices"

	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/rules"
)

// Reconcile starts the generations that the catalog has added, and takes note of the site's retention.
func (s *Site) Reconcile(ctx context.Context, site model.Site, retention ledger.Retention) error {
	s.retention.Store(&retention)
	known := func(head *ledger.Head, generation model.Generation) bool {
		return head.Generations[generation.ID] != nil || slices.ContainsFunc(head.Retired, func(g model.Generation) bool { return g.ID == generation.ID })
	}
	if !slices.ContainsFunc(site.Generations, func(g model.Generation) bool { return !known(s.ledger.Head(), g) }) {
		return nil
	}
	defer s.rouse()
	return s.ledger.Update(ctx, func(tx *ledger.Tx) error {
		days, err := s.archive.AllDayNumbers(ctx)
		for _, generation := range site.Generations {
			if known(tx.Head, generation) {
				continue
			}
			progress := ledger.NewProgress(generation, ledger.EdgesAt(s.Clock(), generation.Calendar(), retention))
			for _, other := range tx.Generations {
				progress.Rekey = progress.Rekey || other.Generation.FoldPathCase != generation.FoldPathCase || other.Generation.Rules != generation.Rules
			}
			progress.Mark(tx.Version, everything(days))
			progress.DirtyList = ledger.ListDirt{Shards: math.MaxUint64, Stale: tx.Version, Missing: tx.Blocks > 0}
			tx.Generations[generation.ID] = progress
		}
		return err
	})
}

// everything is the dirt of UTC days that have no good documents.
func everything(days model.Runs) ledger.Dirt {
	var slots model.Runs
	for _, run := range days {
		slots = slots.Union(ledger.SlotsOf(int64(run[0])*model.DayMillis, int64(run[1]+1)*model.DayMillis))
	}
	return ledger.Dirt{Slots: slots, Raw: slots, Missing: true}
}

// prepare does what must come before a generation's builds.
func (s *Site) prepare(ctx context.Context, progress *ledger.Progress) error {
	id := progress.Generation.ID
	if progress.Rekey {
		if err := s.pages.Rekey(ctx, rules.Of(progress.Generation)); err != nil {
			return err
		}
		return s.change(ctx, id, func(_ *ledger.Tx, progress *ledger.Progress) { progress.Rekey = false })
	}
	if !progress.Thinned {
		return nil
	}
	if allowed, err := s.mayThin(ctx); allowed || err != nil {
		return err
	}
	days, err := s.archive.AllDayNumbers(ctx) // the engine has been changed for one that would miscount them
	if err != nil {
		return err
	}
	return s.change(ctx, id, func(tx *ledger.Tx, progress *ledger.Progress) {
		progress.Thinned = false
		progress.Mark(tx.Version, everything(days))
	})
}

// Repair replaces every document of a local day. The day cannot be reported meanwhile.
func (s *Site) Repair(ctx context.Context, generationID string, day model.Day) error {
	defer s.rouse()
	return s.change(ctx, generationID, func(tx *ledger.Tx, progress *ledger.Progress) {
		slots := ledger.SlotsOf(progress.Calendar().Start(day), progress.Calendar().Start(day+1))
		progress.Mark(tx.Version, ledger.Dirt{Slots: slots, Raw: slots, Missing: true, Suspect: true})
	})
}

// NoticeLosses has what was in lost indices built again. The head must be older than the list of indices.
func (s *Site) NoticeLosses(ctx context.Context, head *ledger.Head, existing map[layout.Index]string) error {
	for id, seen := range head.Generations {
		lost := seen.Lost(existing)
		if len(lost) == 0 {
			continue
		}
		s.Logger.Warn("indices were lost; building them again from the archive", "site", seen.Generation.Domains[0], "indices", len(lost))
		err := s.change(ctx, id, func(tx *ledger.Tx, progress *ledger.Progress) {
			for _, period := range lost {
				if progress.Indices[period] == seen.Indices[period] {
					progress.Lose(tx.Version, period)
				}
			}
		})
		if s.rouse(); err != nil {
			return err
		}
	}
	return nil
}

// Retire stops a generation from following the archive. With purge, its documents are then deleted;
// without, they are left to go with their indices.
func (s *Site) Retire(ctx context.Context, generation model.Generation, purge bool) error {
	err := s.ledger.Update(ctx, func(tx *ledger.Tx) error {
		if delete(tx.Generations, generation.ID); !purge {
			generation.Namespace = ""
		}
		tx.Retired = append(slices.Clone(tx.Retired), generation)
		return nil
	})
	s.rouse()
	return err
}
