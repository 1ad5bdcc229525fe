package query

import (
	"time"

	"byline/internal/model"
)

// Figures are the metrics of a row or of a whole report.
type Figures struct {
	PageViews   int64 `json:"page_views"`
	Visitors    int64 `json:"visitors"`
	EngagedSecs int64 `json:"engaged_secs"`
	Conversions int64 `json:"conversions"`
}

// Of returns one metric.
func (f Figures) Of(metric model.Metric) int64 {
	switch metric {
	case model.Visitors:
		return f.Visitors
	case model.EngagedSecs:
		return f.EngagedSecs
	case model.Conversions:
		return f.Conversions
	default:
		return f.PageViews
	}
}

// A live server is always a moment behind. Less than this is not worth a reader's attention.
const noticeableLag = 30 * time.Second

// Summary is the part that every answer has.
type Summary struct {
	// From and To are the half-open range that was used.
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// CompleteThrough is the time up to which acknowledged events are included.
	CompleteThrough time.Time `json:"complete_through"`
	// Settling is true while late events or corrections in the range are being applied.
	Settling bool `json:"settling"`
	// RotatingIDs is true if some readers in the range had a new id each day, and so count once a day.
	RotatingIDs bool    `json:"rotating_ids,omitempty"`
	Totals      Figures `json:"totals"`
	// Steps is filled in when the question asks for an explanation.
	Steps []Step `json:"explain,omitempty"`
}

// Lags reports whether the range lacks events that were acknowledged a while ago.
func (s Summary) Lags(now time.Time) bool {
	return s.CompleteThrough.Before(s.To) && now.Sub(s.CompleteThrough) > noticeableLag
}

// Step is one search that an answer needed.
type Step struct {
	Name       string   `json:"step"`
	Projection string   `json:"projection"`
	Indices    []string `json:"indices"`
	Millis     float64  `json:"ms"`
}

// Row is one key of a ranking. Only pages have Metas.
type Row struct {
	Key   string       `json:"key"`
	Metas *model.Metas `json:"metas,omitempty"`
	Figures
}

// Ranking answers Top.
type Ranking struct {
	Summary
	Rows []Row  `json:"rows"`
	Next string `json:"next,omitempty"`
}

// Point is one bucket of a timeline. Time is on the site's clock.
type Point struct {
	Time time.Time `json:"ts"`
	Figures
}

// Timeline answers Timeline.
type Timeline struct {
	Summary
	Interval Interval `json:"interval"`
	Rows     []Point  `json:"rows"`
}

// Details answers Details.
type Details struct {
	Summary
	Key        string                `json:"key"`
	Metas      *model.Metas          `json:"metas,omitempty"`
	Interval   Interval              `json:"interval"`
	Timeline   []Point               `json:"timeline"`
	Breakdowns map[model.Thing][]Row `json:"breakdowns"`
}
