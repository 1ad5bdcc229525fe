package query

import (
	"slices"

	"byline/internal/layout"
	"byline/internal/model"
)

const (
	// Longer lists than this are read as a scan, by key.
	longestList = 20_000
	// Most things have fewer keys than this, and so are listed whole.
	shortList = 1000
)

// survey bounds the metric of every key, by cheap sums and without counting visitors.
// Each list of leaders bounds what it leaves out by its last entry. Pages also skip their long tail.
type survey struct {
	*ranker
	length, shortest int
	thresholds       thresholds
	cohorts          bool
	sources          []source
	lists            []*search // of the last run
	// With a filter on one key of a split thing, page documents serve where detail documents would.
	split    string
	unsplit  filters
	identity uint64
	// share is how much of the last place's value the filters may leave. With 0, lists serve and not an overview.
	share          float64
	unfilteredLast int64
}

func (r *ranker) firstSurvey() *survey {
	s := &survey{ranker: r, shortest: max(shortList, 2*r.places()), split: layout.AllReaders, unsplit: r.filters}
	if r.manyKeys() {
		s.shortest = 2*r.places() + 20
	}
	if r.thing == model.Page && !r.narrow() { // a few pages are listed from all grains at once, which have no splits in common
		s.preferPages()
	}
	s.cohorts = s.suitsCohorts()
	s.sources = s.findSources()
	if len(s.sources) > 1 { // one list leaves no key that it has in doubt
		s.shortest = max(s.shortest, shortList/(1+len(s.sources))) // so many entries cost less than one more round
	}
	s.recall()
	return s
}

// manyKeys reports whether the thing has too many keys to list whole.
func (r *ranker) manyKeys() bool { return r.thing == model.Page || r.thing == model.Tag }

// preferPages has the survey read page documents, and only the heavy ones, if the filters allow.
func (s *survey) preferPages() {
	for _, thing := range layout.SplitThings {
		keys, without := s.filters.keys[thing], s.filters.with(thing, nil)
		if len(keys) == 1 && (s.metric == model.PageViews || s.metric == model.EngagedSecs) && pagesServe(without) {
			s.split, s.unsplit = layout.Split(thing, keys[0]), without
		}
	}
	if pagesServe(s.unsplit) && !s.All {
		s.thresholds = newThresholds(s.frames, s.metric)
	}
}

func pagesServe(f filters) bool {
	return f.projection(layout.Day, model.Page).Kind == layout.PageProjection.Kind
}

// run returns the keys that it saw, and the best that another could be, or nil if there is no other.
func (s *survey) run(ask ask) (candidates []candidate, unseen *candidate, err error) {
	known, only := model.Vocabulary[s.thing], s.filters.keys[s.thing]
	if only != nil && (s.thing.MultiValued() || len(only) <= s.places() || known != nil) {
		known = only
	}
	if known != nil {
		for _, key := range known {
			candidates = append(candidates, candidate{key: key, upper: unbounded})
		}
		return candidates, nil, nil
	}
	if s.share > 0 {
		return s.overview(ask)
	}
	if s.length > longestList {
		candidates, err = s.scan(ask)
		return candidates, nil, err
	}
	return s.list(ask)
}

// worthSumming is how many keys can be added up in about the time that longer lists would take.
func (s *survey) worthSumming() int { return keysPerSearch + s.length }

func (s *survey) list(ask ask) ([]candidate, *candidate, error) {
	s.lists = make([]*search, len(s.sources))
	for i, from := range s.sources {
		only, split := s.filters, layout.AllReaders
		if from.parts[0].coarse() {
			only, split = s.unsplit, s.split
		}
		grouping := object{"field": layout.Field(s.thing), "size": s.length, "shard_size": s.length, "order": []object{{"sum": "desc"}, {"_key": "asc"}}}
		if s.thing == model.Page && (s.narrow() || from.parts[0].grain == layout.Raw) {
			grouping["execution_hint"] = fewPages
		}
		s.lists[i] = &search{
			step: "list " + string(s.thing), selection: only.selecting(from.parts, s.thresholds.condition, s.thing),
			aggregation: object{"terms": grouping, "aggs": object{"sum": sum(layout.MetricField(split, s.metric))}},
		}
		if from.cohort != nil {
			s.lists[i].query = allOf(s.lists[i].query, from.cohort)
		}
	}
	if !ask(s.lists) {
		return nil, nil, errStopped
	}
	if s.cohorts { // a page whose date moved while they were listed may be in neither
		if err := s.noticeCorrections(); err != nil {
			return nil, nil, err
		}
		if s.cohorts = s.suitsCohorts(); !s.cohorts {
			s.sources = s.findSources()
			return s.list(ask)
		}
	}

	leftOut, spared := s.leftOut(s.length)
	var unseen *candidate
	if slices.ContainsFunc(s.whole, func(p part) bool { return s.thresholds.least(p.grain) > 0 }) {
		unseen = &candidate{}
	}
	type sighting struct{ sum, spared int64 }
	seen := map[string]sighting{}
	for i, list := range s.lists {
		entries := list.reply.buckets()
		if list.reply.truncated() {
			// A key that equals the cut-offs comes after the last key listed, since ties go by key.
			after := entries[len(entries)-1].key() + "\x00"
			if unseen == nil || after < unseen.key {
				unseen = &candidate{key: after}
			}
		}
		for _, entry := range entries {
			key := entry.key()
			seen[key] = sighting{seen[key].sum + entry.metric("sum"), seen[key].spared + spared[i]}
		}
	}
	candidates := make([]candidate, 0, len(seen))
	if unseen != nil {
		leftOut += s.thresholds.hidden()
		*unseen = s.bounded(unseen.key, 0, leftOut, false)
	}
	for key, sight := range seen {
		candidates = append(candidates, s.bounded(key, sight.sum, sight.sum+max(0, leftOut-sight.spared), sight.sum > 0 || s.split == layout.AllReaders))
	}
	return candidates, unseen, nil
}

// leftOut returns the most that the last lists, cut to a length, leave out of a key that none has,
// and how much less that is for a key in each one.
func (s *survey) leftOut(length int) (most int64, spared []int64) {
	var ofYoung int64
	spared = make([]int64, len(s.lists))
	for i, list := range s.lists {
		if entries := list.reply.buckets(); length < len(entries) || list.reply.truncated() {
			spared[i] = entries[min(length, len(entries))-1].metric("sum")
		}
		if inShards := spared[i] * int64(list.shards); s.sources[i].young {
			ofYoung = max(ofYoung, inShards)
		} else {
			most += inShards
		}
	}
	for i, list := range s.lists {
		if s.sources[i].young {
			spared[i] += ofYoung - spared[i]*int64(list.shards)
		}
	}
	return most + ofYoung, spared
}
