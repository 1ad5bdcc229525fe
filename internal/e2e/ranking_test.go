package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"byline/internal/layout"
	"byline/internal/model"
	"byline/internal/naive"
)

// Rankings whose winners lead in no shard, index or grain.
func TestHardRankings(t *testing.T) {
	now := time.Date(2026, 6, 10, 12, 30, 30, 0, time.UTC)
	s := startServer(t, now, shards(2))
	site := s.addSite("news.example", "UTC", "")
	page := func(name string) string { return "https://news.example/" + name }
	var events []naive.Event
	read := func(name string, views int, at time.Time) {
		for range views {
			visitor := fmt.Sprint("reader", len(events)%97)
			events = append(events,
				naive.Event{Time: at, URL: page(name), Visitor: visitor},
				naive.Event{Time: at, URL: page(name), Visitor: visitor, Action: "heartbeat", EngagedSecs: 30})
		}
	}
	expectWinner := func(name string) {
		t.Helper()
		check(t, s.client().Send(t.Context(), site, events...))
		events = nil
		s.sync(site)
		q := naive.Question{Sites: []*naive.Site{site}, Report: "top", Thing: "page", From: "2026-01-01", To: "2026-06-10", Limit: 3, MorePages: 1}
		for _, q.Sort = range slices.Backward(naive.Sorts) {
			if answer := s.agrees(q); q.Sort == "page_views" && answer.Rows[0].Key != page(name) {
				t.Fatalf("the winner is %s, not %s", answer.Rows[0].Key, name)
			}
		}
	}

	t.Log("a page that is read a little every month outdoes each month's hits")
	for month := time.January; month <= time.April; month++ {
		at := time.Date(2026, month, 9, 8, 0, 0, 0, time.UTC)
		for hit := range 80 {
			read(fmt.Sprintf("hit-%d-%d", month, hit), 5+hit%2, at)
		}
		read("evergreen", 2, at)
	}
	expectWinner("evergreen")
	if plain := plainTopPages(s, 3); len(plain) != 3 || slices.Contains(plain, page("evergreen")) {
		t.Fatalf("a plain terms aggregation should miss the winner, and gave %q", plain)
	}

	t.Log("so does one that is read once in each of today's slots")
	for slot := range 6 {
		read("trickle", 1, now.Add(-time.Duration(slot)*5*time.Minute-time.Second))
		read("trickle", 1, now.Add(-time.Hour-time.Duration(slot)*5*time.Minute))
	}
	expectWinner("trickle")

	t.Log("and a story that broke a minute ago")
	for second := range 40 {
		read("breaking", 1, now.Add(-time.Duration(1+second)*time.Second))
	}
	expectWinner("breaking")

	t.Log("also among some pages, for one kind of reader")
	among := []string{page("breaking")}
	for hit := range 40 {
		among = append(among, page(fmt.Sprint("hit-1-", hit)))
	}
	q := naive.Question{Sites: []*naive.Site{site}, Report: "top", Thing: "page", Limit: 3, From: "2026-01-01", To: now.Format(time.DateOnly)}
	q.Filters = map[string][]string{"page": among, "visitor_type": {"unknown"}}
	if rows := s.agrees(q).Rows; len(rows) == 0 || rows[0].Key != page("breaking") {
		t.Errorf("the leaders are %v", rows)
	}
}

// On each site the winners are too light to be read for a ranking of that site alone.
func TestRankingsAcrossSites(t *testing.T) {
	now := time.Date(2026, 6, 10, 12, 30, 30, 0, time.UTC)
	const syndicated, nested = "https://agency.example/wire", "https://a.b.c.group.example/shared"
	s := startServer(t, now)
	var sites []*naive.Site
	for number, domain := range []string{"group.example", "c.group.example", "b.c.group.example", "a.b.c.group.example", "one.example", "two.example"} {
		site := s.addSite(domain, "UTC", "group")
		var events []naive.Event
		read := func(url string, views int) {
			for range views {
				events = append(events, naive.Event{Time: now.Add(-day), URL: url, Visitor: fmt.Sprint(domain, len(events))})
			}
		}
		for hit := range 3 {
			read(fmt.Sprintf("https://%s/hit-%d", domain, hit), 2)
		}
		if read(syndicated, 1); number < 4 {
			read(nested, 1)
		}
		check(t, s.client().Send(t.Context(), site, events...))
		s.sync(site)
		sites = append(sites, site)
	}
	q := naive.Question{Customer: "group", Sites: sites, Report: "top", Thing: "page", From: "2026-06-09", To: "2026-06-09", Limit: 2}
	if rows := s.agrees(q).Rows; rows[0].Key != syndicated || rows[1].Key != nested {
		t.Errorf("the leaders are %v", rows)
	}
	// With no site within another's domain, only the syndicated page is on several.
	q.Sites, q.Limit = []*naive.Site{sites[0], sites[4], sites[5]}, 1
	q.Filters = map[string][]string{"site": {"group.example", "one.example", "two.example"}}
	if rows := s.agrees(q).Rows; rows[0].Key != syndicated {
		t.Errorf("the leader is %v", rows)
	}
}

// plainTopPages asks the engine for the most viewed pages in the obvious way.
func plainTopPages(s *server, size int) (keys []string) {
	var answer struct {
		Aggregations struct {
			Pages struct{ Buckets []struct{ Key string } }
		}
	}
	s.searchDays(layout.PageProjection, fmt.Sprintf(
		`{"pages": {"terms": {"field": %q, "size": %d, "order": {"views": "desc"}}, "aggs": {"views": {"sum": {"field": %q}}}}}`,
		layout.Field(model.Page), size, layout.MetricField(layout.AllReaders, model.PageViews)), &answer)
	for _, bucket := range answer.Aggregations.Pages.Buckets {
		keys = append(keys, bucket.Key)
	}
	return keys
}
