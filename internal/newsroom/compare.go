package newsroom

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/internal/model"
	"byline/internal/query"
)

// Comparison is a timeline, and that of the period of the same length before it.
type Comparison struct {
	query.Timeline
	Previous *Previous `json:"previous,omitempty"`
	// NoPrevious says why there is none, such as its being past retention.
	NoPrevious string `json:"no_previous,omitempty"`
}

// Previous is the period before another.
type Previous struct {
	query.Timeline
	// SoFar covers only as much of it as has passed of the later period, so that a morning is not set against a day.
	SoFar query.Figures `json:"totals_so_far"`
}

// Compare gives a timeline with its previous period.
func (d Desk) Compare(ctx context.Context, q query.Question) (*Comparison, error) {
	current, err := d.Timeline(ctx, q)
	if err != nil {
		return nil, err
	}
	q.Interval = current.Interval
	comparison := &Comparison{Timeline: *current}
	comparison.Previous, err = d.previous(ctx, q, current.Summary)
	if model.CodeOf(err) == model.Invalid {
		comparison.NoPrevious, err = err.Error(), nil
	}
	return comparison, err
}

func (d Desk) previous(ctx context.Context, q query.Question, current query.Summary) (*Previous, error) {
	q, back := periodBefore(q, current, d.Now(q.Sites))
	var whole, part *query.Timeline
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { whole, err = d.Timeline(ctx, q); return err })
	if end := reached(current); end.Before(current.To) && end.After(current.From) {
		soFar := between(q, q.From, instant(back(end)))
		soFar.Interval = query.Month // only its totals are wanted
		soFar.Sites = slices.DeleteFunc(slices.Clone(q.Sites), func(site model.Site) bool {
			start, _, err := site.Calendar().Bounds("from", q.From)
			return err == nil && start >= back(end).UnixMilli() // its day had not begun
		})
		group.Go(func() (err error) { part, err = d.Timeline(ctx, soFar); return err })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if part == nil {
		part = whole
	}
	return &Previous{Timeline: *whole, SoFar: part.Totals}, nil
}

// periodBefore returns the question for the previous period, and a function that takes a time back to it.
// Dates go back by whole days, whatever their lengths.
func periodBefore(q query.Question, current query.Summary, now time.Time) (query.Question, func(time.Time) time.Time) {
	last, err := time.Parse(time.DateOnly, q.To)
	if q.To == "" {
		last, err = model.Date(now).UTC(), nil
	}
	first, firstErr := time.Parse(time.DateOnly, q.From)
	if q.From == "" {
		first, firstErr = model.Date(current.From).UTC(), nil
	}
	if err != nil || firstErr != nil {
		back := func(t time.Time) time.Time { return t.Add(current.From.Sub(current.To)) }
		calendar := model.Calendar{Zone: now.Location()}
		from, to := calendar.DayOf(current.From.UnixMilli()), calendar.DayOf(current.To.UnixMilli())
		if calendar.Start(from) == current.From.UnixMilli() && calendar.Start(to) == current.To.UnixMilli() {
			back = daysBack(to-from, now)
		}
		return between(q, instant(back(current.From)), instant(current.From)), back
	}
	days := model.Date(last) - model.Date(first) + 1
	return between(q, (model.Date(first) - days).String(), (model.Date(first) - 1).String()), daysBack(days, now)
}

func daysBack(days model.Day, now time.Time) func(time.Time) time.Time {
	return func(t time.Time) time.Time { return t.In(now.Location()).AddDate(0, 0, -int(days)) }
}
