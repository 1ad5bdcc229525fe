package archive

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"byline/internal/model"
)

// holding is one source's copies of one event, or of one file's identical lines.
type holding struct {
	millis int64
	key    uint64
	source string
}

func holdingOf(event *model.Event) holding { return holding{event.Millis, event.Key, event.Source} }

// DropCopies bounds the room that importing the same lines over and over takes. Of the imports that
// brought an event, the first and the latest keep it, so that undoing either changes no report.
func (w *Writer) DropCopies(ctx context.Context, days model.Runs) (err error) {
	for number := range days.All() {
		err = cmp.Or(err, w.dropCopies(ctx, model.Day(number)))
	}
	return err
}

func (w *Writer) dropCopies(ctx context.Context, number model.Day) error {
	began, _, err := w.row(ctx, number)
	if err != nil || len(began.Origins) < 3 {
		return err
	}
	holders, start := map[string]bool{}, number.UTC().UnixMilli()
	err = w.scanCopies(ctx, start, start+model.DayMillis, func(day Day, erased *Erased, events []model.Event) error {
		events = slices.DeleteFunc(events, func(event model.Event) bool { return erased.Has(&event) })
		sortEvents(events)
		spare := map[holding]bool{}
		for copies := range model.Stretches(events, sameEvent) {
			day.markSpare(copies, spare)
		}
		for i := range events {
			if !spare[holdingOf(&events[i])] {
				holders[model.Origin(events[i].Source)] = true
			}
		}
		if len(spare) == 0 {
			return nil
		}
		for _, block := range overlapping(day.Blocks, events[0].Millis, events[len(events)-1].Millis+1) {
			if err := w.change(ctx, func(c *change) error {
				return c.sift(ctx, number, block, func(e *model.Event) bool { return spare[holdingOf(e)] })
			}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || len(holders) == len(began.Origins) {
		return err
	}
	return w.change(ctx, func(c *change) error {
		day, _, err := w.Day(ctx, number)
		if err != nil || day.Revision != began.Revision || c.tx.Erasing != 0 { // an undo finds its days by their origins
			return err
		}
		maps.DeleteFunc(day.Origins, func(origin string, _ Brought) bool { return !holders[origin] })
		return c.put(day)
	})
}

// markSpare marks the imported copies of one event that both an earlier and a later origin have.
// The first is never spare, as it is the one that counts.
func (d Day) markSpare(copies []model.Event, spare map[holding]bool) {
	if len(copies) < 3 {
		return
	}
	lines := map[string][]uint64{}
	for i := range copies {
		if own := lines[copies[i].Source]; !slices.Contains(own, copies[i].Line) {
			lines[copies[i].Source] = append(own, copies[i].Line)
		}
	}
	for source, own := range lines {
		origin := model.Origin(source)
		var earlier, later bool
		for other, theirs := range lines {
			if len(theirs) >= len(own) {
				order := d.Origins[model.Origin(other)].Since - d.Origins[origin].Since
				earlier, later = earlier || order < 0, later || order > 0
			}
		}
		if imported := origin != source; imported && earlier && later && source != copies[0].Source {
			spare[holding{copies[0].Millis, copies[0].Key, source}] = true
		}
	}
}
