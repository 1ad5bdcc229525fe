package rollup

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/internal/archive"
	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
)

// build is one round of recomputing and sealing, for one generation.
type build struct {
	*output
	parent          context.Context // outlives the output's own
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
	s.queue.join()
	err := s.builds.Acquire(ctx, 1)
	if s.queue.leave(); err != nil {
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
	patience, stop := s.queue.patience()
	defer stop()
	if progress.Whole() && time.Since(time.UnixMilli(s.backfilled.Load())) > importWait { // neither a rebuild nor an import
		patience = nil
	}
	return s.publish(ctx, progress.Generation, used, patience, func(tx *ledger.Tx, progress *ledger.Progress) {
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
	t := &turn{days: slices.Sorted(maps.Keys(began.Building)), start: time.Now(), built: map[model.Day]error{}, used: map[layout.Period]string{}}
	lanes, ctx := errgroup.WithContext(ctx)
	// With a turn to spare, one day is read while the engine indexes another.
	if len(t.days) > 2 && s.builds.TryAcquire(1) {
		defer s.builds.Release(1)
		lanes.Go(func() error { return s.newBuild(ctx, began).run(t, began.Building, 0) })
	}
	lanes.Go(func() error { return s.newBuild(ctx, began).run(t, began.Building, began.BuildingList.Shards) })
	err = lanes.Wait()
	return began, t.built, t.used, err
}

func (s *Site) newBuild(ctx context.Context, p *ledger.Progress) *build {
	return &build{output: s.newOutput(ctx, p.Generation), parent: ctx, calendar: p.Calendar(), sealed: p.Sealed, sealing: p.Sealing, thinned: p.Thinned}
}

// run builds shards of the list of pages, and then days for as long as the turn has any.
func (b *build) run(t *turn, dirt map[model.Day]ledger.Dirt, listShards uint64) error {
	err := b.buildList(listShards)
	for err == nil {
		day, more := t.next(b.calendar.DayOf(b.sealed.Day))
		if !more {
			break
		}
		failure := b.buildDay(day, dirt[day])
		if t.end(day, failure); archive.IsDamage(failure) {
			b.Logger.Error("a day cannot be built: run `byline check`", "site", b.generation.Domains[0], "error", failure)
		} else {
			err = failure
		}
	}
	used, err := b.finish(err)
	if err != nil {
		return err
	}
	return cmp.Or(t.use(used), b.settle(b.parent, used))
}

// take moves from Dirty to Building the days that are due, and those that the edges pass over.
func take(p *ledger.Progress, edges ledger.Edges, due work) {
	p.AbandonBuild()
	p.Sealing, p.Building = p.Sealing.Max(edges), map[model.Day]ledger.Dirt{}
	if due.list {
		p.BuildingList, p.DirtyList = p.DirtyList, ledger.ListDirt{}
	}
	calendar := p.Calendar()
	for day, dirt := range maps.Clone(p.Dirty) { // a day that is put back must not come round again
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
