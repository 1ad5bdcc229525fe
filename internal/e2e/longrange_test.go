package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/layout"
	"byline/internal/naive"
	"byline/internal/testenv"
	"byline/internal/testenv/faults"
)

// Long tails over many months, where no list is whole. Each month has one crowded day, so that the
// planner takes the sites for large ones.
func TestRankingsOverManyMonths(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		s := startServer(t, time.Date(2026, 9, 10, 12, 0, 0, 0, time.UTC), shards(1+int(d.Uint64()%2)))
		sites := []*naive.Site{s.addSite("one.example", "UTC", "group"), s.addSite("two.example", "Asia/Kolkata", "group")}
		for _, site := range sites {
			check(t, s.client().Send(t.Context(), site, longTails(d, site.Domain)...))
			s.sync(site)
		}
		var steps strings.Builder
		for _, scope := range []naive.Question{{Sites: sites[:1]}, {Sites: sites, Customer: "group"}} {
			for _, filters := range []map[string][]string{nil, {"device": {"mobile"}}, {"section": {"desk 0"}}, {"country": {"NO"}}} {
				for _, thing := range []string{"page", "tag", "author"} {
					q := scope
					q.Report, q.Thing, q.Filters, q.From, q.To = "top", thing, filters, "2026-01-01", "2026-06-30"
					q.Sort, q.Limit, q.MorePages = favour(d, naive.Sorts...), pick(d, 1, 5, 20), 1
					for range 2 { // the second follows the first's hint
						steps.Write(must(s.client().Do(t.Context(), http.MethodGet, q.Path()+"&explain=true", nil))(t))
						s.agrees(q)
					}
				}
			}
		}
		for _, step := range []string{`"sum page"`, `"sum tag"`} {
			if !strings.Contains(steps.String(), step) {
				t.Errorf("no ranking took the step %s", step)
			}
		}
		q := naive.Question{Sites: sites, Customer: "group", Report: "top", Thing: "page", From: "2026-01-01", To: "2026-06-30", Limit: 2, CSV: true}
		if rows := s.agrees(q).Rows; !strings.HasSuffix(rows[0].Key, "/syndicated") || !strings.HasSuffix(rows[1].Key, "/evergreen") {
			t.Errorf("the leaders are %v", rows)
		}
	})
}

// The engine lists a month's older pages while the leader is still new, and its new ones once it no longer is.
func TestADateThatMovesDuringARanking(t *testing.T) {
	var correction atomic.Pointer[func()]
	proxy := must(faults.Proxy(testenv.Search(t)[0], func(engine http.Handler, w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		forward := func(w http.ResponseWriter) {
			r.Body = io.NopCloser(bytes.NewReader(body))
			engine.ServeHTTP(w, r)
		}
		if !strings.HasSuffix(r.URL.Path, "_msearch") || !bytes.Contains(body, []byte(layout.PubDateField)) || correction.Load() == nil {
			forward(w)
			return
		}
		search := func() (reply map[string]any) {
			recorder := httptest.NewRecorder()
			forward(recorder)
			_ = json.Unmarshal(recorder.Body.Bytes(), &reply)
			return reply
		}
		before := search()["responses"].([]any)
		(*correction.Swap(nil))()
		mixed := search()
		for i, line := range bytes.Split(body, []byte("\n")) {
			if bytes.Contains(line, []byte("must_not")) {
				mixed["responses"].([]any)[i/2] = before[i/2]
			}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(mixed)
	}))(t)
	proxy.Start()
	t.Cleanup(proxy.Close)
	s := startServer(t, time.Date(2026, 9, 10, 12, 0, 0, 0, time.UTC), apptest.With(func(config *app.Config) { config.Search = []string{proxy.URL} }))
	site, leader, at := s.addSite("one.example", "UTC", ""), "https://one.example/leader", time.Date(2026, 3, 20, 9, 0, 0, 0, time.UTC)
	events := longTails(newDice(1), site.Domain)
	for i := range 2000 {
		events = append(events, naive.Event{Time: at.Add(time.Duration(i) * time.Second), URL: leader, Metas: &naive.Metas{PubDate: at}})
	}
	check(t, s.client().Send(t.Context(), site, events...))
	s.sync(site)

	correction.Store(new(func() {
		if err := cmp.Or(s.client().Edit(t.Context(), site, leader, naive.Metas{PubDate: at.AddDate(-1, 0, 0)}), s.client().Sync(t.Context(), site)); err != nil {
			t.Error(err)
		}
	}))
	got := must(s.client().Ask(t.Context(), naive.Question{Sites: []*naive.Site{site}, Report: "top", Thing: "page", From: "2026-01-01", To: "2026-06-30", Limit: 3}))(t)
	if correction.Load() != nil || got.Rows[0].Key != leader {
		t.Errorf("the date moved: %v; the leaders are %v", correction.Load() == nil, got.Rows)
	}
}

func longTails(d dice, domain string) (events []naive.Event) {
	read := func(url string, views int, at, published time.Time) {
		labels := newDice(uint64(crc32.ChecksumIEEE([]byte(url))))
		metas := &naive.Metas{
			PubDate: published, Section: fmt.Sprint("desk ", labels.skewed(3)), Authors: []string{fmt.Sprint("writer ", labels.skewed(90))},
			Tags: []string{fmt.Sprint("topic ", labels.skewed(900)), fmt.Sprint("place ", labels.IntN(40))},
		}
		for range views {
			events = append(events, naive.Event{
				Time: at.Add(time.Duration(len(events)) * time.Millisecond), URL: url, Visitor: fmt.Sprint(d.IntN(2000)), Metas: metas,
				Device: favour(d, "mobile", "desktop"), Country: favour(d, "US", "GB", "DE", "NO"), Action: "pageview",
			})
			if metas = nil; d.chance(0.1) {
				events = append(events, events[len(events)-1])
				events[len(events)-1].Action, events[len(events)-1].EngagedSecs = "heartbeat", int64(1+d.IntN(200))
			}
		}
	}
	own, first := "https://"+domain, time.Date(2026, 1, 1, 9, 0, 0, 0, time.UTC)
	for month := range 6 {
		at := first.AddDate(0, month, 14)
		for rank := range 500 {
			read(fmt.Sprintf("%s/%d-%d", own, month, rank), 2+d.IntN(4)+(400+d.IntN(200))/(1+rank), at, at)
			read(fmt.Sprintf("%s/older-%d", own, rank), 1+d.skewed(3)+60/(5+rank), at, first.AddDate(-pick(d, 1, 2), 0, 0))
		}
	}
	// These lead only with the days on which they are too light to be listed. The sites give one of them different dates.
	dated := first.AddDate(0, int(domain[0]%4), 14)
	read(own+"/evergreen", 500, first.AddDate(0, 1, 14), first.AddDate(0, 1, 0))
	read("https://agency.example/syndicated", 200, dated, dated)
	for date := range 150 {
		read(own+"/evergreen", 1, first.AddDate(0, 0, date), first.AddDate(0, 1, 0))
		read("https://agency.example/syndicated", 1, first.AddDate(0, 0, date), dated)
	}
	return events
}
