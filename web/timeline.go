package web

import (
	"context"
	"time"

	"byline/internal/model"
	"byline/internal/newsroom"
	"byline/internal/query"
	"byline/web/chart"
)

// An interval is offered if it gives this many points.
const minChartPoints, maxChartPoints = 2, 750

var intervals = map[query.Interval]struct {
	label, layout string
	length        time.Duration // at most
}{
	query.Minute:      {"Minute", "15:04", time.Minute},
	query.FiveMinutes: {"5 min", "Mon 2 Jan, 15:04", 5 * time.Minute},
	query.Hour:        {"Hour", "Mon 2 Jan, 15:04", time.Hour},
	query.Day:         {"Day", "Mon 2 Jan 2006", 24 * time.Hour},
	query.Week:        {"Week", "Week of 2 Jan 2006", 7 * 24 * time.Hour},
	query.Month:       {"Month", "January 2006", 31 * 24 * time.Hour},
}

// tile is one of a report's totals. Its URL, if it has one, charts and ranks by it.
type tile struct {
	option
	Name, Value string
	Change      *change
}

// overview is a range's totals and timeline.
type overview struct {
	Tiles     []tile
	Chart     *chart.Chart
	Intervals []option
	// Period and Previous name the chart's two lines. NoPrevious says why it has only one.
	Period, Previous, NoPrevious string
}

// Comparing reports whether the page shows the previous period.
func (v *visit) Comparing() bool { return v.Params.Get(compareParam) != "off" }

func (v *visit) overview(ctx context.Context) (overview, query.Summary, error) {
	compared, err := v.compare(ctx)
	if err != nil {
		return overview{}, query.Summary{}, err
	}
	metric := v.metric()
	points := timelinePoints(compared.Timeline, metric)
	o := overview{Period: spellPeriod(compared.Summary), NoPrevious: compared.NoPrevious}
	var before query.Figures
	if previous := compared.Previous; previous != nil && previous.Totals == (query.Figures{}) {
		o.NoPrevious = "the previous period is empty"
	} else if previous != nil {
		before, o.Previous = previous.SoFar, spellPeriod(previous.Summary)
		for i, point := range timelinePoints(previous.Timeline, metric)[:min(len(points), len(previous.Rows))] {
			points[i].Before, points[i].BeforeLabel = point.Value, point.Label
		}
	}
	o.Tiles = v.tiles(compared.Totals, before)
	o.Chart = chart.Draw(points, chart.Style{
		Label: metricNames[metric] + " over time", Unit: metricNames[metric], Seconds: metric == model.EngagedSecs,
		Spell: func(value int64) string { return spell(metric, value) },
	})
	for _, interval := range query.Intervals {
		count := compared.To.Sub(compared.From) / intervals[interval].length
		if current := interval == compared.Interval; current || count >= minChartPoints && count <= maxChartPoints {
			o.Intervals = append(o.Intervals, option{intervals[interval].label, v.Here("interval", string(interval)), current})
		}
	}
	return o, compared.Summary, nil
}

func (v *visit) compare(ctx context.Context) (*newsroom.Comparison, error) {
	if v.Comparing() {
		return v.Desk.Compare(ctx, v.question)
	}
	timeline, err := v.Desk.Timeline(ctx, v.question)
	if err != nil {
		return nil, err
	}
	return &newsroom.Comparison{Timeline: *timeline}, nil
}

func (v *visit) tiles(totals, before query.Figures) (tiles []tile) {
	for _, metric := range model.Metrics {
		tiles = append(tiles, tile{
			option: option{metricNames[metric], v.Here("sort", string(metric)), metric == v.metric()},
			Name:   string(metric), Value: spell(metric, totals.Of(metric)),
			Change: changeOf(float64(totals.Of(metric)), float64(before.Of(metric))),
		})
		if metric == model.EngagedSecs {
			tiles = append(tiles, tile{
				Label: "Time per view", Name: "per_view", Value: perView(totals),
				Change: changeOf(secsPerView(totals), secsPerView(before)),
			})
		}
	}
	return tiles
}

func spellPeriod(summary query.Summary) string {
	const timed = "2 Jan, 15:04"
	if from := summary.From; from.Hour() != 0 || from.Minute() != 0 {
		return from.Format(timed) + " – " + summary.To.Format(timed)
	}
	return spellRange(model.Date(summary.From).String(), model.Date(summary.To.Add(-time.Millisecond)).String())
}

func timelinePoints(timeline query.Timeline, metric model.Metric) []chart.Point {
	points := make([]chart.Point, len(timeline.Rows))
	for i, bucket := range timeline.Rows {
		end := bucketEnd(timeline, i)
		points[i] = chart.Point{
			Time: bucket.Time, Label: bucket.Time.Format(intervals[timeline.Interval].layout), Value: bucket.Of(metric),
			State: bucketState(bucket.Time, end, bucket.Of(metric), timeline.CompleteThrough),
		}
		first, last := model.Date(bucket.Time), model.Date(end.Add(-time.Millisecond))
		from, to := max(first, model.Date(timeline.From)), min(last, model.Date(timeline.To.Add(-time.Millisecond)))
		if long := intervals[timeline.Interval].length > 24*time.Hour; long && (from > first || to < last) { // the range cuts it
			points[i].Label = spellRange(from.String(), to.String())
		}
	}
	return points
}

func bucketEnd(timeline query.Timeline, i int) time.Time {
	start := timeline.Rows[i].Time
	switch {
	case i+1 < len(timeline.Rows):
		return timeline.Rows[i+1].Time
	case timeline.Interval == query.Month:
		return start.AddDate(0, 1, 0)
	}
	return start.Add(intervals[timeline.Interval].length)
}

func bucketState(start, end time.Time, value int64, completeThrough time.Time) chart.State {
	switch {
	case !end.After(completeThrough):
		return chart.Whole
	case start.Before(completeThrough) || value > 0:
		return chart.Unfinished
	}
	return chart.Unknown
}
