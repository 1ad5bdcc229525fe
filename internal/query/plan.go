package query

import (
	"maps"
	"slices"

	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/model"
)

type object = engine.Object

// allGrains lists the grains, coarsest first. A timeline uses those that are no coarser than its interval.
var allGrains = []layout.Grain{layout.Day, layout.Hour, layout.Slot, layout.Raw}

// piece is a part of a range that one grain serves.
type piece struct {
	grain layout.Grain
	span
	published span
}

// coarse reports whether the piece's grain serves every projection, and has page documents with splits.
func (p piece) coarse() bool { return p.grain == layout.Day || p.grain == layout.Hour }

// tile covers a range with the coarsest sealed buckets that fit in it.
func (f *siteFrame) tile(s span, grains []layout.Grain) []piece {
	if s.from >= s.to {
		return nil
	}
	inner, sealed := s, f.progress.Sealed
	switch grains[0] {
	case layout.Day:
		inner = span{f.calendar.Start(f.calendar.DayOf(s.from-1) + 1), f.calendar.Start(f.calendar.DayOf(min(s.to, sealed.Day)))}
	case layout.Hour:
		inner = span{max(s.from, sealed.Day), f.calendar.HourStart(min(s.to, sealed.Hour))}
		if start := f.calendar.HourStart(inner.from); start < inner.from {
			inner.from = f.calendar.HourStart(start + model.HourMillis)
		}
	case layout.Slot:
		inner = span{model.Ceil(s.from, model.SlotMillis), model.Floor(min(s.to, sealed.Slot), model.SlotMillis)}
	}
	if inner.from >= inner.to {
		return f.tile(s, grains[1:])
	}
	return slices.Concat(f.tile(span{s.from, inner.from}, grains[1:]), []piece{{grains[0], inner, f.published}}, f.tile(span{inner.to, s.to}, grains[1:]))
}

// part is a piece that some generations share, and the indices that hold it.
type part struct {
	piece
	generations, aliases []string
	events               float64 // an estimate
}

// parts covers what the sites' ranges have within a span. Pieces with no index have no events.
func (a *asking) parts(within func(*siteFrame) span, grains []layout.Grain) (parts []part) {
	for _, f := range a.frames {
		limit := within(f)
		for _, piece := range f.tile(span{max(f.from, limit.from), min(f.to, limit.to)}, grains) {
			var aliases []string
			first := layout.PeriodOf(piece.grain, piece.from, f.calendar.DayOf(piece.from))
			last := layout.PeriodOf(piece.grain, piece.to-1, f.calendar.DayOf(piece.to-1))
			for period, token := range f.progress.Indices {
				if first <= period && period <= last { // periods of a grain sort by time
					aliases = append(aliases, layout.IndexOf(f.progress.Generation, period).Alias(a.Indices.Prefix, token))
				}
			}
			if aliases == nil {
				continue
			}
			at := slices.IndexFunc(parts, func(p part) bool { return p.piece == piece })
			if at < 0 {
				at, parts = len(parts), append(parts, part{piece: piece})
			}
			parts[at].generations = append(parts[at].generations, f.Serving)
			parts[at].aliases = sortedSet(append(parts[at].aliases, aliases...))
			parts[at].events += f.head.EventsWithin(piece.from, min(piece.to, a.now))
		}
	}
	return parts
}

func sortedSet(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// projection returns the smallest one at a grain that can apply the filters, and give rows of some things.
func (f filters) projection(grain layout.Grain, rows ...model.Thing) layout.Projection {
	needed := slices.AppendSeq(slices.Clone(rows), maps.Keys(f.keys))
	if f.byPubDate || f.pageTypes != nil {
		needed = append(needed, model.Page)
	}
	for _, projection := range layout.Projections {
		unfit := func(thing model.Thing) bool {
			return !projection.Has(thing) || projection.Repeats(thing) && !slices.Contains(rows, thing) && len(f.keys[thing]) != 1
		}
		if grain != layout.Raw && (projection.Essential || grain != layout.Slot) && !slices.ContainsFunc(needed, unfit) {
			return projection
		}
	}
	return layout.DetailProjection
}

// with returns the filters with one thing's keys replaced, or with none removed.
func (f filters) with(thing model.Thing, keys []string) filters {
	f.keys = maps.Clone(f.keys)
	if f.keys[thing] = keys; keys == nil {
		delete(f.keys, thing)
	}
	return f
}

func (f filters) conditions() (conditions []object) {
	for _, thing := range slices.Sorted(maps.Keys(f.keys)) {
		conditions = append(conditions, terms(layout.Field(thing), f.keys[thing]))
	}
	if f.pageTypes != nil {
		conditions = append(conditions, terms(layout.PageTypeField, f.pageTypes))
	}
	return conditions
}

func terms(field string, values []string) object {
	if len(values) == 1 {
		return object{"term": object{field: values[0]}}
	}
	return object{"terms": object{field: values}}
}

func during(field string, s span) object {
	return object{"range": object{field: object{"gte": s.from, "lt": s.to}}}
}

func atLeast(field string, least int64) object {
	return object{"range": object{field: object{"gte": least}}}
}

func noneOf(conditions ...object) object { return object{"bool": object{"must_not": conditions}} }

func allOf(conditions ...object) object { return object{"bool": object{"filter": conditions}} }

func anyOf(conditions ...object) object {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return object{"bool": object{"should": conditions}}
}

// selection is a set of documents in which each event that passes the filters counts once, for each row.
type selection struct {
	indices []string
	query   object
	kinds   []string
}

// selecting picks the documents of some parts. Also may give a part one more condition.
func (f filters) selecting(parts []part, also func(piece) object, rows ...model.Thing) (s selection) {
	var pieces []object
	for _, p := range parts {
		projection := f.projection(p.grain, rows...)
		var scopes []string
		for _, generation := range p.generations {
			scopes = append(scopes, layout.Scope(generation, p.grain, projection.Kind))
		}
		conditions := []object{terms(layout.ScopeField, scopes), during(layout.TimeField, p.span)}
		if f.byPubDate {
			conditions = append(conditions, during(layout.PubDateField, p.published))
		}
		if also != nil && also(p.piece) != nil {
			conditions = append(conditions, also(p.piece))
		}
		pieces = append(pieces, allOf(conditions...))
		s.indices, s.kinds = append(s.indices, p.aliases...), append(s.kinds, string(p.grain)+"/"+projection.Kind)
	}
	return selection{sortedSet(s.indices), allOf(append(f.conditions(), anyOf(pieces...))...), sortedSet(s.kinds)}
}
