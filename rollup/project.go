package rollup

import (
	"cmp"
	"slices"

	"byline/internal/layout"
	"byline/internal/model"
)

// A projection that would not be this many times smaller than the documents that can stand in for it is left to them.
const leastShrinkage = 3

// bucket is a stretch of time at one grain.
type bucket struct {
	grain    layout.Grain
	from, to int64
	day      model.Day
}

// tally adds up one document.
type tally struct {
	counts
	visitors []int64
}

func (t *tally) add(cells []cell) {
	for i := range cells {
		t.counts.add(cells[i].counts)
		if cells[i].visitor != noVisitor {
			t.visitors = append(t.visitors, cells[i].visitor)
		}
	}
}

// projector turns a bucket's cells into the documents of every projection.
type projector struct {
	*sheet
	bucket
	generation model.Generation
	// thin shortens a large set of visitors, in place.
	thin func(sorted []int64) ([]int64, error)
	// put takes a document, and the texts that tell it from the bucket's others.
	put func(document []byte, identity ...string) error

	document document
	reused   tally
	splits   []split
	err      error
}

// project reorders cells.
func (p *projector) project(cells []cell) error {
	if len(cells) == 0 {
		return nil
	}
	slices.SortFunc(cells, func(a, b cell) int {
		if order := p.articleOf(&a).number - p.articleOf(&b).number; order != 0 {
			return int(order)
		}
		return int(a.traits - b.traits)
	})
	details := slices.Collect(model.Stretches(cells, func(a, b *cell) bool { return a.traits == b.traits && p.articleOf(a) == p.articleOf(b) }))
	pages := slices.Collect(model.Stretches(cells, func(a, b *cell) bool { return p.articleOf(a) == p.articleOf(b) }))
	var leftToPages, leftToDetails []string
	for _, projection := range layout.Projections {
		switch {
		case projection.Essential || p.grain == layout.Slot:
		case projection.Things[0].OfArticle():
			if !p.summarise(projection, pages) {
				leftToPages = append(leftToPages, projection.Kind)
			}
		case !p.summarise(projection, details):
			leftToDetails = append(leftToDetails, projection.Kind)
		}
	}
	p.write(p.scope(nil, layout.SiteProjection.Kind), p.sum(cells), nil, layout.SiteProjection.Kind)
	p.pagesAndDetails(pages, leftToPages, leftToDetails)
	return p.err
}

func (p *projector) articleOf(c *cell) *article { return p.pages[c.page].article }

func (p *projector) scope(standsFor []string, kinds ...string) string {
	return scopeFields(p.generation, p.grain, standsFor, kinds...)
}

// pagesAndDetails writes like documents together, so that they lie together in the index.
// Most pages of a bucket had one kind of reader, and one document is then both their page and their detail.
func (p *projector) pagesAndDetails(pages [][]cell, leftToPages, leftToDetails []string) {
	pageKind, detailKind := layout.PageProjection.Kind, layout.DetailProjection.Kind
	pageScope, detailScope := p.scope(leftToPages, pageKind), p.scope(leftToDetails, detailKind)
	bothScope := p.scope(slices.Concat(leftToPages, leftToDetails), pageKind, detailKind)
	var mixed, uniform [][]cell
	for _, read := range pages {
		if read[0].traits == read[len(read)-1].traits {
			uniform = append(uniform, read)
		} else {
			mixed = append(mixed, read)
		}
	}
	for _, read := range mixed {
		article := p.articleOf(&read[0])
		p.write(pageScope+article.fields, p.sum(read), read, pageKind, article.key)
	}
	for _, read := range uniform {
		article := p.articleOf(&read[0])
		p.write(bothScope+article.fields+p.traits[read[0].traits].fields, p.sum(read), read, pageKind, article.key)
	}
	for _, read := range mixed {
		article := p.articleOf(&read[0])
		for detail := range model.Stretches(read, func(a, b *cell) bool { return a.traits == b.traits }) {
			traits := p.traits[detail[0].traits].fields
			p.write(detailScope+article.fields+traits, p.sum(detail), nil, detailKind, article.key, traits)
		}
	}
}

