package importer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"byline/ingest"
	"byline/internal/archive"
	"byline/internal/model"
)

// overlap stops an import at a day that another source has counted. Their events share no keys, so both would count.
type overlap struct{ error }

func (o overlap) Unwrap() error { return o.error }

// history knows which of a site's local days an import may add to.
type history struct {
	target  *target
	archive *archive.Archive
	free    model.Runs
	// The last free day that was asked for, in milliseconds, since most files are in order.
	start, end int64
}

func (r *run) openHistory(ctx context.Context, to *target, kind string) (*history, error) {
	held, err := r.Collector.Archive(ctx, r.Store, to.site)
	if err != nil {
		return nil, err
	}
	_, erased, err := held.Day(ctx, 0)
	if err != nil {
		return nil, err
	}
	if erased.Has(&model.Event{Millis: 1, Visit: &model.Visit{Source: r.source(kind)}}) {
		return nil, model.Errorf(model.Conflict, "the import %s was undone, and takes no more events: use another id", r.ID)
	}
	return &history{target: to, archive: held}, nil
}

// check fails if an event's day has events of another kind from before the import's end.
func (h *history) check(ctx context.Context, kind string, s *model.Submission) error {
	millis := s.Time.UnixMilli()
	if millis >= h.start && millis < h.end {
		return nil
	}
	calendar := h.target.calendar
	day := calendar.DayOf(millis)
	start, end := calendar.Start(day), calendar.Start(day+1)
	if !h.free.Has(int(day)) {
		other, since, err := h.firstOther(ctx, kind, start, min(end, h.target.until))
		if err != nil {
			return err
		}
		own := false
		if other != "" && kind == exportKind {
			if own, err = h.knows(ctx, s); err != nil {
				return err
			}
		}
		if other != "" && !own {
			return h.refuse(ctx, day, other, since)
		}
		h.free = h.free.With(int(day), int(day))
	}
	h.start, h.end = start, end
	return nil
}

// refuse names the start of the other origin's unbroken run of days, since files may come newest first.
func (h *history) refuse(ctx context.Context, day model.Day, other string, since int64) error {
	for number, unbroken := model.UTCDay(since), true; unbroken; number-- {
		earlier, _, err := h.archive.Day(ctx, number)
		if err != nil {
			return err
		}
		var brought archive.Brought
		if brought, unbroken = earlier.Origins[other]; unbroken {
			since = brought.First
		}
	}
	return overlap{model.Errorf(model.Conflict, "%s of %s is already counted from %s, so it would count twice: stop before it with --until %s, or go ahead with --allow-overlap",
		day, h.target.site.Domain, describeOrigin(other), h.target.calendar.Time(since).Format(time.RFC3339))}
}

// knows reports whether an exported event is one that the archive has, or has erased. Its day is then
// an export of the same readers' same events, and cannot count twice.
func (h *history) knows(ctx context.Context, s *model.Submission) (known bool, err error) {
	millis := s.Time.UnixMilli()
	key, _ := ingest.ParseHash("event_key", s.EventKey) // the batch rejects a bad one
	visitor, _ := ingest.ParseHash("visitor_hash", s.VisitorHash)
	_, erased, err := h.archive.Day(ctx, model.UTCDay(millis))
	if err != nil || erased.Has(&model.Event{Millis: millis, Visit: &model.Visit{Visitor: visitor}}) {
		return true, err
	}
	err = h.archive.Read(ctx, millis, millis+1, func(events []model.Event) error {
		known = slices.ContainsFunc(events, func(event model.Event) bool { return event.Key == key })
		return nil
	})
	return known, err
}

// firstOther returns the origin of another kind whose events begin first in a half-open range, and when.
func (h *history) firstOther(ctx context.Context, kind string, start, end int64) (other string, since int64, err error) {
	since = end
	for number := model.UTCDay(start); number <= model.UTCDay(end-1); number++ {
		day, _, err := h.archive.Day(ctx, number)
		if err != nil {
			return "", 0, err
		}
		for name, span := range day.Origins {
			if itsKind, _ := splitOrigin(name); itsKind != kind && span.Last >= start && max(span.First, start) < since {
				other, since = name, max(span.First, start)
			}
		}
	}
	return other, since, nil
}

func describeOrigin(name string) string {
	if kind, id := splitOrigin(name); id != "" {
		return fmt.Sprintf("the %s import %s", kind, id)
	}
	return fmt.Sprintf("the collector %q", name)
}
