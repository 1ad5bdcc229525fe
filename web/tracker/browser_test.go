package tracker_test

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"byline/internal/apptest"
	"byline/internal/browsertest"
	"byline/internal/model"
)

// TestInChromium reads small sites in a real browser, and checks the real reports.
func TestInChromium(t *testing.T) {
	server, browser := apptest.Start(t), browsertest.Start(t)
	for name, test := range map[string]func(*publication){
		"article": readAnArticle, "real-clock": readByTheRealClock, "hidden": hideAndClose, "single-page": browseASinglePageApp,
		"back": goBack, "prerender": prerender, "calls": callTheTracker, "returning": comeBack, "consent": askForConsent,
		"opt-out": optOut, "cookieless": storeNothing, "devices": tellDevices, "retry": loseAnAnswer, "forgery": forgeATitle,
		"plausible": usePlausiblesTracker,
	} {
		t.Run(name, func(t *testing.T) { test(publish(t, server, browser)) })
	}
}

func readAnArticle(p *publication) {
	p.page("/copy", `<title>Ignored | Example</title><link rel="canonical" href="/story"><meta property="article:tag" content="tides">
		<script type="application/ld+json">{"@graph": [{"@type": "NewsArticle", "headline": "The <b>sea</b>
		rises", "author": [{"@id": "#ada"}, {"name": "Bo"}], "articleSection": "World", "datePublished": "2026-05-01T08:00:00Z",
		"wordCount": 800, "articleBody": "`+strings.Repeat("word ", 20_000)+`"}, {"@id": "#ada", "name": "Ada"}]}</script>`+p.snippet("")) // pasted twice
	p.open("/copy?utm_campaign=spring&fbclid=x")
	p.expect(model.Page, "/story 1 1 0 0")
	p.Exec("read(12); idle(600); read(4)") // after its last move, the first stretch goes on for 15 seconds
	p.leave()
	want := model.Metas{
		Title: "The <b>sea</b> rises", Authors: []string{"Ada", "Bo"}, Section: "World", Tags: []string{"tides"},
		PubDate: time.Date(2026, 5, 1, 8, 0, 0, 0, time.UTC), PageType: "post", WordCount: 800,
	}
	if got := p.expect(model.Page, "/story 1 1 30 0"); !got.Rows[0].Metas.Equal(&want) || got.RotatingIDs {
		p.Errorf("the metadata is %+v, and ids rotate: %v", got.Rows[0].Metas, got.RotatingIDs)
	}
	p.expect(model.Author, "Ada 1 1 30 0", "Bo 1 1 30 0")
	p.expect(model.Campaign, "spring 1 1 30 0")
}

func readByTheRealClock(p *publication) {
	p.serve("/a", p.snippet(""))
	began := time.Now()
	p.open("/a")
	p.Exec("await new Promise((done) => setTimeout(done, 1100))")
	p.leave()
	most := int64(time.Since(began).Seconds()) + 1
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if secs := p.expect(model.Page, "/a 1 1 * 0").Totals.EngagedSecs; secs > most || time.Now().After(deadline) {
			p.Fatalf("%d seconds were counted, of at most %d", secs, most)
		} else if secs > 0 {
			return
		}
	}
}

func hideAndClose(p *publication) {
	p.page("/a", "")
	p.open("/a")
	p.Exec("read(40); window.other = open('about:blank')")
	p.Await("document.visibilityState == 'hidden'")
	p.Exec("read(20 * 60); other.close()")
	p.Await("document.visibilityState == 'visible'")
	p.Exec("read(10)")
	p.closeTab()
	p.expect(model.Page, "/a 1 1 50 0")
}

func browseASinglePageApp(p *publication) {
	p.page("/list", `<title>List</title><link rel="canonical" href="/list"><meta property="og:title" content="List">`)
	p.open("/list")
	p.Exec(`history.replaceState(null, "", "?sort=new"); read(3); history.replaceState(null, "", "/list/?sort=old"); location.hash = "top"; read(2);
		history.pushState(null, "", "/item"); document.title = "Item"; read(7)`) // the app leaves the other tags as they were
	p.expect(model.Page, "/list 1 1 5 0", "/item 1 1 7 0")
	p.Exec(`history.back(); await new Promise((done) => addEventListener("popstate", done)); read(1)`)
	p.expect(model.Page, "/list 2 1 6 0", "/item 1 1 7 0")
	p.Exec(`history.pushState(null, "", "/last"); location.href = "about:blank"`)
	if got := titles(p.expect(model.Page, "/list 2 1 6 0", "/item 1 1 7 0", "/last 1 1 0 0")); got != "Item||List" {
		p.Errorf("the titles are %s", got)
	}
	p.expect(model.Channel, "direct 1 1 5 0", "internal 3 1 8 0")
}

