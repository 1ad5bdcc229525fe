package main

import (
	"strconv"
	"testing"
	"time"

	"byline/internal/model"
	"byline/internal/naive"
	"byline/internal/workload"
)

// The benchmark's verdicts rest on its counts, and on its check being able to fail.
func TestExactCountsAndTheirCheck(t *testing.T) {
	b := &bench{Scale: 1, dir: t.TempDir(), datasets: map[string]*dataset{}}
	d, err := b.dataset(t.Context(), "small")
	if err != nil {
		t.Fatal(err)
	}
	exact, err := d.counter()
	if err != nil {
		t.Fatal(err)
	}
	q := d.top("tag", "page_views").where("country", "US", "GB").days(7)

	small, _ := workload.Named("small", 1)
	site := small.Sites[0]
	figures, visitors := map[string]naive.Figures{}, map[string]bool{}
	for e := range site.Events(d.End.Add(-10*24*time.Hour), d.End) {
		if model.Date(e.Time.In(site.Zone)) < q.first || e.Country != "US" && e.Country != "GB" {
			continue
		}
		for _, key := range append([]string{"totals"}, e.Article.Metas.Tags...) {
			f := figures[key]
			if f.EngagedSecs += e.EngagedSecs; e.Action == model.Pageview {
				f.PageViews++
			} else if e.Action == model.Conversion {
				f.Conversions++
			}
			if !visitors[key+e.Visitor] {
				f.Visitors++
			}
			figures[key], visitors[key+e.Visitor] = f, true
		}
	}
	right := func() (a answer) {
		var rows []naive.Row
		for key, f := range figures {
			if key != "totals" {
				rows = append(rows, naive.Row{Key: key, Figures: f})
			}
		}
		return answer{figures["totals"], map[string][]naive.Row{"tag": q.ranked("tag", rows)}}
	}
	if err := exact.check(q, right(), 3000); err != nil {
		t.Fatal(err)
	}
	for i, spoil := range []func(*answer, []naive.Row){
		func(a *answer, _ []naive.Row) { a.totals.EngagedSecs-- },
		func(a *answer, rows []naive.Row) { a.groups["tag"] = rows[1:] },
		func(a *answer, _ []naive.Row) { clear(a.groups) },
		func(_ *answer, rows []naive.Row) { rows[3].Conversions++ },
		func(_ *answer, rows []naive.Row) { rows[3].Visitors += 2 },
		func(_ *answer, rows []naive.Row) { rows[1] = rows[0] },
		func(_ *answer, rows []naive.Row) { rows[0], rows[len(rows)-1] = rows[len(rows)-1], rows[0] },
	} {
		a := right()
		if spoil(&a, a.groups["tag"]); exact.check(q, a, 3000) == nil {
			t.Error("the check passed wrong answer " + strconv.Itoa(i))
		}
	}
}
