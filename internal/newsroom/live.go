package newsroom

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/internal/model"
	"byline/internal/query"
)

const (
	// ActiveSpan is how recently a reader must have been seen to count as active.
	ActiveSpan = "5m"
	pulseSpan  = "30m"
	// MaxLiveRows bounds a live list, as each of its pages has a timeline.
	MaxLiveRows = 100
	// A trend covers the list's range, but at least this, and in 5-minute steps up to maxFineTrend.
	minTrend     = time.Hour
	maxFineTrend = 3 * time.Hour
)

// Readers says who is reading now. Its summary covers ActiveSpan.
type Readers struct {
	query.Summary
	Active int64 `json:"active_readers"`
	// Rows are the last 30 minutes.
	Rows []query.Point `json:"rows"`
}

// Readers counts the active readers.
func (d *Desk) Readers(ctx context.Context, q query.Question) (*Readers, error) {
	q.To, q.Interval = "", query.Minute
	return shared(ctx, d, "readers", q, func(ctx context.Context) (*Readers, time.Duration, error) {
		var active, pulse *query.Timeline
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() (err error) { active, err = d.Timeline(ctx, between(q, ActiveSpan, "")); return err })
		group.Go(func() (err error) { pulse, err = d.Timeline(ctx, between(q, pulseSpan, "")); return err })
		if err := group.Wait(); err != nil {
			return nil, 0, err
		}
		return &Readers{Summary: active.Summary, Active: active.Totals.Visitors, Rows: pulse.Rows}, liveAge, nil
	})
}

func between(q query.Question, from, to string) query.Question {
	q.From, q.To = from, to
	return q
}

// LiveRow is a row of a live list. Only pages have a trend.
type LiveRow struct {
	query.Row
	Trend *query.Trend `json:"trend,omitempty"`
}

// LiveList ranks a thing up to now.
type LiveList struct {
	query.Summary
	Rows []LiveRow `json:"rows"`
}

// Live ranks a thing, by default by its active readers.
func (d *Desk) Live(ctx context.Context, q query.Question, thing model.Thing) (*LiveList, error) {
	if q.Limit > MaxLiveRows {
		return nil, model.Errorf(model.Invalid, "a live list has at most %d rows: use /top for more", MaxLiveRows)
	}
	q.From, q.Sort = cmp.Or(q.From, ActiveSpan), cmp.Or(q.Sort, model.Visitors)
	return shared(ctx, d, "live "+string(thing), q, func(ctx context.Context) (*LiveList, time.Duration, error) {
		ranking, err := d.Top(ctx, q, thing)
		if err != nil {
			return nil, 0, err
		}
		list := &LiveList{Summary: ranking.Summary, Rows: make([]LiveRow, len(ranking.Rows))}
		for i, row := range ranking.Rows {
			list.Rows[i].Row = row
		}
		if thing == model.Page && len(list.Rows) > 0 {
			err = d.addTrends(ctx, q, list)
		}
		return list, liveAge, err
	})
}

func (d *Desk) addTrends(ctx context.Context, q query.Question, list *LiveList) error {
	end := reached(list.Summary)
	switch span := end.Sub(list.From); {
	case span < minTrend:
		q.From, q.Interval = instant(end.Add(-minTrend).Truncate(5*time.Minute)), query.FiveMinutes
	case span <= maxFineTrend:
		q.Interval = query.FiveMinutes
	}
	pages := make([]string, len(list.Rows))
	for i, row := range list.Rows {
		pages[i] = row.Key
	}
	trends, err := d.Trends(ctx, q, pages)
	for i, page := range pages {
		list.Rows[i].Trend = new(trends[page])
	}
	return err
}
