package crawler_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/catalog"
	"byline/internal/model"
	"byline/internal/pages"
	"byline/internal/query"
	"byline/internal/safehttp"
)

const pace = 20 * time.Millisecond

// origin is a publisher's server. Every site here is 127.0.0.1, so nothing else can be dialled.
type origin struct {
	*httptest.Server
	lock     sync.Mutex
	handlers map[string]http.HandlerFunc
	asked    []string
}

func newOrigin(t *testing.T) *origin {
	o := &origin{handlers: map[string]http.HandlerFunc{}}
	o.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.lock.Lock()
		o.asked = append(o.asked, r.URL.RequestURI())
		handler := o.handlers[r.URL.Path]
		o.lock.Unlock()
		if handler == nil || !strings.Contains(r.UserAgent(), "BylineBot") {
			handler = http.NotFound
		}
		handler(w, r)
	}))
	t.Cleanup(o.Close)
	return o
}

func (o *origin) handle(path string, handler http.HandlerFunc) {
	o.lock.Lock()
	defer o.lock.Unlock()
	o.handlers[path] = handler
}

func (o *origin) serve(path, html string) {
	o.handle(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, html)
	})
}

func (o *origin) redirect(path, to string) {
	o.handle(path, http.RedirectHandler(to, http.StatusMovedPermanently).ServeHTTP)
}

// requests returns what was asked for since the last call.
func (o *origin) requests() string {
	o.lock.Lock()
	defer o.lock.Unlock()
	asked := strings.Join(o.asked, " ")
	o.asked = nil
	return asked
}

// logbook holds what the server has logged.
type logbook struct {
	sync.Mutex
	text strings.Builder
}

func (l *logbook) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(line)
}

func (l *logbook) has(text string) bool {
	l.Lock()
	defer l.Unlock()
	return strings.Contains(l.text.String(), text)
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never: " + what)
		}
	}
}

