package rollup

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"byline/internal/archive"
	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
)

// ErrChanging means that a day's blocks are sound, and that its documents are about to change anyway.
var ErrChanging = errors.New("the day is being rebuilt")

// AuditDays returns the local days on which a generation has, or should have, documents.
func (s *Site) AuditDays(ctx context.Context, generationID string) (days model.Runs, err error) {
	progress := s.ledger.Head().Generations[generationID]
	if progress == nil {
		return nil, nil
	}
	calendar := progress.Calendar()
	archived, err := s.archive.AllDayNumbers(ctx)
	for _, run := range archived {
		days = days.With(int(calendar.DayOf(int64(run[0])*model.DayMillis)), int(calendar.DayOf(int64(run[1]+1)*model.DayMillis-1)))
	}
	for period := range progress.Indices {
		if from, to := period.Span(); period.Grain() == layout.Day {
			days = days.With(int(model.Date(from)), int(min(model.Date(to)-1, calendar.DayOf(progress.Sealed.Slot))))
		}
	}
	return days, err
}

// Audit makes a local day's sealed documents again, without writing them, and says how the indices differ.
// A difference counts only if a second look finds both sides unchanged, so no change need wait for an audit.
func (s *Site) Audit(ctx context.Context, generationID string, day model.Day) (difference string, err error) {
	s.archive.ForgetShelves()
	wanted, found, err := s.takeCensuses(ctx, generationID, day)
	if err != nil || maps.Equal(wanted, found) {
		return "", err
	}
	wantedAgain, foundAgain, err := s.takeCensuses(ctx, generationID, day)
	if err != nil || !maps.Equal(wanted, wantedAgain) || !maps.Equal(found, foundAgain) {
		return "", cmp.Or(err, ErrChanging)
	}
	return wanted.difference(found), nil
}

func (s *Site) takeCensuses(ctx context.Context, generationID string, day model.Day) (wanted, found census, err error) {
	before := s.ledger.Head().Generations[generationID]
	if before == nil {
		return nil, nil, ErrChanging
	}
	stretches := sealedStretches(before, day)
	if wanted, err = s.imagine(ctx, before, day, stretches); err != nil {
		return nil, nil, err
	}
	after := s.ledger.Head().Generations[generationID]
	if after == nil || !maps.Equal(stretches, sealedStretches(after, day)) || changing(after, day) {
		return nil, nil, ErrChanging
	}
	found, err = s.survey(ctx, after, stretches)
	return wanted, found, err
}

// sealedStretches returns the part of a day that each grain is relied on for.
func sealedStretches(p *ledger.Progress, day model.Day) map[layout.Grain]bucket {
	from, to := p.Calendar().Start(day), p.Calendar().Start(day+1)
	stretches := map[layout.Grain]bucket{
		layout.Raw:  {layout.Raw, max(from, p.Sealing.RawFrom), min(to, p.Sealed.Slot), day},
		layout.Slot: {layout.Slot, max(from, p.Sealing.SlotsFrom), min(to, p.Sealed.Slot), day},
	}
	if to <= p.Sealed.Day {
		stretches[layout.Day] = bucket{layout.Day, from, to, day}
	} else if to > p.Sealing.Day {
		stretches[layout.Hour] = bucket{layout.Hour, from, min(to, p.Sealed.Hour), day}
	}
	maps.DeleteFunc(stretches, func(_ layout.Grain, b bucket) bool { return b.from >= b.to })
	return stretches
}

func changing(p *ledger.Progress, day model.Day) bool {
	sealed := func(write ledger.TailWrite) bool {
		return ledger.Within(write.Slots, p.Calendar().Start(day), min(p.Calendar().Start(day+1), p.Sealed.Slot)) != nil
	}
	_, building := p.Building[day]
	return building || p.Dirty[day].Stale != 0 || slices.ContainsFunc(p.Tail, sealed)
}

// imagine returns the census of the documents that the archive calls for. It reads all of the day's blocks.
func (s *Site) imagine(ctx context.Context, progress *ledger.Progress, day model.Day, stretches map[layout.Grain]bucket) (census, error) {
	if err := s.builds.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.builds.Release(1)
	from, to := progress.Calendar().Start(day), progress.Calendar().Start(day+1)
	sheet, taker := s.newSheet(progress.Generation, from, to), newCensusTaker()
	rawScope := scopeFields(progress.Generation, layout.Raw, nil, layout.DetailProjection.Kind)
	var raw document
	err := s.archive.Read(ctx, from, to, func(events []model.Event) error {
		placed, err := sheet.add(ctx, events)
		for i := 0; i < len(placed) && err == nil; i++ {
			if event := &events[i]; placed[i] != notCounted && event.Millis >= stretches[layout.Raw].from && event.Millis < stretches[layout.Raw].to {
				in := &sheet.cells[placed[i]]
				counted, _ := countsOf(event)
				raw.begin(event.Millis, day, rawScope, sheet.pages[in.page].article.fields, sheet.traits[in.traits].fields)
				if in.visitor != noVisitor {
					raw.visitors(nil, 1)
				}
				raw.metrics(counted, nil)
				err = taker.count(layout.Raw, raw.end())
			}
		}
		return err
	})
	p := projector{sheet: sheet, generation: progress.Generation, thin: func([]int64) ([]int64, error) { return nil, nil }}
	p.put = func(document []byte, _ ...string) error { return taker.count(p.grain, document) }
	for _, grain := range []layout.Grain{layout.Slot, layout.Hour, layout.Day} {
		stretch := stretches[grain]
		step := map[layout.Grain]int64{layout.Slot: model.SlotMillis, layout.Hour: model.HourMillis, layout.Day: to - from}[grain]
		for start := stretch.from; start < stretch.to && err == nil; start += step {
			p.bucket = bucket{grain, start, min(start+step, stretch.to), day}
			err = p.project(sheet.between(p.from, p.to))
		}
	}
	return taker.finish(), err
}

// DiscardDamaged gives up the damaged blocks that a local day is made from, and has what they fed built again.
func (s *Site) DiscardDamaged(ctx context.Context, calendar model.Calendar, day model.Day) (discarded []string, err error) {
	defer s.rouse()
	for number := model.UTCDay(calendar.Start(day)); number <= model.UTCDay(calendar.Start(day+1)-1) && err == nil; number++ {
		err = s.archive.DiscardDamaged(ctx, number, func(tx *ledger.Tx, what string, events archive.Span) {
			discarded = append(discarded, what)
			for _, progress := range tx.Generations {
				local := progress.Calendar()
				slots := ledger.SlotsOf(local.Start(local.DayOf(events.First)), local.Start(local.DayOf(events.Last)+1))
				progress.Mark(tx.Version, ledger.Dirt{Slots: slots, Raw: slots, Missing: true, Suspect: true})
			}
		})
	}
	return discarded, err
}
