package query

import (
	"cmp"
	"errors"
	"iter"
	"reflect"
	"slices"
	"strconv"

	"byline/internal/engine"
	"byline/internal/model"
)

// search is one aggregation over a selection.
type search struct {
	step string
	selection
	aggregation object

	reply  reply // has no buckets, and zero for every figure, if the selection is empty
	shards int   // that answered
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

// run sends one round. Searches with one selection are merged into a few, to find its documents less often.
// All run side by side.
func (a *asking) run(round []*search) error {
	var groups [][]*search
	most := 2 * searchesPerRound // of unequal lengths, which the engine's threads even out
	if a.narrow() {
		most = searchesPerRound // their cost is in each search's overhead
	}
	for _, s := range round {
		var alike []int
		for i := range groups {
			if reflect.DeepEqual(groups[i][0].selection, s.selection) {
				alike = append(alike, i)
			}
		}
		if len(alike) == most {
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
	var results []engine.Result
	err := a.Turns.Do(a.ctx, a.frames[0].CustomerID, a.gentle, func() (err error) {
		results, err = a.Indices.Search(a.ctx, requests...)
		return err
	})
	for i, result := range results {
		for j, s := range groups[i] {
			s.shards, s.reply = result.Shards.Total, reply{result.Aggregations, &a.fault}.part(strconv.Itoa(j))
			a.steps = append(a.steps, Step{s.step, list(s.kinds), s.indices, float64(result.Took)})
		}
	}
	return cmp.Or(err, a.fault)
}

// fewPages is the execution hint that spares the engine numbering every customer's pages anew after each refresh.
// It pays for no more than a few.
const fewPages, few = "map", 100

// narrow reports whether the question is about a few pages.
func (a *asking) narrow() bool {
	return len(a.filters.keys[model.Page]) > 0 && len(a.filters.keys[model.Page]) <= few
}