func TestCrawler(t *testing.T) {
	// Early in an hour, so that the whole test needs few indices.
	start := time.Now().UTC().Truncate(time.Hour).Add(time.Minute)
	logged := &logbook{}
	server := apptest.StartAt(t, start, apptest.With(func(config *app.Config) {
		config.Crawl, config.Crawler.CrawlPace, config.Logger = true, pace, slog.New(slog.NewTextHandler(logged, nil))
	}))
	site := server.AddSite(catalog.NewSite{Domain: "127.0.0.1"})
	post := func(title, more string) string {
		return fmt.Sprintf(`<title>%s | Example</title>%s<body><script type="application/ld+json">
			{"@type": "NewsArticle", "headline": %[1]q, "author": {"name": "Ada"}, "datePublished": %[3]q}</script>`, title, more, start.Format(time.RFC3339))
	}
	lookup := func(path string) pages.Page {
		found, err := pages.Lookup(t.Context(), server.Store, site.ID, []string{"https://127.0.0.1" + path})
		server.Must(err)
		return found[0]
	}
	// read sends views, and returns once the crawler is done with them: it takes the most read first,
	// so the last is a page on another server that has one view fewer.
	last, rounds := newOrigin(t), 0
	read := func(o *origin, paths ...string) {
		t.Helper()
		rounds++
		marker := fmt.Sprint("/last", rounds)
		last.serve(marker, "<title>Last</title>")
		lines := []string{fmt.Sprintf(`{"url": %q}`, last.URL+marker)}
		for _, path := range slices.Repeat(paths, 2) {
			lines = append(lines, fmt.Sprintf(`{"url": %q}`, o.URL+path))
		}
		server.Send(site, lines...)
		await(t, "the crawler finished", func() bool { return lookup(marker).Metas.Title == "Last" })
	}
	expect := func(what, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s: got %q, want %q", what, got, want)
		}
	}

	o := newOrigin(t)
	o.serve("/robots.txt", "Disallow: /stray\nUser-agent: *\nDisallow: /\n\nUser-agent: BylineBot\nDisallow: /private\n")
	o.serve("/a", post("First", ""))

	// A private address is refused until the operator allows it.
	server.Send(site, fmt.Sprintf(`{"url": %q}`, o.URL+"/a"))
	await(t, "the refusal was logged", func() bool { return logged.has("--allow-private") })
	expect("requests to a private address", o.requests(), "")
	server.Restart(apptest.With(func(config *app.Config) {
		config.Outbound.AllowPrivate = safehttp.Networks{netip.MustParsePrefix("127.0.0.1/32")}
	}))

	// It fills in, without tracking parameters, and where robots.txt allows.
	read(o, "/a?utm_source=mail", "/private")
	expect("the first requests", o.requests(), "/robots.txt /a")
	server.Sync(site)
	var authors query.Ranking
	server.Call(http.MethodGet, "/api/v1/sites/127.0.0.1/top/author?from=1h", nil, &authors)
	if len(authors.Rows) != 1 || authors.Rows[0].Key != "Ada" || authors.Rows[0].PageViews != 3 {
		t.Errorf("the authors are %+v", authors.Rows)
	}

	// It refreshes when the page is due, and a restart makes none due.
	o.serve("/a", post("Edited", ""))
	server.Restart()
	read(o, "/a")
	expect("requests before it is due", o.requests(), "")
	server.SetTime(start.Add(61 * time.Second))
	read(o, "/a")
	expect("the refreshed title", lookup("/a").Metas.Title, "Edited")

	// Copies and old slugs become aliases, and sign-in pages and empty shells describe nothing.
	elsewhere := newOrigin(t)
	elsewhere.serve("/a", post("Foreign", ""))
	o.serve("/a/amp", post("Shorter", `<link rel="canonical" href="/a">`))
	o.redirect("/old", "/a")
	o.redirect("/paid", "/login")
	o.serve("/login", "<title>Sign in</title>")
	o.redirect("/away", strings.Replace(elsewhere.URL, "127.0.0.1", "localhost", 1)+"/a")
	o.redirect("/sneak", "/private")
	o.redirect("/loop", "/loop")
	o.handle("/walled", http.RedirectHandler("/subscribe", http.StatusFound).ServeHTTP)
	o.serve("/subscribe", post("Subscribe", ""))
	o.serve("/scripted", `<meta property="og:type" content="article"><title>Bare</title>`)
	server.Must(server.Collector.Describe(t.Context(), site, "/scripted", model.Metas{Title: "Whole", PageType: "post", Section: "News"}, model.TrustTracker))
	o.serve("/app", "<title>Loading</title>")
	o.serve("/edited", post("Crawled", ""))
	o.handle("/endless", func(w http.ResponseWriter, _ *http.Request) {
		for _, err := io.WriteString(w, post("Endless", "")); err == nil; {
			_, err = io.WriteString(w, strings.Repeat("<p>more", 1000))
		}
	})
	server.Must(server.Collector.Describe(t.Context(), site, "/app", model.Metas{Title: "Rendered", PageType: "post"}, model.TrustTracker))
	server.Must(server.Collector.Describe(t.Context(), site, "/edited", model.Metas{Title: "By hand"}, model.TrustEditor))
	read(o, "/a/amp")
	read(o, "/old", "/paid", "/away", "/sneak", "/loop", "/app", "/edited", "/endless", "/missing", "/walled", "/scripted")
	for path, want := range map[string]string{
		"/a": "Edited", "/paid": "", "/away": "", "/app": "Rendered", "/edited": "By hand", "/endless": "Endless", "/missing": "", "/subscribe": "", "/scripted": "Bare",
	} {
		expect("the title of "+path, lookup(path).Metas.Title, want)
	}
	expect("the section that a script adds", lookup("/scripted").Metas.Section, "News")
	expect("the aliases", lookup("/a/amp").AliasOf+" "+lookup("/old").AliasOf, "https://127.0.0.1/a https://127.0.0.1/a")
	expect("requests to another domain", elsewhere.requests(), "")
	if asked := o.requests(); strings.Contains(asked, "/private") || strings.Contains(asked, "/edited") || strings.Count(asked, "/loop") != 6 {
		t.Errorf("it asked for %s", asked)
	}

	// A slug that is used again is an alias no longer.
	o.serve("/old", post("Reused", ""))
	server.SetTime(start.Add(3 * time.Minute))
	read(o, "/old")
	expect("the reused slug", lookup("/old").AliasOf+lookup("/old").Metas.Title+lookup("/a/amp").AliasOf, "Reusedhttps://127.0.0.1/a")

	// A copy stays one while its original fails.
	o.handle("/a", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	read(o, "/a/amp")
	expect("the copy of a failing original", lookup("/a/amp").AliasOf, "https://127.0.0.1/a")

	// A server in trouble is left alone.
	broken, busy := newOrigin(t), newOrigin(t)
	broken.handle("/robots.txt", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	read(broken, "/b1", "/b2")
	expect("requests with robots.txt failing", broken.requests(), "/robots.txt")
	busy.handle("/c1", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) })
	read(busy, "/c1", "/c1", "/c2")
	expect("requests after a 429", busy.requests(), "/robots.txt /c1")

	// It keeps to Crawl-delay. A slow machine can only make this take longer.
	slow := newOrigin(t)
	slow.serve("/robots.txt", "User-agent: *\nCrawl-delay: 0.2\n")
	began := time.Now()
	read(slow, "/d1", "/d2", "/d3", "/d4")
	if took := time.Since(began); took < 3*200*time.Millisecond || strings.Count(slow.requests(), "/d") != 4 {
		t.Errorf("four pages took %v", took)
	}
}
