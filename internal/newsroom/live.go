package newsroom

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/internal/model"
	"byline/internal/query"
)

const (
	// ActiveSpan is how recently a reader must have been seen to count as active.
	ActiveSpan = "5m"
	// MaxLiveRows bounds a live list, as each of its pages has a timeline.
	MaxLiveRows = 100

	pulseMinutes = 30
	// A trend covers the list's range, but at least minTrend. Up to maxFineTrend it goes by the 5 minutes.
	minTrend, maxFineTrend = time.Hour, 3 * time.Hour
	maxHourlyTrend         = 48 * time.Hour
)

// Readers says who is reading now. Its summary covers ActiveSpan.
type Readers struct {
	query.Summary
	Active int64 `json:"active_readers"`
	// Rows are the last 30 minutes.
	Rows []query.Point `json:"rows"`
}

// Readers counts the active readers.
func (d Desk) Readers(ctx context.Context, q query.Question) (*Readers, error) {
	q.Interval = query.Minute
	var active, pulse *query.Timeline
	since := d.Clock().Truncate(time.Minute).Add(-(pulseMinutes - 1) * time.Minute)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { active, err = d.Timeline(ctx, between(q, ActiveSpan, "")); return err })
	group.Go(func() (err error) { pulse, err = d.Timeline(ctx, between(q, instant(since), "")); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return &Readers{Summary: active.Summary, Active: active.Totals.Visitors, Rows: pulse.Rows}, nil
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
func (d Desk) Live(ctx context.Context, q query.Question, thing model.Thing) (*LiveList, error) {
	if q.Limit > MaxLiveRows {
		return nil, model.Errorf(model.Invalid, "a live list has at most %d rows: use /top for more", MaxLiveRows)
	}
	q.From, q.Sort = cmp.Or(q.From, ActiveSpan), cmp.Or(q.Sort, model.Visitors)
	ranking, err := d.Top(ctx, q, thing)
	if err != nil {
		return nil, err
	}
	var trends map[string]query.Trend
	if thing == model.Page && len(ranking.Rows) > 0 {
		if trends, err = d.trends(ctx, q, ranking); err != nil {
			return nil, err
		}
	}
	list := &LiveList{Summary: ranking.Summary, Rows: make([]LiveRow, len(ranking.Rows))}
	for i, row := range ranking.Rows {
		if trend, found := trends[row.Key]; found {
			list.Rows[i].Trend = &trend
		}
		list.Rows[i].Row = row
	}
	return list, nil
}

func (d Desk) trends(ctx context.Context, q query.Question, ranking *query.Ranking) (map[string]query.Trend, error) {
	end := reached(ranking.Summary)
	if end.Before(ranking.To) { // leave out what is still to come
		q.To = instant(end.Truncate(slot).Add(slot))
	}
	switch span := end.Sub(ranking.From); {
	case span < minTrend:
		q.From, q.Interval = instant(end.Truncate(slot).Add(-minTrend)), query.FiveMinutes
	case span <= maxFineTrend:
		q.Interval = query.FiveMinutes
	case span <= maxHourlyTrend:
		q.Interval = query.Hour
	}
	pages := make([]string, len(ranking.Rows))
	for i, row := range ranking.Rows {
		pages[i] = row.Key
	}
	slices.Sort(pages)
	return d.Trends(ctx, q, pages)
}
