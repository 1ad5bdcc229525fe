package query

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"byline/internal/layout"
	"byline/internal/model"
)

const (
	// Each key's visitors take 16 KB in the engine, in each shard.
	keysPerSearch, searchesPerRound = 1000, 2
	unbounded                       = math.MaxInt64
)

// candidate is a key whose metric lies within bounds.
type candidate struct {
	key          string
	lower, upper int64
	exists       bool // is known to have an event
}

func (c candidate) settled() bool { return c.exists && c.lower == c.upper }

// byPromise orders candidates by the best place that each could take.
func byPromise(a, b candidate) int {
	if a.upper != b.upper {
		return cmp.Compare(b.upper, a.upper)
	}
	return strings.Compare(a.key, b.key)
}

// ranker finds a page of a ranking, and proves it. The engine's own ranking is approximate across shards,
// so it is used only for bounds: keys are counted exactly until no other could take a place.
type ranker struct {
	*asking
	thing         model.Thing
	metric        model.Metric
	offset, limit int
	counted       map[string]*Figures // nil for a key with no events
	mostVisitors  map[string]int64    // where a survey has found a bound
	// inCompany is set if other searches read the same documents. Counts then share their pass.
	inCompany bool

	rows []Row
	more bool
}

func (a *asking) ranker(thing model.Thing, offset, limit int) *ranker {
	return &ranker{
		asking: a, thing: thing, metric: cmp.Or(a.Sort, model.PageViews), offset: offset, limit: limit,
		counted: map[string]*Figures{}, mostVisitors: map[string]int64{}, rows: []Row{}, inCompany: a.narrow(),
	}
}

// places is how many must be proven: one more than are shown, to know whether there is a next page.
func (r *ranker) places() int { return r.offset + r.limit + 1 }

func (r *ranker) rank(ask ask) error {
	for survey := r.firstSurvey(); ; {
		candidates, unseen, err := survey.run(ask)
		if err != nil {
			return err
		}
		if candidates, err = r.settle(ask, candidates, unseen); err != nil {
			return err
		}
		if r.proven(candidates, unseen) {
			survey.remember(candidates)
			r.more = len(candidates) >= r.places()
			for _, c := range candidates[min(r.offset, len(candidates)):min(r.offset+r.limit, len(candidates))] {
				r.rows = append(r.rows, Row{Key: c.key, Figures: *r.counted[c.key]})
			}
			return nil
		}
		survey.widen(candidates, unseen)
	}
}

// proven reports whether the key that was not listed, at its best, would come after the last place.
func (r *ranker) proven(sorted []candidate, unseen *candidate) bool {
	return unseen == nil || len(sorted) >= r.places() && byPromise(sorted[r.places()-1], *unseen) < 0
}

// settle counts candidates until those in the leading places are exact, or until that cannot be a proof.
func (r *ranker) settle(ask ask, candidates []candidate, unseen *candidate) ([]candidate, error) {
	for spare := min(r.limit/2, keysPerSearch) + 4; ; spare *= 2 {
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool {
			figures, counted := r.counted[c.key]
			return counted && figures == nil
		})
		for i, c := range candidates {
			if figures := r.counted[c.key]; figures != nil {
				candidates[i] = candidate{c.key, figures.Of(r.metric), figures.Of(r.metric), true}
			}
		}
		if slices.SortFunc(candidates, byPromise); !r.proven(candidates, unseen) {
			return candidates, nil
		}
		var keys []string
		leaders := candidates[:min(r.places(), len(candidates))]
		for place, c := range leaders {
			if shown := place >= r.offset && place < r.offset+r.limit; r.counted[c.key] == nil && (shown || !c.settled()) {
				keys = append(keys, c.key)
			}
		}
		if keys == nil {
			return candidates, nil
		}
		// Counting those close behind now is cheaper than another round.
		bar, enough := r.lowestPlace(candidates), len(keys)+spare
		for _, c := range candidates[len(leaders):] {
			if c.upper < bar || len(keys) >= enough && c.upper != unbounded {
				break
			}
			if !c.settled() {
				keys = append(keys, c.key)
			}
		}
		if !r.count(ask, keys) {
			return nil, errStopped
		}
	}
}

// lowestPlace returns a value that the last place reaches for sure.
func (r *ranker) lowestPlace(candidates []candidate) int64 {
	if len(candidates) < r.places() {
		return 0
	}
	lowers := make([]int64, len(candidates))
	for i, c := range candidates {
		lowers[i] = c.lower
	}
	slices.Sort(lowers)
	return lowers[len(lowers)-r.places()]
}

// count gets every figure of some keys.
func (r *ranker) count(ask ask, keys []string) bool {
	for round := range slices.Chunk(keys, keysPerSearch*searchesPerRound) {
		var searches []*search
		perSearch := (len(round) + searchesPerRound - 1) / searchesPerRound // side by side, for a shorter wait
		if r.inCompany {
			perSearch = max(perSearch, min(len(round), keysPerSearch))
		}
		for some := range slices.Chunk(dealt(round, searchesPerRound), perSearch) {
			only, most := r.filters, int64(0)
			for _, key := range some {
				bound, known := r.mostVisitors[key]
				if most = max(most, bound); !known {
					most = unbounded
				}
			}
			grouping := object{"field": layout.Field(r.thing), "size": len(some), "shard_size": len(some), "include": some, "collect_mode": "depth_first"}
			if !r.inCompany && r.thing != model.SiteThing {
				only = only.with(r.thing, some)
			}
			if r.thing == model.Page {
				grouping["execution_hint"] = fewPages
			}
			searches = append(searches, &search{
				step: "count " + string(r.thing), selection: only.selecting(r.whole, nil, r.thing),
				aggregation: withFiguresOfAtMost(most, object{"terms": grouping}),
			})
		}
		if !ask(searches) {
			return false
		}
		for _, key := range round {
			r.counted[key] = nil
		}
		for _, s := range searches {
			for _, bucket := range s.reply.buckets() {
				r.counted[bucket.key()] = new(bucket.figures())
			}
		}
	}
	return true
}

// dealt reorders keys as cards are dealt into hands, so that each hand has its share of the large ones.
func dealt(keys []string, hands int) (reordered []string) {
	for hand := range hands {
		for i := hand; i < len(keys); i += hands {
			reordered = append(reordered, keys[i])
		}
	}
	return reordered
}
