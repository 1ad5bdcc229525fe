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
