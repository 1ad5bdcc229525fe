package query

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"byline/internal/layout"
	"byline/internal/model"
)

const unbounded = math.MaxInt64

// candidate is a key whose metric lies within bounds.
type candidate struct {
	key          string
	lower, upper int64 // upper is negative if the key has no event
	likely       int64 // steers the search, and proves nothing
	exists       bool  // is known to have an event
	loose        bool  // some of its documents were not added up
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
	known         map[string]candidate // from exact sums and counts
	counted       map[string]*Figures
	mostVisitors  map[string]int64 // where a survey has found a bound

	rows []Row
	more bool
}

func (a *asking) ranker(thing model.Thing, offset, limit int) *ranker {
	return &ranker{
		asking: a, thing: thing, metric: cmp.Or(a.Sort, model.PageViews), offset: offset, limit: limit,
		known: map[string]candidate{}, counted: map[string]*Figures{}, mostVisitors: map[string]int64{}, rows: []Row{},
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
		candidates, proven, err := r.settle(ask, candidates, unseen, survey.worthSumming())
		if err != nil {
			return err
		}
		if proven {
			survey.remember(r.lastPlace(candidates))
			r.more = len(candidates) >= r.places()
			for _, c := range candidates[min(r.offset, len(candidates)):min(r.offset+r.limit, len(candidates))] {
				r.rows = append(r.rows, Row{Key: c.key, Figures: *r.counted[c.key]})
			}
			return nil
		}
		survey.widen(r.lastPlace(candidates), unseen)
	}
}

// settle narrows bounds until the leading places are exact, and the key that was not listed, at its best, comes after them.
// It gives up if that looks unlikely, or would take the sums of too many keys.
func (r *ranker) settle(ask ask, candidates []candidate, unseen *candidate, mostSummed int) (sorted []candidate, proven bool, err error) {
	for spare := min(r.limit/2, keysPerSearch) + 4; ; {
		candidates = r.updated(candidates)
		slices.SortFunc(candidates, byPromise)
		bar := r.lastPlace(candidates)
		if unseen != nil && (len(candidates) < r.places() || unseen.upper > bar || byPromise(candidates[r.places()-1], *unseen) >= 0) {
			return candidates, false, nil
		}
		leaders := candidates[:min(r.places(), len(candidates))]
		var keys, loose []string
		for place, c := range leaders {
			if shown := place >= r.offset && place < r.offset+r.limit; r.counted[c.key] == nil && (shown || !c.settled()) {
				keys = append(keys, c.key)
			}
		}
		if keys == nil {
			return candidates, true, nil
		}
		// Counting those close behind now is cheaper than another round.
		enough := len(keys) + spare
		for place, c := range candidates {
			if c.upper < bar && (r.metric != model.Visitors || len(keys) >= enough) { // returning readers may lower the bar
				break
			}
			if c.loose && c.upper >= bar {
				loose = append(loose, c.key)
			}
			if place >= len(leaders) && !c.settled() && (len(keys) < enough || c.upper == unbounded) {
				keys = append(keys, c.key)
			}
		}
		var going bool
		switch {
		case len(loose) <= enough:
			going, spare = r.count(ask, keys), 2*spare
		case len(loose) <= mostSummed:
			going = r.sum(ask, loose)
		default:
			return candidates, false, nil
		}
		if !going {
			return nil, false, errStopped
		}
	}
}

// updated gives candidates what their sums and counts have shown.
func (r *ranker) updated(candidates []candidate) []candidate {
	for i, c := range candidates {
		if known, ok := r.known[c.key]; ok {
			candidates[i] = known
		}
	}
	return slices.DeleteFunc(candidates, func(c candidate) bool { return c.upper < 0 })
}

// lastPlace returns the value that the last place is likely to have. Once the ranking is proven, it has.
func (r *ranker) lastPlace(candidates []candidate) int64 {
	if len(candidates) < r.places() {
		return 0
	}
	values := make([]int64, len(candidates))
	for i, c := range candidates {
		values[i] = c.likely
	}
	slices.Sort(values)
	return values[len(values)-r.places()]
}

// bounded returns a key whose documents' metric adds up to between two sums.
func (r *ranker) bounded(key string, least, most int64, exists bool) candidate {
	c := candidate{key: key, lower: least, likely: least, upper: most, exists: exists, loose: least < most}
	if r.metric == model.Visitors { // of each document, and the engine counts their union
		c.lower, c.likely = min(least, 1), least-least/8
		if most > layout.PrecisionThreshold {
			c.upper += most / 16 // past the engine's worst error, which is 5% near 12,000
		}
	}
	return c
}
