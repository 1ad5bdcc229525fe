// Package query answers top, details and timeline. The REST API, the CLI and the dashboard all ask it.
// It plans which documents cover a range, has the engine add them up, and proves rankings exact.
package query

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"byline/internal/model"
	"byline/internal/rules"
)

// Limits of a question.
const (
	DefaultLimit    = 20
	MaxLimit        = 10_000
	MaxFilterValues = 1000
	// MaxPoints allows a week by the 5 minutes, 2 days by the minute, and 13 months by the hour.
	MaxPoints = 10_000
)

// Interval is the length of a timeline's buckets.
type Interval string

// The intervals. Weeks begin on Monday.
const (
	Minute      Interval = "minute"
	FiveMinutes Interval = "5min"
	Hour        Interval = "hour"
	Day         Interval = "day"
	Week        Interval = "week"
	Month       Interval = "month"
)

// Intervals lists them, finest first.
var Intervals = []Interval{Minute, FiveMinutes, Hour, Day, Week, Month}

// Question says which events a report covers, and how to show them. Zero values are the defaults.
type Question struct {
	Sites []model.Site // one, or several of one customer
	// From and To are dates (both included), RFC 3339 instants (half-open), or spans back from now.
	// The default is the last 7 days with today; see docs/api.md for the other defaults.
	From, To string
	// Filters hold values as users type them: any value of a thing, and all of the things.
	Filters        map[model.Thing][]string
	PubFrom, PubTo string // spelled like From and To
	PageTypes      []string

	Sort     model.Metric
	Limit    int
	Cursor   string
	All      bool     // every row of a ranking, whatever Limit and Cursor say
	Interval Interval // empty picks one that suits the range
	Explain  bool
}

// With returns the question with one thing's filter replaced.
func (q Question) With(thing model.Thing, values ...string) Question {
	filters := map[model.Thing][]string{}
	maps.Copy(filters, q.Filters)
	filters[thing], q.Filters = values, filters
	return q
}

// About returns the question narrowed to one key. A filter on the same thing that lacks the key cannot be applied.
func (q Question) About(thing model.Thing, key string) (Question, error) {
	spelled := func(typed string) string {
		known, _ := rules.Of(q.Sites[0].Current()).Key(thing, typed) // the question names a bad one
		return known
	}
	isKey := func(other string) bool { return spelled(other) == spelled(key) }
	if others := q.Filters[thing]; len(others) > 0 && len(q.Sites) > 0 && !slices.ContainsFunc(others, isKey) {
		return q, model.Errorf(model.Invalid, "the details of one %s cannot be filtered by another: leave out the parameter %q", thing, thing)
	}
	return q.With(thing, key), nil
}

// ParseThing checks a thing's name.
func ParseThing(name string) (model.Thing, error) {
	return oneOf("thing", name, append(slices.Clone(model.Things), model.SiteThing))
}

// Parse reads a question from a query string. The range, the filters and `explain` are always allowed;
// also names what else is: sort, limit, cursor, interval, and any parameter that the caller reads itself.
func Parse(values url.Values, also ...string) (Question, error) {
	var q Question
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if err := q.set(name, values[name], also); err != nil {
			return q, err
		}
	}
	return q, nil
}

func (q *Question) set(name string, values, also []string) (err error) {
	if thing, err := ParseThing(name); err == nil {
		*q = q.With(thing, values...)
		return nil
	}
	if name == "page_type" {
		q.PageTypes = values
		return nil
	}
	known := append([]string{"from", "to", "pub_from", "pub_to", "page_type", "explain"}, also...)
	if !slices.Contains(known, name) {
		return model.Errorf(model.Invalid, "unknown parameter %q: use %s, or filter by %s", name, strings.Join(known, ", "), list(model.Things))
	}
	if len(values) > 1 {
		return model.Errorf(model.Invalid, "the parameter %q is given more than once", name)
	}
	value := values[0]
	if value == "" {
		return nil
	}
	switch name {
	case "from":
		q.From = value
	case "to":
		q.To = value
	case "pub_from":
		q.PubFrom = value
	case "pub_to":
		q.PubTo = value
	case "cursor":
		q.Cursor = value
	case "sort":
		q.Sort, err = oneOf(name, value, model.Metrics)
	case "interval":
		q.Interval, err = oneOf(name, value, Intervals)
	case "explain":
		_, err = oneOf(name, value, []string{"true", "false"})
		q.Explain = value == "true"
	case "limit":
		if q.Limit, err = strconv.Atoi(value); err != nil || q.Limit < 1 || q.Limit > MaxLimit {
			err = model.Errorf(model.Invalid, "limit %q is not a number from 1 to %d: page with cursor, or export with format=csv", value, MaxLimit)
		}
	}
	return err
}

func oneOf[T ~string](name, value string, allowed []T) (T, error) {
	if !slices.Contains(allowed, T(value)) {
		return "", model.Errorf(model.Invalid, "unknown %s %q: use one of %s", name, value, list(allowed))
	}
	return T(value), nil
}

func list[T ~string](values []T) string {
	names := make([]string, len(values))
	for i, value := range values {
		names[i] = string(value)
	}
	return strings.Join(names, ", ")
}
