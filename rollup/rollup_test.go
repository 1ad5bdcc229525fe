package rollup_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"byline/ingest"
	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/catalog"
	"byline/internal/eventlog"
	"byline/internal/model"
	"byline/internal/query"
)

// The events are old enough to need only one index.
var noon = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

func view(url, visitor string) string {
	return fmt.Sprintf(`{"url":%q,"visitor":%q,"ts":"2026-01-05T10:00:00Z"}`, url, visitor)
}

func wantTop(t *testing.T, s *apptest.Server, site model.Site, thing model.Thing, want map[string]int64) {
	t.Helper()
	s.Sync(site)
	ranking, err := s.Reports.Top(t.Context(), query.Question{Sites: []model.Site{site}, From: "2026-01-01", Limit: 1000}, thing)
	s.Must(err)
	got := map[string]int64{}
	for _, row := range ranking.Rows {
		got[strings.TrimPrefix(row.Key, "https://"+site.Domain)] = row.PageViews
	}
	if !maps.Equal(got, want) {
		t.Fatalf("top %s: got %v, want %v", thing, got, want)
	}
}

// bulks lies between a node and the engine. It counts the documents written, and can hold a bulk back.
type bulks struct {
	sync.Mutex
	documents int
	// keep takes the next bulk that has this text, in place of the engine.
	keep string
	kept chan *http.Request
}

func (b *bulks) option(t testing.TB, config *app.Config) {
	engine, err := url.Parse(config.Search[0])
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(engine)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/_bulk") && strings.Contains(r.URL.Path, "1day") {
			dump, _ := httputil.DumpRequest(r, true)
			_, body, _ := strings.Cut(string(dump), "\r\n\r\n")
			b.Lock()
			b.documents += strings.Count(body, "\n") / 2
			keep := b.keep != "" && strings.Contains(body, b.keep)
			if keep {
				b.keep = ""
			}
			b.Unlock()
			if keep {
				late, _ := http.NewRequest(http.MethodPost, engine.String()+r.URL.RequestURI()+"&refresh=true", strings.NewReader(body))
				late.Header = r.Header
				b.kept <- late
				<-r.Context().Done()
				return
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	config.Search = []string{server.URL}
}

func (b *bulks) written() int {
	b.Lock()
	defer b.Unlock()
	defer func() { b.documents = 0 }()
	return b.documents
}

func TestRecomputing(t *testing.T) {
	between := &bulks{kept: make(chan *http.Request, 1)}
	s := apptest.StartAt(t, noon, between.option)
	site := s.AddSite(catalog.NewSite{Domain: "news.example"})
	setAuthor := func(name string) {
		s.Must(s.Collector.Describe(t.Context(), site, "/0", model.Metas{Authors: []string{name}}, model.TrustEditor))
	}
	const pages = 400 // enough for the day to have every projection
	var lines []string
	for i := range pages {
		lines = append(lines, view(fmt.Sprint("/", i), fmt.Sprint(i)))
	}
	setAuthor("first")
	s.Send(site, lines...)
	wantTop(t, s, site, model.Author, map[string]int64{"first": 1})
	if written := between.written(); written < pages {
		t.Fatalf("saw only %d documents", written)
	}

	t.Log("a late event rewrites only the documents that it changes")
	s.Send(site, view("/0", "late"))
	wantTop(t, s, site, model.Author, map[string]int64{"first": 2})
	if written := between.written(); written > 10 {
		t.Fatalf("it rewrote %d documents", written)
	}

	t.Log("a replaced writer's bulk, which arrives last, counts for nothing")
	between.Lock()
	between.keep = "stale"
	between.Unlock()
	setAuthor("stale")
	s.Must(s.Collector.Send(t.Context(), site, eventlog.Live, model.Delivery{Hurry: true}))
	late := <-between.kept
	s.Restart()
	setAuthor("last")
	wantTop(t, s, site, model.Author, map[string]int64{"last": 2})
	response, err := http.DefaultClient.Do(late)
	s.Must(err)
	if response.Body.Close(); response.StatusCode != http.StatusOK {
		t.Fatal(response.Status)
	}
	wantTop(t, s, site, model.Author, map[string]int64{"last": 2})
}

func TestAFloodOfNewPagesIsFoldedAndKnownOnesStillCount(t *testing.T) {
	s := apptest.StartAt(t, noon, apptest.With(func(config *app.Config) { config.MaxNewPages = 2 }))
	site := s.AddSite(catalog.NewSite{Domain: "news.example"})
	s.Send(site, view("/known", "a"))
	s.Sync(site)
	s.SetTime(noon.AddDate(0, 0, 1))
	s.Send(site, view("/1", "a"), view("/2", "a"), view("/3", "a"), view("/4", "b"), view("/known", "b"), view("/1", "b"))
	wantTop(t, s, site, model.Page, map[string]int64{"/known": 2, "/1": 2, "/2": 1, ingest.OverflowPath: 2})
}
