package e2e

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/layout"
	"byline/internal/naive"
)

func TestThinnedVisitorSetsCountAsFullOnes(t *testing.T) {
	const perDay, overlap = 40_000, 15_000
	now := time.Date(2026, 6, 10, 12, 0, 0, 0, time.UTC)
	d := newDice(1)
	var events []naive.Event
	// Two crowded days that share readers, and a quiet one that is never thinned.
	for date, readers := range [][2]int{{0, perDay}, {perDay - overlap, 2*perDay - overlap}, {2*perDay - overlap - 500, 2*perDay - overlap + 500}} {
		for reader := readers[0]; reader < readers[1]; reader++ {
			events = append(events, naive.Event{
				Time: time.Date(2026, 3, 1+date, 0, 0, d.IntN(86400), 0, time.UTC), Visitor: fmt.Sprint("reader", reader),
				URL: fmt.Sprint("https://news.example/story-", reader%10/8), Device: devices[reader%7/6],
			})
		}
	}
	questions := []naive.Question{
		{Report: "timeline", Interval: "day"},
		{Report: "timeline", Interval: "week", Filters: map[string][]string{"device": {"mobile"}}},
		{Report: "top", Thing: "page", Sort: "visitors"},
		{Report: "top", Thing: "device", Filters: map[string][]string{"page": {"https://news.example/story-0"}}},
		{Report: "details", Thing: "page", Key: "https://news.example/story-0"},
	}

	run := func(options ...apptest.Option) (answers []naive.Answer, storedIDs float64) {
		s := startServer(t, now, options...)
		site := s.addSite("news.example", "UTC", "")
		check(t, s.client().Send(t.Context(), site, events...))
		s.sync(site)
		for _, q := range questions {
			q.Sites, q.From, q.To = []*naive.Site{site}, "2026-03-01", "2026-03-03"
			answers = append(answers, s.agrees(q))
		}
		var stored struct {
			Aggregations struct{ IDs struct{ Value float64 } }
		}
		s.searchDays(layout.SiteProjection, fmt.Sprintf(`{"ids": {"value_count": {"field": %q}}}`, layout.VisitorsField), &stored)
		return answers, stored.Aggregations.IDs.Value
	}
	thinned, thinnedIDs := run()
	full, fullIDs := run(apptest.With(func(config *app.Config) { config.FullVisitorSets = true }))
	if int(fullIDs) != len(events) || thinnedIDs > 0.6*fullIDs {
		t.Errorf("of %d visitor-days, full sets hold %.0f ids and thinned ones %.0f", len(events), fullIDs, thinnedIDs)
	}
	for i := range questions {
		if !reflect.DeepEqual(thinned[i], full[i]) {
			t.Errorf("question %d:\nthinned %+v\nfull    %+v", i, thinned[i], full[i])
		}
	}
}

// A timeline reads each day's stored count, and a day's totals have the engine count. The sizes lie
// around those at which the engine changes its method.
func TestStoredVisitorCountsAreTheEngines(t *testing.T) {
	sizes := []int{1, 2, 40, 2900, 2950, 3000, 3050, 3072, 3073, 3080, 6500, 11_300, 11_700, 0, 85_000}
	s := startServer(t, time.Date(2026, 6, 10, 12, 0, 0, 0, time.UTC))
	site := s.addSite("news.example", "UTC", "")
	var events []naive.Event
	for date, size := range sizes {
		for range size {
			events = append(events, naive.Event{Time: time.Date(2026, 3, 1+date, 9, 0, 0, 0, time.UTC), Visitor: fmt.Sprint(len(events)), URL: "https://news.example/"})
		}
	}
	check(t, s.client().Send(t.Context(), site, events...))
	s.sync(site)
	q := naive.Question{Sites: []*naive.Site{site}, Report: "timeline", Interval: "day", From: "2026-03-01", To: "2026-03-15"}
	days := s.agrees(q).Rows
	for date, size := range sizes {
		q.From = fmt.Sprintf("2026-03-%02d", 1+date)
		q.To = q.From
		if counted := s.agrees(q).Totals; days[date].Figures != counted {
			t.Errorf("a day of %d visitors has %+v in a timeline, and %+v in all", size, days[date].Figures, counted)
		}
	}
	var stored struct {
		Aggregations struct{ Days struct{ Value float64 } }
	}
	s.searchDays(layout.SiteProjection, fmt.Sprintf(`{"days": {"value_count": {"field": %q}}}`, layout.EstimateField), &stored)
	if stored.Aggregations.Days.Value < 11 {
		t.Errorf("only %v days have a stored count", stored.Aggregations.Days.Value)
	}
}
