package query

import (
	"context"
	"time"

	"byline/internal/layout"
	"byline/internal/model"
)

// MaxTrendPoints bounds the buckets of all the pages of one call to Trends.
const MaxTrendPoints = 40_000

// Trend is the recent past of one page.
type Trend struct {
	// From is the start of the first bucket.
	From      time.Time `json:"from"`
	Interval  Interval  `json:"interval"`
	PageViews []int64   `json:"page_views"`
	// Source and Channel are the pair that brought the most of those views. Direct ones have no Source.
	Source  string `json:"main_referrer,omitempty"`
	Channel string `json:"main_channel,omitempty"`
}

func withViews(aggregation object) object {
	aggregation["aggs"] = object{"views": sum(layout.MetricField(layout.AllReaders, model.PageViews))}
	return aggregation
}

// Views is Timeline with only the page views, which is far less work.
func (s *Service) Views(ctx context.Context, q Question) (*Timeline, error) {
	return answer(ctx, s, q, "views", func(a *asking, summary Summary) (*Timeline, error) {
		x, err := a.axis(summary)
		if err == nil {
			err = a.admit(x.cost())
		}
		if err != nil {
			return nil, err
		}
		views := &search{step: "views", selection: a.filters.selecting(x.partsOf(x.edges), nil), aggregation: withViews(x.buckets(x.edges))}
		err = a.run([]*search{views})
		timeline := &Timeline{Summary: summary, Interval: x.interval, Rows: x.emptyPoints()}
		for i, bucket := range views.reply.buckets() {
			timeline.Rows[i].PageViews = bucket.metric("views")
			timeline.Totals.PageViews += timeline.Rows[i].PageViews
		}
		return timeline, err
	})
}

// ViewsByPage gives every page's views, and no other figure, which is far less work than all rows of Top.
func (s *Service) ViewsByPage(ctx context.Context, q Question) (map[string]int64, error) {
	q.Sort = model.PageViews
	return answer(ctx, s, q, "views by page", func(a *asking, _ Summary) (map[string]int64, error) {
		if err := a.admit(a.cost(a.whole, model.Page)); err != nil {
			return nil, err
		}
		views := map[string]int64{}
		return views, a.together(func(ask ask) error {
			pages, err := a.ranker(model.Page, 0, 0).scan(ask)
			for _, page := range pages {
				views[page.key] = page.lower
			}
			return err
		})
	})
}

// Trends gives the views over time and the main source of each of some pages, in one round trip.
func (s *Service) Trends(ctx context.Context, q Question, pages []string) (map[string]Trend, error) {
	return answer(ctx, s, q.With(model.Page, pages...), "trends", func(a *asking, summary Summary) (map[string]Trend, error) {
		x, err := a.axis(summary)
		if err != nil {
			return nil, err
		}
		if len(x.edges)*len(pages) > MaxTrendPoints {
			return nil, model.Errorf(model.Invalid, "these trends have over %d buckets: ask for fewer pages, or a shorter range", MaxTrendPoints)
		}
		if err := a.admit(x.cost() + a.cost(a.whole, model.Referrer)); err != nil {
			return nil, err
		}
		byPage := func(inner object) object {
			return object{"terms": object{"field": layout.Field(model.Page), "size": len(pages), "execution_hint": fewPages}, "aggs": inner}
		}
		leader := withViews(object{"terms": object{
			"field": layout.Field(model.Referrer), "missing": "", "size": 1, "shard_size": shortList, "order": []object{{"views": "desc"}, {"_key": "asc"}},
		}})
		byChannel := object{"terms": object{"field": layout.Field(model.Channel), "order": object{"_key": "asc"}}, "aggs": object{"referrers": leader}}
		timelines := &search{
			step: "trends", selection: a.filters.selecting(x.partsOf(x.edges), nil, model.Page),
			aggregation: byPage(object{"timeline": withViews(x.buckets(x.edges))}),
		}
		sources := &search{
			step: "main sources", selection: a.filters.selecting(a.whole, nil, model.Page, model.Referrer),
			aggregation: byPage(object{"channels": byChannel}),
		}
		err = a.run([]*search{timelines, sources})
		trends, from := map[string]Trend{}, a.frames[0].calendar.Time(x.instant(a.frames[0], x.edges[0]))
		for _, page := range a.filters.keys[model.Page] {
			trends[page] = Trend{From: from, Interval: x.interval, PageViews: make([]int64, len(x.edges)-1)}
		}
		for _, page := range timelines.reply.buckets() {
			for i, bucket := range page.part("timeline").buckets() {
				trends[page.key()].PageViews[i] = bucket.metric("views")
			}
		}
		for _, page := range sources.reply.buckets() {
			trend := trends[page.key()]
			trend.Source, trend.Channel = mainSource(page)
			trends[page.key()] = trend
		}
		return trends, err
	})
}

func mainSource(page reply) (referrer, channel string) {
	most := int64(-1)
	for _, via := range page.part("channels").buckets() {
		for _, leader := range via.part("referrers").buckets() {
			if views := leader.metric("views"); views > most {
				most, referrer, channel = views, leader.key(), via.key()
			}
		}
	}
	return referrer, channel
}
