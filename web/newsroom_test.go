package web_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/catalog"
	"byline/internal/model"
)

const (
	password = "a long enough phrase"
	north    = "/sites/north.example"
	// markup would set window.hacked, wherever a page took it for anything but text.
	markup = `"><img src=x onerror="hacked=1"></title><script>hacked=1</script>`
	// The customer Southco and all that it owns have this in their names, and nothing else has.
	southern = "south"
)

// The clock stands on a Wednesday afternoon.
var present = time.Date(2027, 3, 10, 15, 7, 0, 0, time.UTC)

// newsroom is a server whose way to the engine the test can block.
type newsroom struct {
	*apptest.Server
	// blocked fails the requests to the engine whose path or body holds it.
	blocked atomic.Pointer[string]
	site    model.Site
}

func TestDashboard(t *testing.T) {
	n := &newsroom{}
	n.Server = apptest.StartAt(t, present, n.throughProxy, apptest.With(func(config *app.Config) {
		config.SSOHeader, config.SSOCustomer = "X-Email", "Northco"
		if err := config.SSOProxies.UnmarshalText([]byte(ssoProxy)); err != nil {
			t.Fatal(err)
		}
	}))
	n.inBrowser(t)
	for name, test := range map[string]func(*testing.T){
		"isolation": n.testIsolation, "roles": n.testRoles, "forged forms": n.testForgedForms, "cookies": n.testCookies,
		"redirects": n.testRedirects, "single sign-on": n.testSingleSignOn, "bad questions": n.testBadQuestions,
		"one failing panel": n.testFailingPanel, "management": n.testManagement,
	} {
		t.Run(name, test)
	}
	t.Run("lag", n.testLag) // last, as it moves the clock
}

func (n *newsroom) throughProxy(t testing.TB, config *app.Config) {
	engine, err := url.Parse(config.Search[0])
	if err != nil {
		t.Fatal(err)
	}
	forward := httputil.NewSingleHostReverseProxy(engine)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if text := n.blocked.Load(); text != nil && strings.Contains(r.URL.Path+string(body), *text) {
			http.Error(w, `{"error": {"type": "cluster_block_exception", "reason": "blocked by the test"}}`, http.StatusForbidden)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	config.Search = []string{proxy.URL}
}

func (n *newsroom) block(t *testing.T, text string) {
	n.blocked.Store(&text)
	t.Cleanup(func() { n.blocked.Store(nil) })
}

// views returns the events of readers who each view a page once, and read it for 20 seconds.
func views(count int, ago time.Duration, page, more string) (lines []string) {
	for i := range count {
		event := fmt.Sprintf(`{"ts": %d, "url": %q, "visitor": "%s %s %d"%s`, present.Add(-ago).Unix(), page, page, ago, i, more)
		lines = append(lines, event+"}", event+`, "action": "heartbeat", "engaged_secs": 20}`)
	}
	return lines
}

// fill gives Northco two sites and Southco one. Today north.example has 15 views by 15 readers,
// of whom 9 are active; a week ago it had 10 views by this time, and 5 later.
func (n *newsroom) fill() {
	const (
		flood, budget, odd = "https://north.example/flood", "https://north.example/budget", "https://north.example/odd"
		week               = 7 * 24 * time.Hour
	)
	n.site = n.AddSite(catalog.NewSite{Domain: "north.example", Customer: "Northco"})
	describe := func(site, page string, metas model.Metas) {
		n.Call(http.MethodPut, "/api/v1/sites/"+site+"/pages", map[string]any{"url": page, "metas": metas}, nil)
	}
	describe("north.example", flood, model.Metas{Title: "Flood defences hold", Authors: []string{"Ada"}, Section: "News", PubDate: present.Add(-2 * time.Hour)})
	describe("north.example", budget, model.Metas{Title: "Budget vote after the flood", Authors: []string{"Ben"}, Section: "News", PubDate: present.Add(-time.Hour)})
	describe("north.example", odd, model.Metas{Title: markup, Authors: []string{markup}, Section: markup, Tags: []string{"=1+1"}})
	n.Send(n.site, views(6, time.Minute, flood, `, "referrer": "https://www.google.com/", "device": "mobile", "country": "DE", "returning": true`)...)
	n.Send(n.site, views(2, 2*time.Minute, budget, `, "device": "desktop", "segment": "subscriber"`)...)
	n.Send(n.site, views(1, time.Minute, odd, "")...)
	n.Send(n.site, views(6, 6*time.Minute, budget, `, "device": "desktop"`)...)
	n.Send(n.site, views(10, week+time.Hour, "https://north.example/old", "")...)
	n.Send(n.site, views(5, week-time.Hour, "https://north.example/old", "")...)

	sister := n.AddSite(catalog.NewSite{Domain: "sister.example", Customer: "Northco"})
	for i := range 60 {
		n.Send(sister, fmt.Sprintf(`{"url": "https://sister.example/%02d", "visitor": "the same"}`, i))
	}
	south := n.AddSite(catalog.NewSite{Domain: "south.example", Customer: "Southco"})
	describe("south.example", "https://south.example/scoop", model.Metas{Title: "A flood in the south", Authors: []string{"Southey"}, Section: "News"})
	n.Send(south, views(30, time.Minute, "https://south.example/scoop", "")...)
	n.Call(http.MethodPost, "/api/v1/keys", map[string]string{"scope": "read", "site": "south.example"}, nil)
	for _, user := range [][3]string{{"viewer", "viewer", "Northco"}, {"manager", "manager", "Northco"}, {"southerner", "viewer", "Southco"}} {
		n.Call(http.MethodPost, "/api/v1/users", map[string]string{"name": user[0], "role": user[1], "customer": user[2], "password": password}, nil)
	}
	for _, site := range []model.Site{n.site, sister, south} {
		n.Sync(site)
	}
}

// visitor is a client with cookies, which follows no redirect.
type visitor struct {
	*testing.T
	client *http.Client
	server string
	// header goes with each request.
	header http.Header
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (n *newsroom) stranger(t *testing.T) *visitor {
	jar, _ := cookiejar.New(nil)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &visitor{t, &http.Client{Jar: jar, CheckRedirect: stay}, n.URL, http.Header{"Sec-Fetch-Site": {"same-origin"}}}
}

func (n *newsroom) signedIn(t *testing.T, name, password string) *visitor {
	t.Helper()
	v := n.stranger(t)
	v.want(v.post("/sign-in", "name", name, "password", password), http.StatusSeeOther)
	return v
}

func (v *visitor) send(method, path, form string) reply {
	v.Helper()
	request, err := http.NewRequestWithContext(v.Context(), method, v.server+path, strings.NewReader(form))
	if err != nil {
		v.Fatal(err)
	}
	request.Header = v.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.client.Do(request)
	if err != nil {
		v.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		v.Fatal(err)
	}
	return reply{response.StatusCode, response.Header, string(body)}
}

func (v *visitor) get(path string) reply { v.Helper(); return v.send(http.MethodGet, path, "") }

// post sends a form, given as names and values.
func (v *visitor) post(path string, fields ...string) reply {
	v.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return v.send(http.MethodPost, path, form.Encode())
}

func (v *visitor) want(r reply, status int, texts ...string) {
	v.Helper()
	_, main, _ := strings.Cut(r.body, "<main")
	if r.status != status {
		v.Fatalf("status %d, want %d: %s", r.status, status, main)
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			v.Errorf("the page lacks %q: %s", text, main)
		}
	}
}
