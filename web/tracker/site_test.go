package tracker_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"byline/internal/apptest"
	"byline/internal/browsertest"
	"byline/internal/catalog"
	"byline/internal/model"
	"byline/internal/query"
)

// stopwatch replaces the page's clock, so that seconds are exact and nobody waits for them.
const stopwatch = `<script>
let clock = 0;
performance.now = () => clock;
const idle = (secs) => { clock += secs * 1000 };
const read = (secs) => { for (; secs; secs--) { document.dispatchEvent(new Event("pointermove")); idle(1) } };
const byline_ = (...call) => (window.byline ??= Object.assign((...args) => byline.q.push(args), { q: [] }))(...call);
</script>`

// patience is generous, for a loaded machine. A passing test does not wait for it.
const patience = 2 * time.Minute

// publication is a site on loopback with a browser profile of its own.
type publication struct {
	*testing.T
	*browsertest.Tab
	server *apptest.Server
	site   model.Site
	pages  *http.ServeMux
	url    string
}

// publish adds a site named after the test.
func publish(t *testing.T, server *apptest.Server, browser *browsertest.Tab) *publication {
	domain := strings.ToLower(t.Name()[strings.LastIndexByte(t.Name(), '/')+1:]) + ".example"
	p := &publication{T: t, server: server, site: server.AddSite(catalog.NewSite{Domain: domain}), pages: http.NewServeMux()}
	origin := httptest.NewServer(p.pages)
	t.Cleanup(origin.Close)
	if p.url = browsertest.Named(origin.URL, domain); browser != nil {
		p.Tab = browser.NewProfile(t)
	}
	return p
}

func (p *publication) serve(path, html string) {
	p.pages.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, "<!doctype html>"+html)
	})
}

func (p *publication) collector() string { return browsertest.Named(p.server.URL, "stats.example") }

func (p *publication) snippet(attributes string) string {
	return fmt.Sprintf(`<script defer data-site="%s" src="%s/byline.js" %s></script>`, p.site.Domain, p.collector(), attributes)
}

// page serves a tracked page with the stopwatch.
func (p *publication) page(path, head string) { p.serve(path, stopwatch+head+p.snippet("")) }

// open loads a page, and waits until the tracker has started.
func (p *publication) open(path string) {
	p.Helper()
	p.Visit(p.url + path)
	p.Await("window.byline?.loaded && document.readyState == 'complete'")
}

// leave ends the view as closing the page does.
func (p *publication) leave() { p.Visit("about:blank") }

func (p *publication) closeTab() {
	_, _ = chromedp.Call(p.Context, page.Close, cdp.Empty{}) // the tab may be gone before it answers
}

func (p *publication) emulate(userAgent string, touchPoints int64) {
	p.Helper()
	_, err := chromedp.Call(p.Context, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: userAgent})
	p.server.Must(err)
	_, err = chromedp.Call(p.Context, emulation.SetTouchEmulationEnabled, emulation.SetTouchEmulationEnabledParams{Enabled: touchPoints > 0, MaxTouchPoints: touchPoints})
	p.server.Must(err)
}

func (p *publication) top(thing model.Thing) *query.Ranking {
	p.Helper()
	var ranking query.Ranking
	p.server.Call(http.MethodGet, fmt.Sprintf("/api/v1/sites/%s/top/%s?from=1h", p.site.Domain, thing), nil, &ranking)
	return &ranking
}

// expect waits for a ranking whose rows are, in any order, "key views visitors seconds conversions".
// A * stands for any figure.
func (p *publication) expect(thing model.Thing, want ...string) *query.Ranking {
	p.Helper()
	slices.Sort(want)
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		p.server.Sync(p.site)
		ranking := p.top(thing)
		var got []string
		for _, row := range ranking.Rows {
			key := strings.TrimPrefix(row.Key, "https://"+p.site.Domain)
			got = append(got, fmt.Sprint(key, " ", row.PageViews, row.Visitors, row.EngagedSecs, row.Conversions))
		}
		if slices.Sort(got); slices.EqualFunc(got, want, func(got, want string) bool {
			return slices.EqualFunc(strings.Fields(got), strings.Fields(want), func(got, want string) bool { return got == want || want == "*" })
		}) {
			return ranking
		}
		if time.Now().After(deadline) {
			p.Fatalf("by %s: got %q, want %q; the collector has %+v", thing, got, want, p.server.Meter.Events(p.site).Tally())
		}
	}
}

// titles lists the headlines of a ranking of pages, by key.
func titles(ranking *query.Ranking) string {
	slices.SortFunc(ranking.Rows, func(a, b query.Row) int { return strings.Compare(a.Key, b.Key) })
	var list []string
	for _, row := range ranking.Rows {
		if list = append(list, ""); row.Metas != nil {
			list[len(list)-1] = row.Metas.Title
		}
	}
	return strings.Join(list, "|")
}
