package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"byline/internal/browsertest"
)

// screen is a tab on the dashboard. Its test fails if the console has anything to say.
type screen struct {
	*browsertest.Tab
	t      *testing.T
	server string
}

func (s screen) open(path string) { s.t.Helper(); s.Visit(s.server + path) }

// shows checks the texts of all that a selector matches.
func (s screen) shows(selector string, want ...string) {
	s.t.Helper()
	if got := s.Texts(selector); strings.Join(got, "|") != strings.Join(want, "|") {
		s.t.Errorf("%s shows %q, want %q, at %s", selector, got, want, browsertest.Eval[string](s.Tab, "location.href"))
	}
}

func (s screen) holds(expression string) {
	s.t.Helper()
	if !browsertest.Eval[bool](s.Tab, "(async () => Boolean("+expression+"))()") {
		s.t.Errorf("not so: %s, at %s", expression, browsertest.Eval[string](s.Tab, "location.href"))
	}
}

// inBrowser goes through the first run, fills the newsroom, and then uses the dashboard.
func (n *newsroom) inBrowser(t *testing.T) {
	browser := browsertest.Start(t)
	run := func(name string, test func(screen)) {
		t.Run(name, func(t *testing.T) {
			s := screen{browser.NewProfile(t), t, n.URL}
			s.Do(chromedp.EmulateViewport(1280, 900))
			complaints := s.Complaints()
			test(s)
			// This also shows that the policy is in force, and that the console is heard.
			s.open("/sign-in")
			s.Exec(`document.body.setAttribute("style", "color: red")`)
			for range 6000 {
				if len(complaints()) > 0 {
					break
				}
				s.Exec("await new Promise(done => setTimeout(done, 10))")
			}
			if all := complaints(); len(all) != 1 || !strings.Contains(all[0], "style-src") {
				t.Errorf("the console should have only the violation that the test made: %q", all)
			}
		})
	}
	run("first run", n.firstRun)
	n.fill()
	run("sign-in and Now", n.signInAndNow)
	run("History", n.history)
	run("markup", n.markupStaysText)
	run("keyboard and search", n.keyboardAndSearch)
	run("another site's form", n.anotherSitesForm)
}

func (n *newsroom) enter(s screen, path string) {
	s.t.Helper()
	link, err := n.SignInLink(path)
	if err != nil {
		s.t.Fatal(err)
	}
	s.Visit(link)
}

func serve(t *testing.T, page string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html>", page) }))
	t.Cleanup(server.Close)
	return server.URL
}

func (n *newsroom) firstRun(s screen) {
	n.enter(s, "/")
	s.shows("h1", "Welcome to Byline")
	s.Fill("[name=domain]", "first.example")
	s.Follow("main button")
	s.shows("#first h2", "Waiting for the first reader…")

	article := serve(s.t, `<script type="application/ld+json">{"@type": "NewsArticle", "headline": "We are live", "author": {"name": "Cleo"}}</script>`+s.Texts(".copyable code")[0])
	reader := s.NewProfile(s.t)
	reader.Visit(browsertest.Named(article, "first.example") + "/live")
	s.Await(`document.querySelector("#first .headline")?.textContent == "We are live"`)
	s.Follow("#first .button")
	s.Await(`document.querySelector("#articles .credits")?.textContent.trim() == "Cleo"`)
	s.Await(`document.querySelector("#today [data-figure=page_views]").textContent == "1"`)
}

func (n *newsroom) signInAndNow(s screen) {
	s.open(north)
	for _, typed := range []string{"not the password", password} {
		s.shows("h1", "Sign in")
		s.Fill("[name=name]", "viewer")
		s.Fill("[name=password]", typed)
		s.Follow("main button")
	}
	s.holds(`location.pathname == "` + north + `" && !document.cookie`)
	s.shows(".scopes .popup a", "All sites of Northco", "north.example", "sister.example", "Manage sites")
	s.shows("#readers .hero b", "9")
	s.shows("#today [data-figure], #today .change", "15", "+50%", "15", "20s", "0")
	s.shows("#articles li .figure", "6", "2", "1")
	s.shows("#articles li:first-child :is(.headline, .credits, .source, title)", "Flood defences hold", "AdaNews2 h ago", "Google", "6 views")
	s.shows("#articles li:nth-child(2) :is(.source, title)", "Direct", "8 views")
	s.Follow("#articles .switch a:last-child")
	s.shows("#articles li .figure", "8", "6", "1")

	s.open("/customers/Northco/wall?window=today")
	s.shows("#readers .hero b, #today .hero b", "10", "75")
	s.holds("document.documentElement.scrollHeight <= innerHeight")
	s.Leave(func() { s.Press(kb.Escape) })
	s.shows("#list-site b", "60", "15")

	// An open screen follows a new headline and keeps the focus, and leaves when its session is revoked.
	s.open(north)
	s.Exec(`document.querySelector("#list-device li a").focus()`)
	headline := func(title string) {
		metas := map[string]any{"title": title, "authors": []string{"Ada"}, "section": "News", "pub_date": "2027-03-10T13:07:00Z"}
		n.Call(http.MethodPut, "/api/v1/sites/north.example/pages", map[string]any{"url": "https://north.example/flood", "metas": metas}, nil)
		n.Sync(n.site)
	}
	headline("Flood defences fail")
	defer headline("Flood defences hold")
	s.Await(`document.querySelector(".headline").textContent == "Flood defences fail"`)
	s.holds(`document.activeElement.textContent == "Mobile"`)
	n.Call(http.MethodDelete, "/api/v1/users/viewer/sessions", nil, nil)
	s.Await(`location.pathname == "/sign-in"`)
}

