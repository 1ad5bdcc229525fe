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
	sources          [][]part  // each list is drawn from one
	lists            []*search // of the last run
	// With a filter on one key of a split thing, page documents serve where detail documents would.
	split    string
	unsplit  filters
	identity uint64
	// broad is set while an overview is to take the place of lists.
	broad          bool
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
	s.sources = s.findSources()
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
	if s.broad {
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

// findSources splits the range, as a list from one shard gives the tightest bounds.
func (s *survey) findSources() (sources [][]part) {
	type source struct {
		alias  string
		coarse bool
	}
	at := map[source]int{}
	add := func(key source, p part) {
		if _, known := at[key]; !known {
			at[key], sources = len(sources), append(sources, nil)
		}
		sources[at[key]] = append(sources[at[key]], p)
	}
	for _, p := range s.whole {
		if !s.manyKeys() || s.narrow() {
			add(source{}, p)
			continue
		}
		for _, alias := range p.aliases {
			add(source{alias, p.coarse() && s.split != layout.AllReaders}, part{piece: p.piece, generations: p.generations, aliases: []string{alias}})
		}
	}
	return sources
}

func (s *survey) list(ask ask) ([]candidate, *candidate, error) {
	s.lists = make([]*search, len(s.sources))
	for i, parts := range s.sources {
		only, split := s.filters, layout.AllReaders
		if parts[0].coarse() {
			only, split = s.unsplit, s.split
		}
		grouping := object{"field": layout.Field(s.thing), "size": s.length, "shard_size": s.length, "order": []object{{"sum": "desc"}, {"_key": "asc"}}}
		if s.thing == model.Page && (s.narrow() || parts[0].grain == layout.Raw) {
			grouping["execution_hint"] = fewPages
		}
		s.lists[i] = &search{
			step: "list " + string(s.thing), selection: only.selecting(parts, s.thresholds.condition, s.thing),
			aggregation: object{"terms": grouping, "aggs": object{"sum": sum(layout.MetricField(split, s.metric))}},
		}
	}
	if !ask(s.lists) {
		return nil, nil, errStopped
	}

	var unseen *candidate
	if slices.ContainsFunc(s.whole, func(p part) bool { return s.thresholds.least(p.grain) > 0 }) {
		unseen = &candidate{upper: s.thresholds.hidden()}
	}
	type sighting struct{ sum, covered int64 }
	seen := map[string]sighting{}
	for _, list := range s.lists {
		var cutOff int64
		entries := list.reply.buckets()
		if list.reply.truncated() {
			// A key that equals the cut-offs comes after the last key listed, since ties go by key.
			last := entries[len(entries)-1]
			if cutOff = last.metric("sum"); unseen == nil {
				unseen = &candidate{key: last.key() + "\x00"}
			}
			unseen.key, unseen.upper = min(unseen.key, last.key()+"\x00"), unseen.upper+cutOff*int64(list.shards)
		}
		for _, entry := range entries {
			key := entry.key()
			seen[key] = sighting{seen[key].sum + entry.metric("sum"), seen[key].covered + cutOff}
		}
	}
	candidates := make([]candidate, 0, len(seen))
	for key, sight := range seen {
		most := sight.sum
		if unseen != nil {
			most += unseen.upper - sight.covered
		}
		candidates = append(candidates, s.bounded(key, sight.sum, most, sight.sum > 0 || s.split == layout.AllReaders))
	}
	if unseen != nil {
		*unseen = s.bounded(unseen.key, 0, unseen.upper, false)
	}
	return candidates, unseen, nil
}