// summarise writes a projection that does not keep the page, from the cells of each document that could stand in for it.
// It reports whether that was worth it.
func (p *projector) summarise(projection layout.Projection, standIns [][]cell) bool {
	var (
		thing   = projection.Things[0]
		tallies = map[string]*tally{}
		known   = map[int32][]*tally{} // by article, or by traits
	)
	for _, cells := range standIns {
		article, traits := p.articleOf(&cells[0]), cells[0].traits
		source := traits
		if thing.OfArticle() {
			source = article.number
		}
		targets, ok := known[source]
		if !ok {
			for _, fields := range p.groupsOf(projection, article, &p.traits[traits]) {
				if tallies[fields] == nil {
					tallies[fields] = &tally{}
				}
				targets = append(targets, tallies[fields])
			}
			if known[source] = targets; len(tallies)*leastShrinkage > len(standIns) {
				return false
			}
		}
		for _, target := range targets {
			target.add(cells)
		}
	}
	scope := p.scope(nil, projection.Kind)
	for fields, sum := range tallies {
		p.write(scope+fields, sum, nil, projection.Kind, fields)
	}
	return true
}

// groupsOf returns the fields of each document of a projection that a visit counts in.
func (p *projector) groupsOf(projection layout.Projection, article *article, traits *traits) (groups []string) {
	var keys []string
	switch projection.Things[0] {
	case model.Author:
		keys = article.metas.Authors
	case model.Tag:
		keys = article.metas.Tags
	case model.Section:
		keys = []string{article.metas.Section}
	default:
		groups = append(groups, traits.only(projection.Things))
	}
	for _, key := range keys {
		groups = append(groups, p.label(projection.Things[0], key))
	}
	return slices.DeleteFunc(groups, func(fields string) bool { return fields == "" })
}

func (p *projector) sum(cells []cell) *tally {
	p.reused = tally{visitors: p.reused.visitors[:0]}
	p.reused.add(cells)
	return &p.reused
}

// write renders a document. A page's has the cells that it was made of, for what speeds up its rankings.
func (p *projector) write(fields string, sum *tally, pageCells []cell, identity ...string) {
	if p.err != nil {
		return
	}
	slices.Sort(sum.visitors)
	visitors := slices.Compact(sum.visitors)
	count := len(visitors)
	p.document.begin(p.from, p.day, fields)
	if count > 1 && identity[0] != layout.DetailProjection.Kind {
		p.document.number(layout.EstimateField, "", estimate(visitors))
	}
	if visitors, p.err = p.thin(visitors); p.err != nil {
		return
	}
	p.document.visitors(visitors, count)
	if p.splits = p.splits[:0]; pageCells != nil && p.grain != layout.Slot {
		p.document.heavy(sum.counts, count, p.articleOf(&pageCells[0]).foreign)
		p.split(pageCells)
	}
	p.document.metrics(sum.counts, p.splits)
	p.err = p.put(p.document.end(), identity...)
}

func (p *projector) split(cells []cell) {
	for detail := range model.Stretches(cells, func(a, b *cell) bool { return a.traits == b.traits }) {
		var sum counts
		for i := range detail {
			sum.add(detail[i].counts)
		}
		for _, thing := range layout.SplitThings {
			name := layout.Split(thing, p.traits[detail[0].traits].key(thing))
			at := slices.IndexFunc(p.splits, func(s split) bool { return s.name == name })
			if at < 0 {
				at, p.splits = len(p.splits), append(p.splits, split{name: name})
			}
			p.splits[at].add(sum)
		}
	}
	// The order of cells depends on the rest of the sheet, and an unchanged document must have unchanged bytes.
	slices.SortFunc(p.splits, func(a, b split) int { return cmp.Compare(a.name, b.name) })
}