func (n *newsroom) history(s screen) {
	n.enter(s, north+"/history")
	s.shows(".tile b", "15", "15", "5m 00s", "20s", "0")
	s.shows(".tile:first-child .change", "+50%") // against the 10 views up to this time a week ago, not all 15
	s.shows("#list-country a.cut", "Germany")

	s.Follow(`#list-author [data-key="Ben"] a`)
	s.shows(".chip", "AuthorBen")
	s.shows(".tile:first-child b, #list-page .headline", "8", "Budget vote after the flood")
	s.Follow("#list-segment a.cut")
	s.shows(".tile:first-child b", "2")
	s.Follow(".chip")
	s.holds(`location.search == "?segment=subscriber"`)

	s.open(north + "/top/section")
	s.shows(`[data-key="News"] td`, "1", "14", "14", "4m 40s", "0", "20s", "2", "7", "")
	s.Click("#filters summary")
	s.Await(`document.querySelector("#values [value=Ada]")`)
	s.Fill("[name=filter]", "device")
	s.Fill("[name=is]", "Mobile")
	s.Follow("#filters button")
	s.shows("tbody .page_views", "6")
	s.holds(`await fetch(document.getElementById("export").href).then(r => r.text()) ==
		"key,page_views,visitors,engaged_secs,conversions,articles_published,views_per_article\nNews,6,6,120,0,2,3\n"`)
	s.Click("#range summary")
	s.Fill("[name=from]", "2027-03-01")
	s.Fill("[name=to]", "2027-03-09")
	s.Follow("#range button")
	s.shows("#range summary, .chip, .empty", "1 Mar 2027 – 9 Mar 2027", "DeviceMobile", "Nothing in this period. Try a longer one, or remove a filter.")

	s.open("/customers/Northco/top/page")
	s.Follow("[rel=next]")
	s.shows(".pager span, tbody tr:last-child .headline", "sister.example/59", "Rows 51 to 63")
	s.open("/customers/Northco/top/site")
	s.Follow("thead .visitors a")
	s.shows("tbody .visitors", "15", "1")

	s.open(north + "/top/page")
	s.Follow(".headline")
	s.shows("h1, .tile:first-child b, #standing .hero b", "Budget vote after the flood", "8", "100th")
	s.shows("#list-device :is(a.cut, b)", "Desktop", "8")

	s.Do(chromedp.EmulateViewport(360, 740))
	for _, path := range []string{north, north + "/history", north + "/top/author", "/settings/users"} {
		s.open(path)
		s.holds("document.documentElement.scrollWidth <= innerWidth")
	}
}

func (n *newsroom) markupStaysText(s screen) {
	n.enter(s, "/")
	typed := url.QueryEscape(markup)
	for _, path := range []string{
		"", "/wall", "/history?author=" + typed, "/top/section", "/details/page?key=https://north.example/odd",
		"/details/author?key=" + typed, "/search?q=" + typed, "/history?from=" + typed,
	} {
		s.open(north + path)
		s.holds(`!window.hacked && !document.querySelector("img[src=x], body script") && document.body.textContent.includes("hacked=1")`)
	}
	s.open(north + "/details/page?key=https://north.example/odd")
	s.shows("h1, title", markup+" · north.example · Byline", markup)
	s.holds(`(await fetch("` + north + `/top/tag?format=csv").then(r => r.text())).includes("\n'=1+1,1,")`)
}

func (n *newsroom) keyboardAndSearch(s screen) {
	n.enter(s, north+"/history")
	s.Press(kb.Tab)
	s.shows(":focus", "Skip to the content")
	s.Press(kb.Enter + kb.Tab + kb.Enter)
	s.holds(`document.getElementById("range").open`)
	s.Press(kb.Tab + kb.Escape)
	s.holds(`!document.getElementById("range").open && document.activeElement.matches("#range summary")`)

	s.Exec(`document.querySelector(".tile:last-child").focus()`)
	s.Press(kb.Tab + kb.End)
	s.shows("#tooltip > *", "Wed 10 Mar 2027", "Views so far", "15", "Wed 3 Mar 2027", "15")
	s.Press(kb.ArrowLeft)
	s.shows("#tooltip > *", "Tue 9 Mar 2027", "Views", "0", "Tue 2 Mar 2027", "0")

	s.Leave(func() { s.Press("/flood" + kb.Enter) })
	s.shows(".headline", "Flood defences hold", "Budget vote after the flood")
	s.Follow(".switch a:last-child")
	s.shows(".headline", "Budget vote after the flood", "Flood defences hold")

	const paper = "getComputedStyle(document.body).backgroundColor"
	light := browsertest.Eval[string](s.Tab, paper)
	s.Click("#theme")
	s.open(north)
	s.holds(paper + " != " + browsertest.Quote(light))
}

// anotherSitesForm comes from another port of the same host, to which a SameSite cookie is no obstacle.
func (n *newsroom) anotherSitesForm(s screen) {
	n.enter(s, "/")
	s.Visit(serve(s.t, `<form method="post" action="`+n.URL+`/settings/users"><input name="name" value="intruder"><input name="role" value="admin"><button>Win</button></form>`))
	s.Follow("button")
	s.shows("h1", "Forbidden")
	s.open("/settings/users")
	s.shows(".records .strong", "manager", "southerner", "viewer")
}
