package api_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"byline/api"
	"byline/api/httpx"
	"byline/internal/archive"
	"byline/internal/client"
	"byline/internal/query"
	"byline/internal/store"
)

// All events are in one old month, which needs a single index.
const march = "from=2025-03-01&to=2025-03-31"

func gzipped(text string) string {
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = io.WriteString(packer, text)
	packer.Close()
	return packed.String()
}

func testEvents(t *testing.T, p *product) {
	p.addSite(t, "events.example", "")
	const post = "POST /sites/events.example/events"
	event := func(more string) string {
		return `{"ts":"2025-03-03T10:00:00Z","url":"https://events.example/a"` + more + "}"
	}

	mixed := strings.Join([]string{event(`,"id":"1"`), "{", "", event(`,"user_agent":"Googlebot/2.1"`), event(`,"device":"fridge"`)}, "\n")
	p.do(t, post, mixed).is(t, 202, `"accepted":1,"skipped":1`, `"line":2`, `"line":5`, "fridge")
	p.do(t, post, "["+event(`,"id":"1"`)+","+event(`,"id":"2"`)+"]").is(t, 202, `"accepted":2`, `"rejected":[]`)
	p.do(t, post, gzipped(event("")), "Content-Encoding", "gzip").is(t, 202, `"accepted":1`)
	p.do(t, post, `{"visitor":"v"}`).is(t, 400, "line 1: url", `"accepted":0`)
	p.do(t, post, "["+event(`,"id":"1"`)+`,{"url":"/b"]`).is(t, 202, `"accepted":1`, "does not close")
	p.do(t, post, "").is(t, 400, "no event")
	p.do(t, post, event(""), "Content-Encoding", "gzip").is(t, 400, "cannot be read")
	p.do(t, post, event(""), "Content-Encoding", "br").is(t, 400, "Content-Encoding")
	p.do(t, post, strings.Repeat("{}\n", 1500)).is(t, 400, `"more_rejected":500`)
	p.do(t, post, strings.Repeat("x\n", 2*api.MaxBadEvents)).is(t, 400, "nothing after line 100001 was read")
	if got := p.do(t, "GET /sites/events.example/events", "").is(t, 405); got.header.Get("Allow") != http.MethodPost {
		t.Errorf("Allow is %q", got.header.Get("Allow"))
	}

	const put = "PUT /sites/events.example/pages"
	p.do(t, put, `{"url":"/a","metas":{"title":"A","authors":["Ada"]}}`).is(t, 200)
	p.do(t, put, `{"url":"/a"}`).is(t, 400, "metas")
	p.do(t, put, `{"url":"/a","meta":{}}`).is(t, 400, "meta")
	p.do(t, "POST /sites/events.example/sync", "").is(t, 200)
	p.do(t, "GET /sites/events.example/top/author?"+march, "").is(t, 200, `{"key":"Ada","page_views":3,"visitors":0`)
}

// endless counts how much of it was read.
type endless struct{ read atomic.Int64 }

func (e *endless) Read(p []byte) (int, error) {
	e.read.Add(int64(len(p)))
	return len(p), nil
}

func testBodyLimits(t *testing.T, p *product) {
	p.addSite(t, "limits.example", "")
	const post, event = "POST /sites/limits.example/events", `{"ts":"2025-03-03T10:00:00Z","url":"/a"}` + "\n"
	mebibyte := strings.Repeat(strings.Repeat(" ", 1023)+"\n", 1024)
	packed := gzipped(mebibyte)

	// A gigabyte, in a few megabytes.
	p.do(t, post, gzipped(event)+strings.Repeat(packed, 1024), "Content-Encoding", "gzip").is(t, 413, "limit")
	p.do(t, "PUT /sites/limits.example/pages", strings.Repeat(packed, 2), "Content-Encoding", "gzip").is(t, 413)
	p.do(t, "POST /sites", strings.Repeat(" ", httpx.MaxJSONBytes+1)).is(t, 413)

	body := new(endless)
	err := p.client.Do(t.Context(), client.Request{Method: http.MethodPost, Path: client.Path("sites", "limits.example", "events"), Body: body}, nil)
	// The refusal may lose the race against the closed connection.
	if status := client.Status(err); err == nil || status != 413 && status != 0 || body.read.Load() > 3*api.MaxEventsBytes {
		t.Errorf("an endless body gets %v after %d bytes", err, body.read.Load())
	}

	p.do(t, post, gzipped(event)+strings.Repeat(packed, api.MaxEventsBytes>>20-1), "Content-Encoding", "gzip").is(t, 202, `"accepted":1`)
	p.do(t, post, `{"url":"/`+strings.Repeat("a", 1<<20)+"\"}\n"+event).is(t, 202, `"accepted":1`, "longer than")
	p.do(t, post, `{"x":`+strings.Repeat("[", 100_000)+"\n"+event).is(t, 202, `"accepted":1`, `"line":1`)
	p.do(t, "POST /sites/limits.example/sync", "").is(t, 200)
	p.do(t, "GET /sites/limits.example/timeline?"+march, "").is(t, 200, `"totals":{"page_views":3,`)
}

