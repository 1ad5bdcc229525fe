package query

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"reflect"
	"slices"
	"strconv"

	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/model"
)

// search is one aggregation over a selection.
type search struct {
	step string
	selection
	aggregation object
	// into receives the aggregation. It is left as it is if the selection is empty.
	into   any
	shards int // that answered
}

// ask runs searches, and reports whether to go on.
type ask func(searches []*search) bool

// task is a part of an answer, which may need several rounds of searches.
type task func(ask) error

// together runs tasks in step, so that each round of all of them is one round trip to the engine.
func (a *asking) together(tasks ...task) (err error) {
	var running []func() ([]*search, bool)
	for _, task := range tasks {
		next, stop := iter.Pull(func(yield func([]*search) bool) {
			failure := task(yield)
			err = cmp.Or(err, failure)
		})
		defer stop()
		running = append(running, next)
	}
	for len(running) > 0 && err == nil {
		var round []*search
		running = slices.DeleteFunc(running, func(next func() ([]*search, bool)) bool {
			searches, more := next()
			round = append(round, searches...)
			return !more
		})
		if err == nil {
			err = a.run(round)
		}
	}
	return err
}

// errStopped ends a task whose question has failed for another reason.
var errStopped = errors.New("stopped")

// run sends one round. Over a few pages' documents the cost is in each search's overhead, so those with
// one selection are merged into two. Others stay apart. All run side by side.
func (a *asking) run(round []*search) error {
	var groups [][]*search
	for _, s := range round {
		var alike []int
		for i := 0; i < len(groups) && a.narrow(); i++ {
			if reflect.DeepEqual(groups[i][0].selection, s.selection) {
				alike = append(alike, i)
			}
		}
		if len(alike) == searchesPerRound {
			at := slices.MinFunc(alike, func(i, j int) int { return len(groups[i]) - len(groups[j]) })
			groups[at] = append(groups[at], s)
		} else if len(s.indices) > 0 {
			groups = append(groups, []*search{s})
		}
	}
	requests := make([]engine.Search, len(groups))
	for i, group := range groups {
		aggregations := object{}
		for j, s := range group {
			aggregations[strconv.Itoa(j)] = s.aggregation
		}
		body := object{"size": 0, "track_total_hits": false, "query": group[0].query, "aggs": aggregations}
		requests[i] = engine.Search{Indices: group[0].indices, Body: body, NoCache: a.NoCache, Gentle: a.gentle}
	}
	results, err := a.Indices.Search(a.ctx, requests...)
	for i := 0; i < len(results) && err == nil; i++ {
		var replies map[string]json.RawMessage
		err = json.Unmarshal(results[i].Aggregations, &replies)
		for j, s := range groups[i] {
			s.shards, err = results[i].Shards.Total, cmp.Or(err, json.Unmarshal(replies[strconv.Itoa(j)], s.into))
			a.steps = append(a.steps, Step{s.step, list(s.kinds), s.indices, float64(results[i].Took)})
		}
	}
	return err
}

// narrow reports whether the question is about a few pages.
func (a *asking) narrow() bool {
	const few = 100
	return len(a.filters.keys[model.Page]) > 0 && len(a.filters.keys[model.Page]) <= few
}

// number is the value of a metric aggregation, which the engine may write as a double.
type number int64

func (n *number) UnmarshalJSON(text []byte) error {
	var metric struct{ Value *float64 }
	if err := json.Unmarshal(text, &metric); err != nil {
		return err
	}
	if metric.Value == nil || *metric.Value > 1<<53 || *metric.Value != math.Trunc(*metric.Value) {
		return fmt.Errorf("the engine gave %s for a count", text)
	}
	*n = number(*metric.Value)
	return nil
}

// counted is a bucket with the aggregations of figures.
type counted struct {
	Key                                string
	From                               float64 // of a range
	Views, Visitors, Secs, Conversions number
}

func (c counted) figures() Figures {
	return Figures{int64(c.Views), int64(c.Visitors), int64(c.Secs), int64(c.Conversions)}
}

func sum(field string) object { return object{"sum": object{"field": field}} }

// withFigures adds to a bucket aggregation what counted reads.
func withFigures(aggregation object) object { return withFiguresOfAtMost(unbounded, aggregation) }

// withFiguresOfAtMost is for buckets of no more than some visitors. A smaller sketch is quicker, and
// gives the same count while it is at most half full.
func withFiguresOfAtMost(visitors int64, aggregation object) object {
	precision := min(2*min(visitors, layout.PrecisionThreshold), layout.PrecisionThreshold)
	aggregation["aggs"] = object{
		"views":       sum(layout.MetricField(layout.AllReaders, model.PageViews)),
		"secs":        sum(layout.MetricField(layout.AllReaders, model.EngagedSecs)),
		"conversions": sum(layout.MetricField(layout.AllReaders, model.Conversions)),
		"visitors":    object{"cardinality": object{"field": layout.VisitorsField, "precision_threshold": precision}},
	}
	return aggregation
}

// totals fills in the figures of the whole question.
func (a *asking) totals(into *Figures) task {
	return func(ask ask) error {
		var all counted
		whole := withFigures(object{"filter": object{"match_all": object{}}})
		ask([]*search{{step: "totals", selection: a.filters.selecting(a.whole, nil), aggregation: whole, into: &all}})
		*into = all.figures()
		return nil
	}
}