func goBack(p *publication) {
	p.page("/a", `<script>addEventListener("pageshow", (event) => window.restored = event.persisted)</script>`)
	p.page("/b", "")
	p.open("/a")
	p.expect(model.Page, "/a 1 1 0 0")
	p.Exec("read(5)")
	p.open("/b")
	p.Exec("read(2); setTimeout(() => history.back())")
	p.Await("window.restored")
	p.Exec("read(3)")
	p.leave()
	p.expect(model.Page, "/a 2 1 8 0", "/b 1 1 2 0")
}

// prerender runs in a tab that the test does not drive, since Chromium does not prerender under a debugger.
func prerender(p *publication) {
	const signal = `<script>const signal = new BroadcastChannel("test"); const tell = (news) => signal.postMessage(news)</script>`
	p.serve("/driver", signal)
	p.serve("/front", signal+`<script>signal.onmessage = (event) => location.href = event.data</script>
		<script type="speculationrules">{"prerender": [{"urls": ["/seen", "/unseen"]}]}</script>`)
	ready := make(chan string, 8)
	p.pages.HandleFunc("/ready", func(_ http.ResponseWriter, r *http.Request) { ready <- r.URL.RawQuery })
	for _, path := range []string{"/seen", "/unseen"} {
		p.page(path, `<script>addEventListener("load", () => { read(30); fetch("/ready?" + (document.prerendering && byline.loaded)) })</script>`)
	}
	p.Visit(p.url + "/driver")
	p.Exec(`open("/front", "", "noopener")`)
	for range 2 {
		select {
		case state := <-ready:
			if state != "true" {
				p.Fatalf("a page was loaded with prerendering %s", state)
			}
		case <-time.After(patience):
			p.Fatal("Chromium did not prerender")
		}
	}
	p.expect(model.Page)
	p.Exec(`tell("/seen")`)
	p.expect(model.Page, "/seen 1 1 0 0")
}

func callTheTracker(p *publication) {
	p.page("/a", `<script>byline_("segment", "subscriber"); byline_("conversion"); byline_("id", (id) => window.id = id)</script>`)
	p.page("/b", `<script>byline_("identify", "account-7")</script>`)
	p.open("/a")
	p.Await("window.id")
	id := browsertest.Eval[string](p.Tab, "id")
	p.Exec(`byline("identify", "too late for this view"); byline("conversion")`)
	p.expect(model.Segment, "subscriber 1 1 0 2")
	p.open("/b")
	// The ids are those by which the API knows the reader, and so those that a privacy request needs.
	p.server.Send(p.site, fmt.Sprintf(`{"url": "/a", "visitor": %q}`, id), `{"url": "/b", "visitor": "account-7"}`)
	if got := p.expect(model.Page, "/a 2 1 0 2", "/b 2 1 0 0"); got.Totals.Visitors != 2 {
		p.Errorf("there are %d visitors", got.Totals.Visitors)
	}
}

func comeBack(p *publication) {
	p.page("/today", "")
	p.page("/tomorrow", `<script>const now = Date.now; Date.now = () => now() + 86400e3</script>`)
	p.page("/moved", `<script>document.cookie = "_byline=;max-age=0;domain=" + location.hostname;
		document.cookie = "_parsely_visitor=" + encodeURIComponent('{"id":"pid=3f3f","session_count":4,"last_session_ts":1}')</script>`)
	p.open("/today")
	p.expect(model.VisitorType, "new 1 1 0 0")
	p.open("/tomorrow") // to the collector, a clock that is a day fast
	p.expect(model.VisitorType, "new 1 1 0 0", "returning 1 1 0 0")
	p.open("/moved")
	p.server.Send(p.site, `{"url": "/moved", "visitor": "pid=3f3f", "returning": true}`)
	if got := p.expect(model.VisitorType, "new 1 1 0 0", "returning 3 2 0 0"); got.Totals.Visitors != 2 {
		p.Errorf("there are %d visitors", got.Totals.Visitors)
	}
}

// watchRequests makes `requests` the number that the tracker has begun.
const watchRequests = `<script>let requests = 0; const fetch_ = fetch; window.fetch = (...args) => (requests++, fetch_(...args))</script>`

func (p *publication) holds(condition string) {
	p.Helper()
	if !browsertest.Eval[bool](p.Tab, "Boolean("+condition+")") {
		p.Errorf("not so: %s", condition)
	}
}

func askForConsent(p *publication) {
	p.serve("/a", stopwatch+watchRequests+p.snippet("data-consent"))
	p.open("/a")
	p.holds("requests == 0 && !document.cookie")
	p.Exec(`read(9); byline("consent"); read(4); byline("conversion"); byline("consent", false); read(9)`)
	p.holds("!document.cookie")
	p.leave()
	p.expect(model.Page, "/a 1 1 4 1")
}

