package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"byline/internal/model"
	"byline/internal/naive"
)

const (
	allSites = -1

	rankedRows    = 20
	breakdownRows = 10
)

// question is one report on a dataset.
type question struct {
	data *dataset
	site int

	report   string // top, timeline or details
	thing    string // details takes its key from the filters
	sort     string
	interval string // day or 5min
	filters  map[string][]string
	pubFrom  time.Time
	allRows  bool

	// The range is some local days, both included, or else all since the start of a slot.
	first, last model.Day
	since       time.Time
}

// answer holds a report's rows by what they are grouped by: a thing, or an interval.
// Days and slots are keyed by their number since 1970.
type answer struct {
	totals naive.Figures
	groups map[string][]naive.Row
}

// A system offers one or more ways to answer a question, of which the fastest counts.
type system interface {
	name() string
	ways(q question) []way
}

type way func(ctx context.Context) (answer, time.Duration, error)

func (d *dataset) top(thing, sort string) question {
	return question{data: d, report: "top", thing: thing, sort: sort}
}

func (d *dataset) timeline() question { return question{data: d, report: "timeline", interval: "day"} }

func (d *dataset) details(thing, key string) question {
	return question{data: d, report: "details", thing: thing, sort: "page_views", interval: "day"}.where(thing, key)
}

func (q question) where(thing string, keys ...string) question {
	filters := map[string][]string{}
	maps.Copy(filters, q.filters)
	filters[thing], q.filters = keys, filters
	return q
}

func (q question) of(site int) question {
	q.site = site
	return q
}

// days sets the range to that many, with today.
func (q question) days(count int) question {
	q.last = q.data.today(max(0, q.site))
	q.first = q.last - model.Day(count-1)
	return q
}

func (q question) minutes(count int) question {
	q.since = q.data.End.Add(-time.Duration(count) * time.Minute)
	if q.interval != "" {
		q.interval = "5min"
	}
	return q
}

// varied returns the question over one of three nearly equal ranges, so that no request repeats the last.
func (q question) varied(turn int) question {
	step := []int{0, 1, -1}[turn%3]
	if q.since.IsZero() {
		q.first += model.Day(step)
	} else {
		q.since = q.since.Add(time.Duration(step*slotSeconds) * time.Second)
	}
	return q
}

// groups lists what the answer's rows are grouped by.
func (q question) groups() []string {
	switch q.report {
	case "top":
		return []string{q.thing}
	case "timeline":
		return []string{q.interval}
	}
	return append([]string{q.interval}, visitThings[:]...)
}

// limit is the number of rows that a group lists, or 0 for all.
func (q question) limit(group string) int {
	switch {
	case group == q.interval || q.allRows:
		return 0
	case q.report == "details":
		return breakdownRows
	}
	return rankedRows
}

// request spells the question for Byline's API.
func (q question) request() naive.Question {
	r := naive.Question{
		Sites: []*naive.Site{{Domain: q.data.Domains[max(0, q.site)]}}, Report: q.report, Thing: q.thing,
		Sort: q.sort, Interval: q.interval, Filters: maps.Clone(q.filters), From: q.first.String(), To: q.last.String(),
	}
	if q.site == allSites {
		r.Customer = q.data.Name
	}
	if !q.since.IsZero() {
		r.From, r.To = q.since.Format(time.RFC3339), ""
	}
	if !q.pubFrom.IsZero() {
		r.PubFrom = q.pubFrom.Format(time.RFC3339)
	}
	if q.report == "details" {
		r.Key = q.filters[q.thing][0]
		delete(r.Filters, q.thing)
	}
	return r
}

func (q question) String() string {
	words := []string{q.report, q.thing}
	if q.report == "top" {
		words = append(words, "by", q.sort)
	}
	if filtered := slices.Sorted(maps.Keys(q.request().Filters)); filtered != nil {
		words = append(words, "under", strings.Join(filtered, " and "))
	}
	text := strings.Join(strings.Fields(strings.Join(words, " ")), " ")
	if len(q.data.Domains) > 1 && q.site == allSites {
		text += ", all sites"
	} else if len(q.data.Domains) > 1 {
		text += fmt.Sprint(", site ", q.site+1)
	}
	if !q.since.IsZero() {
		return fmt.Sprintf("%s, last %.0f minutes", text, q.data.End.Sub(q.since).Minutes())
	}
	return fmt.Sprintf("%s, %d days", text, q.last-q.first+1)
}

func figure(f naive.Figures, metric string) int64 {
	switch metric {
	case "visitors":
		return f.Visitors
	case "engaged_secs":
		return f.EngagedSecs
	case "conversions":
		return f.Conversions
	}
	return f.PageViews
}
