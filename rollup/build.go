package rollup

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"byline/internal/archive"
	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
)

// A build starts no more days after this long, so that sealing and other sites get their turn.
const buildTurn = 5 * time.Second

// build is one round of recomputing and sealing, for one generation.
type build struct {
	*output
	calendar        model.Calendar
	sealed, sealing ledger.Edges
	thinned         bool
}

// work is what a build is to do besides sealing.
type work struct {
	days []model.Day
	list bool
}

// build moves the edges to where they belong, and recomputes what is due.
func (s *Site) build(ctx context.Context, generationID string, edges ledger.Edges, due work) error {
	if err := s.builds.Acquire(ctx, 1); err != nil {
		return err
	}
	progress, built, used, err := s.recompute(ctx, generationID, edges, due)
	s.builds.Release(1)
	if err != nil || progress == nil {
		return err
	}
	if err := s.dropExpiredManifests(ctx, progress); err != nil {
		return err
	}
	return s.publish(ctx, progress.Generation, used, func(tx *ledger.Tx, progress *ledger.Progress) {
		for day, damage := range built {
			dirt := progress.Building[day]
			if delete(progress.Building, day); damage != nil {
				// Documents of a day that was sealed before are only behind. Others were never made.
				dirt.Missing = dirt.Missing || progress.Calendar().Start(day+1) > progress.Sealed.Day
				dirt.Damage, dirt.Stale, dirt.Changed = damage.Error(), cmp.Or(dirt.Stale, tx.Version), tx.Version
				progress.Building[day] = dirt
			}
		}
		progress.BuildingList = ledger.ListDirt{}
		progress.AbandonBuild()
		progress.Publish(tx.Version)
	})
}

// recompute returns the progress as the build began, or nil if nothing is left to publish.
// A day with a damaged block is among those built, with its error, so that it holds up no other.
func (s *Site) recompute(ctx context.Context, generationID string, edges ledger.Edges, due work) (
	began *ledger.Progress, built map[model.Day]error, used map[layout.Period]string, err error,
) {
	err = s.change(ctx, generationID, func(tx *ledger.Tx, progress *ledger.Progress) {
		if take(progress, edges, due); len(progress.Building) > 0 || progress.BuildingList.Shards != 0 || progress.Sealing.SlotsFrom > progress.Sealed.SlotsFrom {
			began = progress
		} else {
			progress.Publish(tx.Version)
		}
	})
	if err != nil || began == nil {
		return nil, nil, nil, err
	}
	b := &build{output: s.newOutput(ctx, began.Generation), calendar: began.Calendar(), sealed: began.Sealed, sealing: began.Sealing, thinned: began.Thinned}
	start, built := time.Now(), map[model.Day]error{}
	err = b.buildList(began.BuildingList.Shards)
	for _, day := range slices.Backward(slices.Sorted(maps.Keys(began.Building))) {
		unsealed := b.calendar.Start(day+1) > b.sealed.Day
		if err != nil || !unsealed && len(built) > 0 && time.Since(start) > buildTurn {
			break
		}
		if built[day] = b.buildDay(day, began.Building[day]); archive.IsDamage(built[day]) {
			s.Logger.Error("a day cannot be built: run `byline check`", "site", began.Generation.Domains[0], "error", built[day])
		} else {
			err = built[day]
		}
	}
	if used, err = b.finish(err); err == nil {
		err = b.settle(ctx, used)
	}
	return began, built, used, err
}

// take moves from Dirty to Building the days that are due, and those that the edges pass over.
func take(p *ledger.Progress, edges ledger.Edges, due work) {
	p.AbandonBuild()
	p.Sealing, p.Building = p.Sealing.Max(edges), map[model.Day]ledger.Dirt{}
	if due.list {
		p.BuildingList, p.DirtyList = p.DirtyList, ledger.ListDirt{}
	}
	calendar := p.Calendar()
	for day, dirt := range p.Dirty {
		from, to := calendar.Start(day), calendar.Start(day+1)
		sealable := ledger.Within(dirt.Slots, from, p.Sealing.Slot)
		sealing := to > p.Sealed.Day && (ledger.Within(sealable, p.Sealed.Slot, to) != nil || to <= p.Sealing.Day ||
			p.Sealing.Hour > p.Sealed.Hour && from < p.Sealing.Hour && to > p.Sealed.Hour)
		if !sealing && !slices.Contains(due.days, day) {
			continue
		}
		if delete(p.Dirty, day); to > p.Sealing.Day {
			p.Dirty[day] = ledger.Dirt{Slots: dirt.Slots.Without(math.MinInt, ledger.SlotOf(p.Sealing.Slot)-1)}
		}
		dirt.Slots = sealable
		p.Building[day] = dirt
	}
}

// thin shortens a large set of visitors, after noting in the ledger that the generation has such sets.
func (b *build) thin(sorted []int64) ([]int64, error) {
	if len(sorted) <= maxFullSet {
		return sorted, nil
	}
	allowed, err := b.mayThin(b.ctx)
	if !allowed {
		return sorted, err
	}
	if !b.thinned {
		b.thinned = true
		err = b.change(b.ctx, b.generation.ID, func(_ *ledger.Tx, progress *ledger.Progress) { progress.Thinned = true })
	}
	return thin(sorted), err
}

func (s *Site) dropExpiredManifests(ctx context.Context, p *ledger.Progress) error {
	var partitions []string
	calendar := p.Calendar()
	// Only days that were kept at a fine grain have any, however long the site has stood still.
	for day := calendar.DayOf(p.Sealed.SlotsFrom); calendar.Start(day+1) <= p.Sealing.SlotsFrom && calendar.Start(day) <= p.Sealed.Slot; day++ {
		for _, grain := range []layout.Grain{layout.Slot, layout.Hour} {
			partitions = append(partitions, manifestPartition(s.ledger.SiteID, p.Generation.ID, grain, day))
		}
	}
	if partitions == nil {
		return nil
	}
	return s.ledger.Store.Drop(ctx, s.ledger.Stamp(), partitions)
}
