package web

import (
	"context"

	"byline/internal/model"
	"byline/internal/newsroom"
	"byline/internal/query"
	"byline/web/chart"
)

const (
	windowParam = "window"

	liveArticles = 15
	wallArticles = 10
	liveListRows = 6
)

// window is what the live lists cover.
type window struct {
	name, label, from string
	sort              model.Metric
	unit, empty       string
}

func (v *visit) windows() []window {
	midnight, _ := newsroom.WholeDay(v.Scope.sites, model.Date(v.Now))
	return []window{
		{"", "Right now", newsroom.ActiveSpan, model.Visitors, "Readers", "No readers in the last 5 minutes."},
		{"hour", "Last hour", "1h", model.PageViews, "Views", "No readers in the last hour."},
		{"today", "Today", midnight, model.PageViews, "Views", "No readers today."},
	}
}

type nowPage struct {
	Readers  *panel[readersCard]
	Today    *panel[todayCard]
	Windows  []option
	Articles list
	Lists    []list
}

type readersCard struct {
	Active int64
	// Known is false if events are so far behind that none of the last minutes is counted.
	Known bool
	Chart *chart.Chart
}

type todayCard struct {
	*newsroom.Today
	Change *change
	Chart  *chart.Chart
}

func now(v *visit) error {
	var page nowPage
	var chosen *window
	for _, w := range v.windows() {
		current := w.name == v.Params.Get(windowParam)
		if page.Windows = append(page.Windows, option{w.label, v.Here(windowParam, w.name), current}); current {
			chosen = &w
		}
	}
	if chosen == nil {
		return model.Errorf(model.Invalid, "unknown window %q: use hour or today", v.Params.Get(windowParam))
	}
	v.question.From, v.question.To, v.question.Sort, v.Refresh = "", "", "", liveRefresh
	page.Readers, page.Today = load(v, v.readersCard), load(v, v.todayCard)

	articles, things := liveArticles, []model.Thing{model.Referrer, model.Section, model.Author, model.Device}
	if v.Scope.All {
		things = append([]model.Thing{model.SiteThing}, things...)
	}
	if v.Tab == "wall" {
		articles, things = wallArticles, nil
	}
	page.Articles = v.liveList(model.Page, *chosen, articles)
	for _, thing := range things {
		page.Lists = append(page.Lists, v.liveList(thing, *chosen, liveListRows))
	}
	return v.render("now", "Now", page)
}

func (v *visit) readersCard(ctx context.Context) (readersCard, query.Summary, error) {
	readers, err := v.Desk.Readers(ctx, v.question)
	if err != nil {
		return readersCard{}, query.Summary{}, err
	}
	points := timelinePoints(query.Timeline{Summary: readers.Summary, Interval: query.Minute, Rows: readers.Rows}, model.PageViews)
	return readersCard{
		Active: readers.Active, Known: readers.Active > 0 || !readers.Lags(v.Now),
		Chart: chart.Draw(points, chart.Style{Label: "Views by the minute", Unit: "Views", Bars: true, Spell: number}),
	}, readers.Summary, nil
}

func (v *visit) todayCard(ctx context.Context) (todayCard, query.Summary, error) {
	today, err := v.Desk.Today(ctx, v.question)
	if err != nil {
		return todayCard{}, query.Summary{}, err
	}
	points := make([]chart.Point, len(today.Rows))
	for i, bucket := range today.Rows {
		end := bucket.Time.Add(newsroom.TodayStep)
		points[i] = chart.Point{Time: bucket.Time, Label: bucket.Time.Format("15:04") + end.Format("–15:04"), State: chart.Unknown}
		if bucket.PageViews != nil {
			points[i].Value = *bucket.PageViews
			points[i].State = bucketState(bucket.Time, end, *bucket.PageViews, today.CompleteThrough)
		}
		if today.NormalDays > 0 {
			points[i].Before, points[i].BeforeLabel = bucket.Normal, "Normal "+v.Now.Weekday().String()
		}
	}
	return todayCard{
		Today: today, Change: changeOf(float64(today.Totals.PageViews), float64(today.NormalSoFar)),
		Chart: chart.Draw(points, chart.Style{Label: "Today's views, by the quarter hour", Unit: "Views", Spell: number}),
	}, today.Summary, nil
}

func (v *visit) liveList(thing model.Thing, w window, limit int) list {
	q := v.question
	q.From, q.Sort, q.Limit = w.from, w.sort, limit
	l := v.newList(thing, w.unit, func(ctx context.Context) ([]row, query.Summary, error) {
		live, err := v.Desk.Live(ctx, q, thing)
		if err != nil {
			return nil, query.Summary{}, err
		}
		if len(live.Rows) == 0 && live.Lags(v.Now) {
			return nil, live.Summary, errNotCounted
		}
		ranked := make([]query.Row, len(live.Rows))
		for i, r := range live.Rows {
			ranked[i] = r.Row
		}
		rows := v.rows(thing, w.sort, live.Totals, ranked, 0)
		for i, r := range live.Rows {
			if r.Trend != nil {
				v.addTrend(&rows[i], r.Trend)
			}
		}
		return rows, live.Summary, nil
	})
	l.Empty, l.More = w.empty, v.Link("/top/"+string(thing), rangeParam, "today")
	return l
}

var errNotCounted = model.Errorf(model.Unavailable, "these minutes are not counted yet")

func (v *visit) addTrend(r *row, trend *query.Trend) {
	r.Spark, r.Channel = new(chart.Sparkline(trend.PageViews)), trend.Channel
	for _, views := range trend.PageViews {
		r.Trending += views
	}
	switch {
	case trend.Source != "" && trend.Channel != "internal":
		r.Source = &option{Label: trend.Source, URL: v.filter(model.Referrer, trend.Source)}
	case trend.Channel != "":
		r.Source = &option{Label: keyLabel(model.Channel, trend.Channel), URL: v.filter(model.Channel, trend.Channel)}
	}
}
