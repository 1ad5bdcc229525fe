package rollup

import (
	"context"

	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
)

func (s *Site) purgeRetired(ctx context.Context, generation model.Generation) error {
	days, err := s.archive.AllDayNumbers(ctx)
	if err != nil {
		return err
	}
	if err := s.purge(ctx, generation, engine.Object{"match_all": engine.Object{}}, func(layout.Period) bool { return true }); err != nil {
		return err
	}
	partitions := manifestPartitions(s.ledger.SiteID, generation.ID, days, layout.Slot, layout.Hour, layout.Day)
	partitions = append(partitions, manifestPartition(s.ledger.SiteID, generation.ID, layout.Pages, 0))
	if err := s.ledger.Store.Drop(ctx, s.ledger.Stamp(), partitions); err != nil {
		return err
	}
	return s.ledger.Update(ctx, func(tx *ledger.Tx) error {
		tx.Retired = tx.Retired[1:]
		return nil
	})
}

// purge deletes a generation's documents that match a query, from the indices of some periods.
func (s *Site) purge(ctx context.Context, generation model.Generation, query engine.Object, chosen func(layout.Period) bool) error {
	existing, err := s.Indices.Tokens(ctx)
	if err != nil {
		return err
	}
	own := engine.Object{"prefix": engine.Object{layout.ScopeField: layout.ScopePrefix(generation.ID)}}
	for index, token := range existing {
		if index != layout.IndexOf(generation, index.Period) || !chosen(index.Period) {
			continue
		}
		err := s.Indices.Purge(ctx, index.Alias(s.Indices.Prefix, token), engine.Object{"bool": engine.Object{"filter": []engine.Object{own, query}}})
		if err != nil && !engine.Refused(err, engine.IndexNotFound) {
			return err
		}
	}
	return nil
}

// purgeLeftovers waits for the builds that the removal called for, as an edge may pass over them meanwhile.
func (s *Site) purgeLeftovers(ctx context.Context, progress *ledger.Progress) error {
	left := progress.Leftovers
	if left.Slots == nil || !progress.Reflects(left.Version) || progress.Sealed != progress.Sealing {
		return nil
	}
	for grain, edge := range map[layout.Grain]int64{layout.Raw: max(progress.Sealed.RawFrom, left.Expired), layout.Slot: progress.Sealed.SlotsFrom} {
		before := engine.Object{"range": engine.Object{layout.TimeField: engine.Object{"lt": edge}}}
		err := s.purge(ctx, progress.Generation, before, func(period layout.Period) bool {
			from, to := period.Span() // an hour's document lies where the hour begins
			return period.Grain() == grain && from.UnixMilli() < edge && ledger.Within(left.Slots, from.UnixMilli(), to.UnixMilli()+model.HourMillis) != nil
		})
		if err != nil {
			return err
		}
	}
	return s.change(ctx, progress.Generation.ID, func(_ *ledger.Tx, latest *ledger.Progress) {
		if latest.Leftovers.Version == left.Version {
			latest.Leftovers = ledger.Leftovers{}
		}
	})
}