func testReports(t *testing.T, p *product) {
	var events strings.Builder
	for page, views := range []int{3, 2, 2} {
		for view := range views {
			fmt.Fprintf(&events, `{"ts":"2025-03-0%dT10:00:00Z","url":"/%d","visitor":"v%d","referrer":"https://www.google.com/",`+
				`"metas":{"title":"Harbour %[2]d","authors":["Ada"],"pub_date":"2025-03-01T00:00:00Z"}}`+"\n", 3+view, page, view)
		}
	}
	for _, site := range []string{"one.example", "two.example"} {
		p.addSite(t, site, "paper")
		p.do(t, "POST /sites/"+site+"/events", events.String()).is(t, 202)
		p.do(t, "POST /sites/"+site+"/sync", "").is(t, 200)
	}
	const one = "GET /sites/one.example"

	first := decode[query.Ranking](t, p.do(t, one+"/top/page?limit=2&explain=true&"+march, "").is(t, 200, `"title":"Harbour 0"`, `"explain"`))
	last := decode[query.Ranking](t, p.do(t, one+"/top/page?limit=2&cursor="+first.Next+"&"+march, "").is(t, 200))
	var got []string
	for _, row := range slices.Concat(first.Rows, last.Rows) {
		got = append(got, fmt.Sprint(row.Key, " ", row.PageViews))
	}
	if want := []string{"https://one.example/0 3", "https://one.example/1 2", "https://one.example/2 2"}; !slices.Equal(got, want) || last.Next != "" {
		t.Errorf("the pages hold %q and end with the cursor %q, want %q", got, last.Next, want)
	}

	p.do(t, one+"/timeline?interval=day&"+march, "").is(t, 200, `"totals":{"page_views":7,"visitors":3`, `{"ts":"2025-03-02T00:00:00Z","page_views":0`)
	p.do(t, one+"/details/page?key=https://www.one.example/0/&page=/0&"+march, "").is(t, 200, `"totals":{"page_views":3`, `"key":"Google"`)
	p.do(t, one+"/search?q=harbour&"+march, "").is(t, 200, "https://one.example/2")
	p.do(t, one+"/span", "").is(t, 200, `{"from":"2025-03-03","to":"2025-03-05"}`)
	p.do(t, "GET /customers/paper/top/site?"+march, "").is(t, 200, `"totals":{"page_views":14,"visitors":3`, `{"key":"two.example","page_views":7`)
	p.do(t, "GET /customers/paper/details/author?key=Ada&"+march, "").is(t, 200, `"totals":{"page_views":14`)

	for request, named := range map[string]string{
		"/top/colour": "colour", "/top/page?sort=age": "age", "/top/page?limit=0": "limit", "/top/page?device=fridge": "fridge",
		"/top/page?format=xml": "xml", "/top/page?from=soon": "soon", "/top/page?from=7d&from=1d": "from", "/top/page?cursor=x": "cursor",
		"/timeline?interval=year": "year", "/timeline?sort=visitors": "sort", "/details/page": "key",
		"/details/author?key=Ada&author=Bo": "another", "/search": "q", "/timeline?a=%zz": "malformed",
	} {
		p.do(t, one+request, "").is(t, 400, named)
	}
}

func testCSVStaysText(t *testing.T, p *product) {
	p.addSite(t, "sheet.example", "")
	p.do(t, "POST /sites/sheet.example/events", `{"ts":"2025-03-03T10:00:00Z","url":"/a?utm_campaign=%3D2%2B3",`+
		`"metas":{"title":"-5, \"cold\"","authors":["@desk","=A1"],"section":"+1","tags":["x;=2+3; y"]}}`).is(t, 202)
	p.do(t, "POST /sites/sheet.example/sync", "").is(t, 200)
	for report, want := range map[string][]string{
		"top/campaign?":               {"'=2+3", "1", "0", "0", "0"},
		"top/author?":                 {"'@desk", "1", "0", "0", "0"},
		"top/page?":                   {"https://sheet.example/a", "1", "0", "0", "0", `'-5, "cold"`, "'@desk | =A1", "'+1", "x;'=2+3; y", ""},
		"details/author?key=%40desk&": {"totals", "'@desk", "1", "0", "0", "0"},
		"timeline?interval=day&":      {"2025-03-03T00:00:00Z", "1", "0", "0", "0"},
	} {
		got := p.do(t, "GET /sites/sheet.example/"+report+"format=csv&"+march, "").is(t, 200)
		rows := must(csv.NewReader(strings.NewReader(got.body)).ReadAll())(t)
		if !slices.ContainsFunc(rows, func(row []string) bool { return slices.Equal(row, want) }) {
			t.Errorf("%s has no row %q in %q", report, want, rows)
		}
	}
	p.do(t, "GET /sites/sheet.example/top/campaign?"+march, "").is(t, 200, `"key":"=2+3"`)
}