func optOut(p *publication) {
	p.page("/a", watchRequests+`<script>byline_("optout")</script>`)
	p.page("/b", watchRequests)
	p.open("/a")
	p.holds("requests == 0")
	p.open("/b")
	p.Exec(`read(9); byline("conversion")`)
	p.holds("requests == 0 && document.cookie == '_byline=optout'")
	p.Exec(`byline("optout", false)`)
	p.expect(model.Page, "/b 1 1 0 0")
}

func storeNothing(p *publication) {
	p.serve("/", stopwatch+p.snippet("data-cookieless"))
	p.open("/a")
	p.open("/b")
	p.holds("!document.cookie && !localStorage.length && !sessionStorage.length")
	if got := p.expect(model.VisitorType, "unknown 2 * 0 0"); !got.RotatingIDs || got.Totals.Visitors != 1 && got.From.YearDay() == got.To.YearDay() {
		p.Errorf("the summary is %+v", got.Summary)
	}
}

func tellDevices(p *publication) {
	const mac = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.4 Safari/605.1.15"
	p.page("/", "")
	for _, device := range []struct {
		agent string
		touch int64
	}{{browsertest.UserAgent + " Chrome-Lighthouse", 0}, {mac, 0}, {mac, 5}} {
		p.emulate(device.agent, device.touch)
		p.open("/")
		p.Await("performance.getEntriesByName('" + p.collector() + "/collect').length")
	}
	p.expect(model.Device, "desktop 1 1 0 0", "tablet 1 1 0 0")
	if tally := p.server.Meter.Events(p.site).Tally(); tally.Skipped != 1 {
		p.Errorf("the audit was not skipped: %+v", tally)
	}
}

// loseAnAnswer also shows the tracker posting through the site's own proxy.
func loseAnAnswer(p *publication) {
	target, err := url.Parse(p.server.URL)
	p.server.Must(err)
	var requests atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(response *http.Response) error {
		if requests.Add(1) == 1 {
			response.StatusCode = http.StatusBadGateway
		}
		return nil
	}
	p.pages.Handle("/collect", proxy)
	p.serve("/a", stopwatch+`<script>const now = Date.now; Date.now = () => now() + 365 * 86400e3</script>`+p.snippet(`data-api="/collect"`))
	p.open("/a")
	p.Await("performance.getEntriesByName(origin + '/collect').length == 2")
	p.expect(model.Page, "/a 1 1 0 0")
}

func forgeATitle(p *publication) {
	p.server.Call(http.MethodPut, "/api/v1/sites/"+p.site.Domain+"/pages", `{"url": "/known", "metas": {"title": "Known", "authors": ["Ada"]}}`, nil)
	p.page("/first", "<title>First</title>")
	p.open("/first")
	p.expect(model.Page, "/first 1 1 0 0")
	// Each spelling of the canonical link is news to the collector, so only the page table can refuse it.
	p.Exec(fmt.Sprintf(`for (const path of ["/known", "/first"]) await fetch(%q, {method: "POST", body: JSON.stringify({
		site: location.hostname, url: origin + "/other", visitor: "forger", metas: {title: "Forged"},
		head: [["canonical", path], ["parsely-title", "Forged"], ["parsely-author", "Forger"]]})})`, p.collector()+"/collect"))
	if got := titles(p.expect(model.Page, "/first 2 2 0 0", "/known 1 1 0 0")); got != "First|Known" {
		p.Errorf("the titles are %s", got)
	}
	p.expect(model.Author, "Ada 1 1 0 0")
}

func usePlausiblesTracker(p *publication) {
	dir := p.TempDir()
	install := exec.Command("npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", dir, "plausible-tracker@0.3.9")
	if output, err := install.CombinedOutput(); err != nil {
		p.Fatalf("npm install: %v: %s", err, output)
	}
	p.pages.HandleFunc("/module/", func(w http.ResponseWriter, r *http.Request) { // adds the ending, as a bundler would
		http.ServeFile(w, r, filepath.Join(dir, "node_modules/plausible-tracker/build", r.URL.Path+".js"))
	})
	p.serve("/a", fmt.Sprintf(`<script type="module">import Plausible from "/module/index";
		window.plausible = Plausible({apiHost: %q}); plausible.enableAutoPageviews()</script>`, p.collector()))
	p.Visit(p.url + "/a?utm_source=linkedin")
	p.Await("window.plausible")
	p.Exec(`history.pushState(null, "", "/b"); await new Promise((callback) => plausible.trackEvent("conversion", {callback, props: {segment: "member"}}))`)
	if got := p.expect(model.Page, "/a 1 1 0 0", "/b 1 * 0 1"); !got.RotatingIDs {
		p.Error("the report does not say that ids rotate")
	}
	p.expect(model.Referrer, "LinkedIn 1 1 0 0")
	p.expect(model.Segment, "member 0 1 0 1")
}
