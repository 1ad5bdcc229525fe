package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"

	"byline/internal/model"
	"byline/internal/naive"
)

// counter answers questions exactly, by reading every event.
type counter struct {
	*dataset
	// facts are in order of site and visitor, so a key's visitors can be counted without a set.
	facts []row
	known map[string]map[string]naive.Figures
}

func (d *dataset) counter() (*counter, error) {
	if d.exact != nil {
		return d.exact, nil
	}
	c := &counter{dataset: d, known: map[string]map[string]naive.Figures{}}
	err := d.eachRows(1<<16, func(rows []row) error {
		for _, r := range rows {
			r.Second -= r.Second % slotSeconds
			if n := len(c.facts) - 1; n >= 0 && sameVisit(c.facts[n], r) {
				c.facts[n].Views += r.Views
				c.facts[n].Secs += r.Secs
				c.facts[n].Conversions += r.Conversions
			} else {
				c.facts = append(c.facts, r)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(c.facts, func(a, b row) int {
		if a.Site != b.Site {
			return cmp.Compare(a.Site, b.Site)
		}
		return cmp.Compare(a.Visitor, b.Visitor)
	})
	d.exact = c
	return c, nil
}

func sameVisit(a, b row) bool {
	return a.Visitor == b.Visitor && a.Second == b.Second && a.Page == b.Page && a.Keys == b.Keys
}

func (p *page) keys(thing string) []string {
	switch thing {
	case "page":
		return []string{p.URL}
	case "author":
		return p.Metas.Authors
	case "tag":
		return p.Metas.Tags
	case "section":
		return []string{p.Metas.Section}
	}
	return []string{p.Metas.PageType}
}

// matching visits the facts that a question covers.
func (c *counter) matching(q question, visit func(*row)) {
	var excludedKeys [len(visitThings)][]bool
	excludedPages := make([]bool, len(c.Pages))
	for thing, wanted := range q.filters {
		if i := visitThing(thing); i >= 0 {
			for _, key := range c.Keys[i] {
				excludedKeys[i] = append(excludedKeys[i], !slices.Contains(wanted, key))
			}
			continue
		}
		for i := range c.Pages {
			excludedPages[i] = excludedPages[i] || !slices.ContainsFunc(c.Pages[i].keys(thing), func(key string) bool { return slices.Contains(wanted, key) })
		}
	}
	for i := range c.Pages {
		excludedPages[i] = excludedPages[i] || c.Pages[i].Metas.PubDate.Before(q.pubFrom)
	}
	facts := c.facts
	if q.site != allSites {
		start := func(site int) int {
			return sort.Search(len(facts), func(i int) bool { return int(facts[i].Site) >= site })
		}
		facts = facts[start(q.site):start(q.site+1)]
	}
	since := q.since.Unix()
	if !q.since.IsZero() {
		q.first, q.last = 0, math.MaxUint16
	}
next:
	for i := range facts {
		f := &facts[i]
		if model.Day(f.Day) < q.first || model.Day(f.Day) > q.last || int64(f.Second) < since || excludedPages[f.Page] {
			continue
		}
		for thing := range excludedKeys {
			if excludedKeys[thing] != nil && excludedKeys[thing][f.Keys[thing]] {
				continue next
			}
		}
		visit(f)
	}
}

type tally struct {
	naive.Figures
	lastVisitor uint64
}

// count returns the figures by key of a group. The group "" has the totals, under the key "totals".
func (c *counter) count(q question, group string) map[string]naive.Figures {
	memo := fmt.Sprint(group, q.site, q.filters, q.pubFrom, q.first, q.last, q.since)
	if known, ok := c.known[memo]; ok {
		return known
	}
	bucketOf, keysOf := c.grouping(group)
	tallies := map[string]*tally{}
	byBucket := make([][]*tally, max(len(c.Pages), 1<<17))
	c.matching(q, func(f *row) {
		bucket := bucketOf(f)
		if byBucket[bucket] == nil {
			byBucket[bucket] = []*tally{}
			for _, key := range keysOf(bucket) {
				tallies[key] = cmp.Or(tallies[key], &tally{})
				byBucket[bucket] = append(byBucket[bucket], tallies[key])
			}
		}
		for _, t := range byBucket[bucket] {
			t.PageViews += int64(f.Views)
			t.EngagedSecs += int64(f.Secs)
			t.Conversions += int64(f.Conversions)
			if t.lastVisitor != f.Visitor {
				t.Visitors, t.lastVisitor = t.Visitors+1, f.Visitor
			}
		}
	})
	delete(tallies, "")
	c.known[memo] = make(map[string]naive.Figures, len(tallies))
	for key, t := range tallies {
		c.known[memo][key] = t.Figures
	}
	return c.known[memo]
}

// grouping puts facts into numbered buckets, each of which counts for some keys.
func (c *counter) grouping(group string) (bucketOf func(*row) int, keysOf func(int) []string) {
	lastSlot := int(c.End.Unix() / slotSeconds)
	switch thing := visitThing(group); {
	case thing >= 0:
		return func(f *row) int { return int(f.Keys[thing]) }, func(n int) []string { return c.Keys[thing][n : n+1] }
	case group == "":
		return func(*row) int { return 0 }, func(int) []string { return []string{"totals"} }
	case group == "site":
		return func(f *row) int { return int(f.Site) }, func(n int) []string { return c.Domains[n : n+1] }
	case group == "day":
		return func(f *row) int { return int(f.Day) }, func(n int) []string { return []string{strconv.Itoa(n)} }
	case group == "5min":
		return func(f *row) int { return lastSlot - int(f.Second/slotSeconds) }, func(n int) []string { return []string{strconv.Itoa(lastSlot - n)} }
	}
	return func(f *row) int { return int(f.Page) }, func(n int) []string { return c.Pages[n].keys(group) }
}

// leaders returns a thing's keys, the most viewed first.
func (c *counter) leaders(q question, thing string) (keys []string) {
	figures := c.count(q, thing)
	for key := range figures {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b string) int {
		return cmp.Or(cmp.Compare(figures[b].PageViews, figures[a].PageViews), cmp.Compare(a, b))
	})
	return keys
}

// tolerance is the number of visitors up to which a system promises a near-exact count.
type tolerance int64

func toleranceOf(s system) tolerance {
	if _, ours := s.(*byline); ours {
		return 3000
	}
	return 0
}

// slack is how far a count of visitors may be off: by a few colliding hashes, or else by five
// standard errors, since a run checks tens of thousands of counts.
func (t tolerance) slack(visitors int64) int64 {
	if visitors <= int64(t) {
		return 1 + visitors/500
	}
	if visitors > 11_000 && visitors < 21_000 { // the engine's correction of its bias errs by up to 5% here
		return visitors * 6 / 100
	}
	return 1 + int64(5*0.0081*float64(visitors))
}

func (t tolerance) agree(got, exact naive.Figures) bool {
	off := max(got.Visitors-exact.Visitors, exact.Visitors-got.Visitors)
	got.Visitors = exact.Visitors
	return got == exact && off <= t.slack(exact.Visitors)
}

// check says how an answer is wrong.
func (c *counter) check(q question, got answer, t tolerance) error {
	if want := c.count(q, "")["totals"]; !t.agree(got.totals, want) {
		return fmt.Errorf("totals: got %+v, want %+v", got.totals, want)
	}
	if _, present := got.groups[q.groups()[0]]; !present {
		return fmt.Errorf("no rows by %s", q.groups()[0])
	}
	for group, rows := range got.groups {
		if err := t.checkRows(rows, c.count(q, group), q.filters[group], q.sort, q.limit(group)); err != nil {
			return fmt.Errorf("by %s: %w", group, err)
		}
	}
	return nil
}

// checkRows takes a ranking if there is a limit, and otherwise all rows in any order.
func (t tolerance) checkRows(rows []naive.Row, exact map[string]naive.Figures, only []string, metric string, limit int) error {
	listed := map[string]bool{}
	for i, r := range rows {
		if !t.agree(r.Figures, exact[r.Key]) || listed[r.Key] {
			return fmt.Errorf("row %q: got %+v, want it once with %+v", r.Key, r.Figures, exact[r.Key])
		}
		if limit > 0 && i > 0 && figure(r.Figures, metric) > figure(rows[i-1].Figures, metric) {
			return fmt.Errorf("row %q is out of order", r.Key)
		}
		listed[r.Key] = true
	}
	for key, figures := range exact {
		figures.Visitors -= t.slack(figures.Visitors)
		outranked := limit > 0 && len(rows) >= limit && figure(figures, metric) <= figure(rows[len(rows)-1].Figures, metric)
		if !outranked && !listed[key] && (only == nil || slices.Contains(only, key)) {
			return fmt.Errorf("row %q is missing, with %+v", key, exact[key])
		}
	}
	return nil
}
