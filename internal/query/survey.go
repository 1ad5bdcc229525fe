package query

import (
	"maps"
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
	lists            []*search // of the last run
	// With a filter on one key of a split thing, page documents serve where detail documents would.
	split    string
	unsplit  filters
	identity uint64
}

func (r *ranker) firstSurvey() *survey {
	s := &survey{ranker: r, shortest: max(shortList, 2*r.places()), split: layout.AllReaders, unsplit: r.filters}
	if r.manyKeys() {
		s.shortest = 8*r.places() + 100
	}
	if r.thing == model.Page && !r.narrow() { // a few pages are listed from all grains at once, which have no splits in common
		s.preferPages()
	}
	s.length = min(s.shortest*max(1, len(s.sources())/3), max(s.shortest, longestList)) // each list's cut-off loosens every bound
	s.recall()
	return s
}

// manyKeys reports whether the thing has too many keys to list whole.
func (r *ranker) manyKeys() bool { return r.thing == model.Page || r.thing == model.Tag }

// preferPages has the survey read page documents, and only the heavy ones, if the filters allow.
func (s *survey) preferPages() {
	r := s.ranker
	for _, thing := range layout.SplitThings {
		keys, without := r.filters.keys[thing], r.filters.with(thing, nil)
		if len(keys) == 1 && (r.metric == model.PageViews || r.metric == model.EngagedSecs) && pagesServe(without) {
			s.split, s.unsplit = layout.Split(thing, keys[0]), without
		}
	}
	if pagesServe(s.unsplit) && !r.All {
		s.thresholds = newThresholds(r.frames, r.metric)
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
	if s.length > longestList {
		candidates, err = s.scan(ask)
	} else {
		candidates, unseen, err = s.list(ask)
	}
	if s.metric == model.Visitors {
		for i := range candidates {
			candidates[i] = asVisitors(candidates[i])
		}
		if unseen != nil {
			*unseen = asVisitors(*unseen)
		}
	}
	return candidates, unseen, err
}

// asVisitors turns bounds on the sum of documents' visitors into bounds on the engine's count of their union.
func asVisitors(c candidate) candidate {
	if c.lower = min(c.lower, 1); c.upper > layout.PrecisionThreshold {
		c.upper += c.upper / 24 // five standard errors
	}
	return c
}

// sources returns the parts that each list is drawn from. A list from one shard gives the tightest bounds.
func (s *survey) sources() (sources [][]part) {
	type source struct {
		half   int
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
	for _, whole := range s.whole {
		for half, p := range s.halves(whole) {
			if !s.manyKeys() || s.narrow() {
				add(source{half: half}, p)
				continue
			}
			for _, alias := range p.aliases {
				add(source{half, alias, p.coarse() && s.split != layout.AllReaders}, part{piece: p.piece, generations: p.generations, aliases: []string{alias}})
			}
		}
	}
	return sources
}

// halves splits the slowest kind of list, of many details that each have several keys, as a search takes one thread a shard.
func (s *survey) halves(p part) []part {
	ofDetails := s.filters.projection(p.grain, s.thing).Kind == layout.DetailProjection.Kind
	if !ofDetails || !s.thing.MultiValued() || len(p.aliases) > searchesPerRound || s.cost([]part{p}, s.thing) < heavyDocuments {
		return []part{p}
	}
	first, second := p, p
	first.to = (p.from + p.to) / 2
	second.from = first.to
	return []part{second, first}
}

func (s *survey) list(ask ask) ([]candidate, *candidate, error) {
	sources := s.sources()
	s.lists = make([]*search, len(sources))
	for i, parts := range sources {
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
	seen, covered := map[string]candidate{}, map[string]int64{}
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
			key, sum := entry.key(), entry.metric("sum")
			c := seen[key]
			c.key, c.lower, c.exists = key, c.lower+sum, c.exists || sum > 0 || s.split == layout.AllReaders
			seen[key], covered[key] = c, covered[key]+cutOff
		}
	}
	candidates := slices.Collect(maps.Values(seen))
	for i, c := range candidates {
		if candidates[i].upper = c.lower; unseen != nil {
			candidates[i].upper += unseen.upper - covered[c.key]
		}
	}
	return candidates, unseen, nil
}

// scan sums every key.
func (s *survey) scan(ask ask) (candidates []candidate, err error) {
	grouping := object{"size": longestList, "sources": []object{{"key": object{"terms": object{"field": layout.Field(s.thing)}}}}}
	for len(candidates) < MaxRows {
		page := &search{
			step: "scan " + string(s.thing), selection: s.filters.selecting(s.whole, nil, s.thing),
			aggregation: object{"composite": grouping, "aggs": object{
				"sum": sum(layout.MetricField(layout.AllReaders, s.metric)), "visitors": sum(layout.VisitorCountField),
			}},
		}
		if !ask([]*search{page}) {
			return nil, errStopped
		}
		entries := page.reply.buckets()
		for _, entry := range entries {
			key, sum := entry.part("key").key(), entry.metric("sum")
			s.mostVisitors[key] = entry.metric("visitors") // adds up the documents' own
			candidates, grouping["after"] = append(candidates, candidate{key, sum, sum, true}), object{"key": key}
		}
		if len(entries) < longestList {
			return candidates, nil
		}
	}
	return nil, model.Errorf(model.Invalid, "this ranking has over %d rows: shorten the range, or filter it", MaxRows)
}
