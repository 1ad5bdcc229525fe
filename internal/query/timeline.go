package query

import (
	"context"
	"slices"
	"time"

	"byline/internal/layout"
	"byline/internal/model"
)

// Timeline gives the figures over time.
func (s *Service) Timeline(ctx context.Context, q Question) (*Timeline, error) {
	return answer(ctx, s, q, "timeline", func(a *asking, summary Summary) (*Timeline, error) {
		axis, err := a.axis(summary)
		if err != nil {
			return nil, err
		}
		if err := a.admit(a.cost(a.whole) + axis.cost()); err != nil {
			return nil, err
		}
		timeline := &Timeline{Summary: summary, Interval: axis.interval}
		err = a.together(a.totals(&timeline.Totals), axis.points(&timeline.Rows))
		timeline.Steps = a.explain()
		return timeline, err
	})
}

// axis is the buckets of a timeline. Days and longer ones are each site's own, and go by the documents' day.
type axis struct {
	*asking
	interval Interval
	field    string
	grains   []layout.Grain
	// edges has each bucket's start, and the last one's end, as values of field.
	edges []int64
}

func (a *asking) axis(summary Summary) (*axis, error) {
	x := &axis{asking: a, interval: a.Interval, field: layout.TimeField}
	if x.interval == "" {
		x.interval = a.suitableInterval(summary.To.Sub(summary.From))
	}
	if f := a.expired(x.interval); f != nil {
		return nil, a.pastRetention(f, x.interval)
	}
	calendar := a.frames[0].calendar
	start, end := summary.From.UnixMilli(), summary.To.UnixMilli()
	var next func(int64) int64
	switch x.interval {
	case Minute:
		x.grains, start, next = allGrains[3:], model.Floor(start, 60_000), func(at int64) int64 { return at + 60_000 }
	case FiveMinutes:
		x.grains, start, next = allGrains[2:], model.Floor(start, model.SlotMillis), func(at int64) int64 { return at + model.SlotMillis }
	case Hour:
		x.grains, start, next = allGrains[1:], calendar.HourStart(start), func(at int64) int64 { return calendar.HourStart(at + model.HourMillis) }
		if slices.ContainsFunc(a.frames, func(f *siteFrame) bool { return f.calendar != calendar }) {
			x.grains = allGrains[2:] // their hours may start at other times
		}
	default:
		x.grains, x.field = allGrains, layout.DayField
		start, end, next = a.days(x.interval)
	}
	for x.edges = []int64{start}; start < end; x.edges = append(x.edges, start) {
		if start = next(start); len(x.edges) > MaxPoints {
			return nil, model.Errorf(model.Invalid, "by the %s this range has over %d buckets: use a longer interval or a shorter range", x.interval, MaxPoints)
		}
	}
	return x, nil
}

// days returns the first bucket's day, the day after the range, and the step between buckets.
func (a *asking) days(interval Interval) (start, end int64, next func(int64) int64) {
	first, last := a.frames[0].calendar.DayOf(a.frames[0].from), a.frames[0].calendar.DayOf(a.frames[0].to-1)
	for _, f := range a.frames {
		first, last = min(first, f.calendar.DayOf(f.from)), max(last, f.calendar.DayOf(f.to-1))
	}
	months, days := 0, 1
	switch interval {
	case Week:
		first, days = first-model.Day(first.UTC().Weekday()+6)%7, 7
	case Month:
		first, months, days = first-model.Day(first.UTC().Day()-1), 1, 0
	}
	return int64(first), int64(last) + 1, func(day int64) int64 { return int64(model.Date(model.Day(day).UTC().AddDate(0, months, days))) }
}

func (a *asking) suitableInterval(length time.Duration) Interval {
	const day = 24 * time.Hour
	for i, longest := range []time.Duration{2 * time.Hour, 12 * time.Hour, 3*day + time.Hour, 190 * day, 1100 * day} {
		if length <= longest+time.Second && a.expired(Intervals[i]) == nil {
			return Intervals[i]
		}
	}
	return Month
}

// expired returns a site that no longer has the documents that an interval needs, or nil.
func (a *asking) expired(interval Interval) *siteFrame {
	for _, f := range a.frames {
		if interval == Minute && f.from < f.progress.Sealed.RawFrom || (interval == FiveMinutes || interval == Hour) && f.from < f.progress.Sealed.SlotsFrom {
			return f
		}
	}
	return nil
}

func (a *asking) pastRetention(f *siteFrame, interval Interval) error {
	view, err := a.Catalog.View(a.ctx)
	if err != nil {
		return err
	}
	sealed, retention := f.progress.Sealed, a.Retention(view, f.Site)
	if interval == Minute {
		return model.Errorf(model.Invalid, "the interval minute needs raw documents, whose retention is %d hours (from %s): use a longer interval",
			retention.Raw.Milliseconds()/model.HourMillis, stamp(f.calendar, sealed.RawFrom))
	}
	return model.Errorf(model.Invalid, "the interval %s needs 5-minute documents, whose retention is %d days (from %s): use day, week or month",
		interval, retention.Slots.Milliseconds()/model.DayMillis, stamp(f.calendar, sealed.SlotsFrom))
}

// instant returns an edge as a time on a site's clock.
func (x *axis) instant(f *siteFrame, edge int64) int64 {
	if x.field == layout.DayField {
		return f.calendar.Start(model.Day(edge))
	}
	return edge
}

// partsOf covers the buckets between some edges.
func (x *axis) partsOf(edges []int64) []part {
	return x.parts(func(f *siteFrame) span { return span{x.instant(f, edges[0]), x.instant(f, edges[len(edges)-1])} }, x.grains)
}

func (x *axis) cost() float64 { return x.asking.cost(x.partsOf(x.edges)) }

// buckets returns the aggregation that has a bucket between each two edges.
func (x *axis) buckets(edges []int64) object {
	ranges := make([]object, len(edges)-1)
	for i := range ranges {
		ranges[i] = object{"key": "", "from": edges[i], "to": edges[i+1]}
	}
	return object{"range": object{"field": x.field, "ranges": ranges}}
}