func testSitesAndKeys(t *testing.T, p *product) {
	p.do(t, "POST /sites", `{"domain":"bücher.example","timezone":"Asia/Kathmandu","customer":"Verlag & Co"}`).is(t, 201)
	p.do(t, "POST /sites", `{"domain":"xn--bcher-kva.example"}`).is(t, 409)
	p.do(t, "POST /sites", `{"domain":"zone.example","timezone":"Mars/Base"}`).is(t, 400, "Mars/Base")
	p.do(t, "GET /sites/WWW.xn--bcher-kva.example", "").is(t, 200, "Asia/Kathmandu")
	p.do(t, "GET /customers/Verlag%20&%20Co/span", "").is(t, 200)

	p.do(t, "POST /keys", `{"scope":"read"}`).is(t, 400, "site or a customer")
	p.do(t, "POST /keys", `{"scope":"admin","site":"bücher.example"}`).is(t, 400, "admin")
	key := decode[api.Key](t, p.do(t, "POST /keys", `{"scope":"read","site":"bücher.example"}`).is(t, 201))
	if listed := p.do(t, "GET /keys?site=b%C3%BCcher.example", "").is(t, 200, key.ID); strings.Contains(listed.body, key.Secret) {
		t.Error("a key's secret is listed")
	}
	if sites := decode[api.List[api.Site]](t, p.call(t, key.Secret, "GET /api/v1/sites", "")); len(sites.Rows) != 1 {
		t.Errorf("a site's key sees %v", sites.Rows)
	}

	p.do(t, "DELETE /sites/b%C3%BCcher.example", "").is(t, 204)
	p.do(t, "GET /sites/b%C3%BCcher.example", "").is(t, 404)
	p.call(t, key.Secret, "GET /api/v1/sites", "").is(t, 401)
}

// testTransfer holds the answers to the document. The command line's tests cover what imports and exports do.
func testTransfer(t *testing.T, p *product) {
	const file = "ts,url,title\n2025-03-03 10:00:00,/a,A\nnever,/b,B\n"
	p.do(t, "POST /imports?site=moved.example&dry_run=true", file).is(t, 202, `"new_site":"moved.example"`, `"title":"A"`)
	p.do(t, "POST /imports?site=moved.example&id=first", file).is(t, 202, `"imported":1`, `"rejections":[{"line":3`)
	p.do(t, "POST /imports?site=moved.example", `{"ts":"2025-03-03T11:00:00Z","url":"/a"}`).is(t, 409, "csv import first", `"imported":0`)
	p.do(t, "POST /imports?site=moved.example", "ts,url\nnever,/a\n").is(t, 400, "nothing usable", `"rejected":1`)
	p.do(t, "POST /imports?site=moved.example&id=a/b", file).is(t, 400, "id")
	p.do(t, "POST /imports?site=moved.example&dry_run=yes", file).is(t, 400, "dry_run")

	p.do(t, "GET /sites/moved.example/export", "").is(t, 200, `"event_key"`, `"metas":{"title":"A"}`)
	p.do(t, "GET /sites/moved.example/export?gzip=true", "").is(t, 200, "\x1f\x8b")
	p.do(t, "GET /sites/moved.example/export?gzip=true&from=soon", "").is(t, 400, "soon")
	p.do(t, "GET /sites/moved.example/export?visitor=", "").is(t, 400, "visitor")
	p.do(t, "GET /sites/moved.example/export/days", "").is(t, 200, `"2025-03-03":`)

	p.do(t, "DELETE /imports/first?site=moved.example", "").is(t, 202, `"formats":["csv"]`)
	p.do(t, "DELETE /imports/first?site=moved.example", "").is(t, 404)
	p.do(t, "POST /imports?site=moved.example&id=first", file).is(t, 409, "undone")
}

func testExportOfDamage(t *testing.T, p *product) {
	const domain = "damaged.example"
	p.addSite(t, domain, "")
	events := strings.Repeat(`{"ts":"2025-03-03T10:00:00Z","url":"/a"}`+"\n", 5000) + `{"ts":"2025-03-04T10:00:00Z","url":"/a"}`
	p.do(t, "POST /sites/"+domain+"/events", events).is(t, 202)
	p.do(t, "POST /sites/"+domain+"/sync", "").is(t, 200)
	site := must(p.app.Catalog.Site(t.Context(), domain))(t)
	days := must(must(p.app.Collector.Archive(t.Context(), p.app.Store, site))(t).Days(t.Context()))(t)
	block := store.Row{Ref: archive.BlockRef(site.ID, days[1].Blocks[0].BlockID), Value: []byte("not a block")}
	if err := p.app.Store.Write(t.Context(), math.MaxInt64, []store.Row{block}); err != nil {
		t.Fatal(err)
	}

	if got := p.do(t, "GET /sites/"+domain+"/export?from=2025-03-04", ""); got.status < 500 {
		t.Errorf("an export that begins with a damaged day gets %d", got.status)
	}
	body := must(p.client.Open(t.Context(), client.Request{Path: client.Path("sites", domain, "export")}))(t)
	defer body.Close()
	if received, err := io.Copy(io.Discard, body); received == 0 || err == nil {
		t.Errorf("an export that reaches a damaged day ends with %v after %d bytes", err, received)
	}
}
