package archive

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"byline/internal/model"
)

// A read holds about this many events at once, however many a day has.
const windowEvents = 200_000

// Window is a stretch of events in time order, each once, with their final keys.
type Window struct {
	Events []model.Event
	// Erased are events that no longer count, and that the blocks still hold.
	Erased []model.Event
}

// Read visits the events of a half-open range in time order, each once. Visit must not keep the slice.
func (a *Archive) Read(ctx context.Context, from, to int64, visit func([]model.Event) error) error {
	return a.Scan(ctx, from, to, func(window Window) error {
		if len(window.Events) == 0 {
			return nil
		}
		return visit(window.Events)
	})
}

// Scan is Read for those who must also take back what was erased.
func (a *Archive) Scan(ctx context.Context, from, to int64, visit func(Window) error) error {
	return a.scanCopies(ctx, from, to, func(_ Day, erased *Erased, events []model.Event) error { return visit(distinct(events, erased)) })
}

// scanCopies visits all that is stored, a stretch of time after another, each in the order of its blocks.
func (a *Archive) scanCopies(ctx context.Context, from, to int64, visit func(Day, *Erased, []model.Event) error) error {
	from, to = max(from, 0), min(to, lastDay.UTC().UnixMilli())
	days := model.Runs{}.With(int(model.UTCDay(from)), int(model.UTCDay(to-1)))
	if days.Len() > 3 { // quicker than asking for each
		var err error
		if days, err = a.DayNumbers(ctx, model.UTCDay(from), model.UTCDay(to-1)); err != nil {
			return err
		}
	}
	var events []model.Event
	for number := range days.All() {
		dayStart := model.Day(number).UTC().UnixMilli()
		start, dayEnd := max(from, dayStart), min(to, dayStart+model.DayMillis)
		var failedOn []Block
		for start < dayEnd {
			day, erased, err := a.Day(ctx, model.Day(number))
			if err != nil {
				return err
			}
			end := windowEnd(day.Blocks, start, dayEnd)
			events = events[:0]
			err = a.load(ctx, day.Day, overlapping(day.Blocks, start, end), func(block []model.Event) {
				for i := range block {
					if block[i].Millis >= start && block[i].Millis < end {
						events = append(events, block[i])
					}
				}
			})
			if errors.Is(err, errNoBlock) && !slices.Equal(failedOn, day.Blocks) {
				failedOn = day.Blocks
				continue
			}
			if err == nil && len(events) > 0 {
				err = visit(day, erased, events)
			}
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			start = end
		}
	}
	return nil
}

func overlapping(blocks []Block, from, to int64) []Block {
	return slices.DeleteFunc(slices.Clone(blocks), func(block Block) bool { return block.Last < from || block.First >= to })
}

// windowEnd returns how far a window can reach, if each block's events are spread evenly.
func windowEnd(blocks []Block, from, to int64) int64 {
	for to-from > 1 {
		var expected int64
		for _, block := range blocks {
			shared := min(to, block.Last+1) - max(from, block.First)
			expected += int64(block.Events) * max(shared, 0) / (block.Last + 1 - block.First)
		}
		if expected <= windowEvents {
			break
		}
		to = from + max(1, (to-from)*3/4)
	}
	return to
}

// sortEvents orders by time and key, and keeps copies in their order of arrival.
func sortEvents(events []model.Event) {
	type place struct {
		millis int64
		key    uint64
		at     int
	}
	order := make([]place, len(events))
	for i := range events {
		order[i] = place{events[i].Millis, events[i].Key, i}
	}
	slices.SortFunc(order, func(a, b place) int {
		if a.millis != b.millis {
			return cmp.Compare(a.millis, b.millis)
		}
		return cmp.Or(cmp.Compare(a.key, b.key), a.at-b.at)
	})
	for start := range order { // follows each cycle of the permutation, so as not to copy the events
		if order[start].at == start {
			continue
		}
		held, at := events[start], start
		for order[at].at != start {
			next := order[at].at
			events[at], order[at].at, at = events[next], at, next
		}
		events[at], order[at].at = held, at
	}
}

func sameEvent(a, b *model.Event) bool { return a.Millis == b.Millis && a.Key == b.Key }

// distinct keeps the first copy of each event that is not erased. It reorders events.
func distinct(events []model.Event, erased *Erased) Window {
	sortEvents(events)
	if numberIdenticalLines(events) {
		sortEvents(events)
	}
	window := Window{Events: events[:0]}
	for i := 0; i < len(events); {
		kept, found := events[i], false
		for first := kept; i < len(events) && sameEvent(&first, &events[i]); i++ {
			if !found && !erased.Has(&events[i]) {
				kept, found = events[i], true
			}
		}
		if found {
			window.Events = append(window.Events, kept)
		} else {
			window.Erased = append(window.Erased, kept)
		}
	}
	return window
}

// numberIdenticalLines gives the n-th of a file's identical lines the key plus n. So they stay apart
// from each other, and match the same lines in any other copy of the file. It reports whether any moved.
func numberIdenticalLines(sorted []model.Event) (moved bool) {
	type line struct {
		source string
		number uint64
	}
	for copies := range model.Stretches(sorted, sameEvent) {
		if len(copies) == 1 {
			continue
		}
		ordinals, counts := map[line]uint64{}, map[string]uint64{}
		for i := range copies {
			event := &copies[i]
			ordinal, delivered := ordinals[line{event.Source, event.Line}]
			if !delivered && event.Line != 0 {
				ordinal = counts[event.Source]
				ordinals[line{event.Source, event.Line}], counts[event.Source] = ordinal, ordinal+1
			}
			event.Key += ordinal
			moved = moved || ordinal > 0
		}
	}
	return moved
}
