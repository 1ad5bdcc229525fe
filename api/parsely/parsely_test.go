package parsely_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/catalog"
	"byline/internal/model"
)

// The site's clock is 5:30 ahead of UTC, and reads 15:30 on 20 March.
var now = time.Date(2025, 3, 20, 10, 0, 0, 0, time.UTC)

var articles = map[string]string{
	"/tides": `"title":"Why tides turn","authors":["Ada","Bo"],"section":"Science/Sea","tags":["sea","moon"],"pub_date":"2025-03-10T06:00:00Z","word_count":900`,
	"/moon":  `"title":"The moon and the tides","authors":["Bo"],"section":"Space","tags":["moon","sea"],"pub_date":"2025-03-19T06:00:00Z"`,
	"/kelp":  `"title":"Kelp","authors":["Cy"],"section":"Science/Sea","pub_date":"2025-03-20T06:00:00Z"`,
	"/vote":  `"title":"The vote","authors":["Di"],"section":"Politics"`,
	"/":      `"title":"Home","page_type":"index"`,
}

// Each visit is one view, and a heartbeat if it has seconds. Counts in the tests are worked out from this table.
var visits = []struct {
	ts, path, visitor, referrer, device string
	returning                           bool
	secs                                int
}{
	{"03-20T09:10:00", "/tides", "a", "https://www.google.com/", "mobile", false, 60},
	{"03-20T09:20:00", "/tides", "a", "https://example.com/", "mobile", false, 30},
	{"03-20T09:30:00", "/tides", "b", "https://www.google.de/", "desktop", true, 90},
	{"03-20T09:55:00", "/tides", "b", "https://l.facebook.com/", "desktop", true, 0},
	{"03-20T09:10:00", "/moon", "c", "https://m.facebook.com/", "tablet", false, 100},
	{"03-20T09:11:00", "/moon", "d", "https://t.co/x", "tablet", false, 0},
	{"03-20T09:12:00", "/moon", "e", "https://chatgpt.com/", "mobile", true, 0},
	{"03-20T09:40:00", "/kelp?utm_campaign=spring", "f", "", "desktop", true, 120},
	{"03-20T09:41:00", "/", "a", "", "desktop", true, 0},
	{"03-20T09:42:00", "/", "b", "", "desktop", true, 0},
	{"03-10T18:29:59", "/vote", "g", "", "desktop", true, 0}, // the last second of 10 March
	{"03-10T18:30:00", "/vote", "h", "", "desktop", true, 0},
	{"03-10T18:31:00", "/vote", "i", "", "desktop", true, 0},
}

type fixture struct {
	*apptest.Server
	site   model.Site
	secret string
	log    lockedBuffer
}

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func start(t *testing.T) *fixture {
	f := &fixture{}
	f.Server = apptest.StartAt(t, now, apptest.With(func(config *app.Config) {
		config.Logger = slog.New(slog.NewTextHandler(&f.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}))
	f.site = f.AddSite(catalog.NewSite{Domain: "example.com", Timezone: "Asia/Kolkata"})
	f.secret = f.key(t, catalog.Read, f.site)
	var lines []string
	for _, v := range visits {
		path, _, _ := strings.Cut(v.path, "?")
		event := fmt.Sprintf(`{"ts":"2025-%sZ","url":"https://example.com%s","visitor":%q,"referrer":%q,"device":%q,"returning":%v,"metas":{%s}`,
			v.ts, v.path, v.visitor, v.referrer, v.device, v.returning, articles[path])
		if lines = append(lines, event+"}"); v.secs > 0 {
			lines = append(lines, fmt.Sprintf(`%s,"action":"heartbeat","engaged_secs":%d}`, event, v.secs))
		}
	}
	f.Send(f.site, lines...)
	f.Sync(f.site)
	return f
}

func (f *fixture) key(t *testing.T, scope catalog.Scope, site model.Site) string {
	_, secret, err := f.Catalog.AddKey(t.Context(), scope, site.CustomerID, site.ID)
	f.Must(err)
	return secret
}

type answer struct {
	status  int
	text    string
	Success bool
	Code    int
	Message string
	Data    []map[string]any
	Links   struct{ First, Prev, Next string }
	Meta    struct{ Sort string }
}

func (f *fixture) get(t *testing.T, path string) answer {
	t.Helper()
	return f.getAs(t, path, "example.com", f.secret)
}

func (f *fixture) getAs(t *testing.T, path, apikey, secret string) (a answer) {
	t.Helper()
	path, params, _ := strings.Cut(path, "?")
	response, err := http.Get(f.URL + "/v2" + path + "?" + url.Values{"apikey": {apikey}, "secret": {secret}}.Encode() + "&" + params)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.Header.Get("Content-Type") == "application/json" {
		err = json.Unmarshal(body, &a)
	}
	if a.status, a.text = response.StatusCode, string(body); err != nil || secret != "" && strings.Contains(a.text, secret) {
		t.Fatalf("%s: %v: %s", path, err, body)
	}
	return a
}

// rows writes each row as its name and one metric.
func (a answer) rows(metric string) string {
	var rows []string
	for _, row := range a.Data {
		var name []string
		for _, field := range []string{"link", "author", "section", "tag", "campaign", "name", "type"} {
			if text, ok := row[field].(string); ok && (field == "link" || row["link"] == nil) {
				name = append(name, strings.TrimPrefix(text, "https://example.com"))
			}
		}
		rows = append(rows, fmt.Sprint(strings.Join(name, ":"), " ", row["metrics"].(map[string]any)[metric]))
	}
	return strings.Join(rows, ", ")
}

func TestAPI(t *testing.T) {
	f := start(t)
	t.Run("lists", f.testLists)
	t.Run("a post's fields", f.testPost)
	t.Run("paging", f.testPaging)
	t.Run("errors", f.testErrors)
	t.Run("JSONP", f.testJSONP)
	t.Run("python-parsely", f.testPythonClient)
	t.Run("keys", f.testKeys)
	f.log.Lock()
	defer f.log.Unlock()
	if log := f.log.text.String(); log == "" || strings.Contains(log, "byl_") {
		t.Errorf("the log is empty, or holds a key:\n%s", log)
	}
}

func (f *fixture) testLists(t *testing.T) {
	for _, c := range [][3]string{
		{"/analytics/posts", "views", "/tides 4, /moon 3, /kelp 1"},
		{"/analytics/authors", "views", "Bo 7, Ada 4, Cy 1"},
		{"/analytics/sections/", "views", "Science/Sea 5, Space 3"},
		{"/analytics/tags?sort=visitors", "visitors", "moon 5, sea 5"},
		{"/analytics/campaigns", "views", "spring 1"},
		{"/analytics/author/Bo/detail", "views", "/tides 4, /moon 3"},
		{"/analytics/section/Science/Sea/detail", "views", "/tides 4, /kelp 1"},
		{"/analytics/section/Science%2FSea/detail", "views", "/tides 4, /kelp 1"},
		{"/analytics/tag/Moon/detail", "views", ""},
		{"/analytics/posts?author=Ada&author=Cy", "views", "/tides 4, /kelp 1"},
		{"/analytics/posts?tag[0]=moon&section=Space&segment=", "views", "/moon 3"},

		{"/analytics/posts?sort=_hits&days=14", "views", "/tides 4, /moon 3, /vote 3, /kelp 1"},
		{"/analytics/posts?sort=visitors", "visitors", "/moon 3, /tides 2, /kelp 1"},
		{"/analytics/posts?sort=visitors_new", "visitors_new", "/moon 2, /tides 1"},
		{"/analytics/posts?sort=tablet_views", "tablet_views", "/moon 2"},
		{"/analytics/posts?sort=engaged_minutes", "engaged_minutes", "/tides 3, /kelp 2, /moon 1.667"},
		{"/analytics/posts?sort=avg_engaged", "avg_engaged", "/kelp 2, /tides 1.5, /moon 0.556"},
		{"/analytics/posts?sort=avg_engaged_new&limit=1", "avg_engaged_new", "/tides 1.5"},
		{"/analytics/posts?sort=social_referrals", "social_referrals", "/moon 2, /tides 1"},
		{"/analytics/posts?sort=tw_referrals", "tw_referrals", "/moon 1"},

		{"/analytics/posts?period_start=10m", "views", "/tides 1"},
		{"/analytics/posts?time=10m", "views", "/tides 1"},
		{"/analytics/posts?period_start=2w&period_end=1w", "views", "/vote 3"},
		{"/analytics/posts?period_start=2025-03-10&period_end=2025-03-10&days=14", "views", "/vote 1"},
		{"/analytics/posts?period_start=2025-03-11T00:00&period_end=2025-03-11T23:59", "views", "/vote 2"},
		{"/analytics/posts?period_start=2025-03-10%2B00:00&period_end=2025-03-10+00:00", "views", "/vote 3"},
		{"/analytics/posts?period_start=2025-03-20T14:50&period_end=2025-03-20T05:40-04:00", "views", "/tides 2"},
		{"/analytics/posts?pub_date_start=2025-03-19&pub_date_end=2025-03-19", "views", "/moon 3"},
		{"/analytics/posts?pub_date_start=12h", "views", "/kelp 1"},

		{"/analytics/post/detail?url=http://www.example.com/tides/", "visitors", "/tides 2"},
		{"/analytics/post/detail?url=https://example.com/vote", "views", "/vote 0"},
		{"/analytics/post/detail?url=https://example.com/unheard-of", "views", ""},

		{"/referrers/social", "referrers_views", "facebook.com:social 2, x.com:social 1"},
		{"/referrers/other", "referrers_views", "chatgpt.com:other 1"},
		{"/referrers/social?section=Space&domain=facebook.com", "referrers_views", "facebook.com:social 1"},
		{"/referrers/search/authors", "referrers_views", "Ada 2, Bo 2"},
		{"/referrers/social/tag/sea/detail", "referrers_views", "/moon 2, /tides 1"},
		{"/referrers/post/detail?url=https://example.com/tides", "referrers_views", "google:search 2, example.com:internal 1, facebook.com:social 1"},
		{"/analytics/referrers?limit=2", "referrers_views", "google:search 2, facebook.com:social 2"},

		{"/search?q=vote&boost=views", "views", "/vote 0"},
		{"/search?q=tides&sort=pub_date", "views", "/moon 3, /tides 4"},
		{"/search?q=home", "views", ""},
		{"/related?url=https://example.com/tides", "views", "/moon 3, /kelp 1"},
		{"/related?url=https://example.com/tides&sort=pub_date", "views", "/kelp 1, /moon 3"},
		{"/related?url=https://example.com/tides&section=Space&boost=visitors", "visitors", "/moon 3"},
		{"/related?url=https://example.com/tides&boost=social_referrals", "social_referrals", "/moon 2, /kelp 0"},
		{"/related?url=https://example.com/tides&section=Politics&days=14", "views", ""},
	} {
		if got := f.get(t, c[0]); !got.Success || got.Data == nil || got.rows(c[1]) != c[2] {
			t.Errorf("%s gave %q (%s), want %q", c[0], got.rows(c[1]), got.Message, c[2])
		}
	}
}

func (f *fixture) testPost(t *testing.T) {
	var want []map[string]any
	f.Must(json.Unmarshal([]byte(`[{
		"url": "https://example.com/tides?itm_source=a+widget", "link": "https://example.com/tides", "title": "Why tides turn",
		"author": "Ada", "authors": ["Ada", "Bo"], "section": "Science/Sea", "tags": ["sea", "moon"], "pub_date": "2025-03-10T06:00:00",
		"full_content_word_count": 900, "image_url": "", "thumb_url_medium": "", "metadata": "", "_hits": 4, "visitors": 2, "avg_engaged": 1.5,
		"metrics": {"views": 4, "visitors": 2, "engaged_minutes": 3, "avg_engaged": 1.5}}]`), &want))
	if got := f.get(t, "/analytics/post/detail?url=https://example.com/tides&itm_source=a+widget"); !reflect.DeepEqual(got.Data, want) {
		t.Errorf("got %s", got.text)
	}
}

func (f *fixture) testPaging(t *testing.T) {
	var pages []string
	for path := "/v2/analytics/posts?limit=1&days=14"; path != "" && len(pages) < 9; {
		got := f.get(t, strings.Replace(strings.TrimPrefix(path, "/v2"), "apikey=example.com", "", 1))
		if (got.Links.Prev == "") != (len(pages) == 0) || !strings.HasSuffix(got.Links.First, "page=1") || got.Meta.Sort != "views" {
			t.Errorf("got %s", got.text)
		}
		pages, path = append(pages, got.rows("views")), got.Links.Next
	}
	if got := strings.Join(pages, " | "); got != "/tides 4 | /moon 3 | /vote 3 | /kelp 1" {
		t.Errorf("the pages are %s", got)
	}
	for _, path := range []string{"/analytics/posts?page=2", "/analytics/posts?limit=2000&page=900", "/search?q=tides&page=2"} {
		if got := f.get(t, path); got.Data == nil || len(got.Data) > 0 {
			t.Errorf("%s is past the end, and gave %s", path, got.text)
		}
	}
}

func (f *fixture) testErrors(t *testing.T) {
	for path, want := range map[string]string{
		"/shares/posts":                                  "400 no data on shares",
		"/shares/post/detail?url=/tides":                 "400 no data on shares",
		"/analytics/posts?sort=fb_interactions":          "400 no data on shares",
		"/search?q=a&boost=social_interactions":          "400 no data on shares",
		"/analytics/posts?sort=best":                     `400 sort "best"`,
		"/analytics/posts?campaign_medium=email":         `400 "campaign_medium"`,
		"/referrers/social?url=/tides":                   `400 "url"`,
		"/analytics/posts?limit=0":                       "400 limit",
		"/analytics/posts?page=1&page=2":                 "400 more than once",
		"/analytics/posts?days=x":                        "400 days",
		"/analytics/posts?period_start=2025-02-30":       "400 period_start",
		"/analytics/posts?period_end=2025-03-20+EST":     "400 period_end",
		"/analytics/posts?period_start=1d&period_end=2d": "400 range is empty",
		"/analytics/author/Ada/detail?author=Bo":         "400 author twice",
		"/analytics/post/detail":                         `400 "url" is required`,
		"/search":                                        `400 "q" is required`,
		"/related?url=/unheard-of":                       "404 nothing related",
		"/referrers/direct":                              "404 no such route",
		"/history":                                       "404 no such route",
	} {
		code, cause, _ := strings.Cut(want, " ")
		got := f.get(t, path)
		if got.status != http.StatusOK || got.Success || got.Data != nil || fmt.Sprint(got.Code) != code || !strings.Contains(got.Message, cause) {
			t.Errorf("%s gave %d %s, want %s", path, got.status, got.text, want)
		}
	}
}

func (f *fixture) testJSONP(t *testing.T) {
	if got := f.get(t, "/validate/secret?callback=page.done_1&_=17").text; got != `/**/page.done_1({"success":true});` {
		t.Errorf("got %s", got)
	}
	if got := f.get(t, "/validate/secret?callback=alert(1)"); got.Code != http.StatusBadRequest || strings.Contains(got.text, "alert") {
		t.Errorf("got %s", got.text)
	}
}

func (f *fixture) testKeys(t *testing.T) {
	sibling := f.AddSite(catalog.NewSite{Domain: "sibling.example"})
	rival := f.AddSite(catalog.NewSite{Domain: "rival.example", Customer: "rival"})
	revoked := f.key(t, catalog.Read, f.site)
	if !f.getAs(t, "/validate/secret", "www.example.com", revoked).Success {
		t.Fatal("a new key was refused")
	}
	f.Must(f.Catalog.RevokeKey(t.Context(), "", revoked))
	refused := map[string][2]string{
		"no key": {"example.com", ""}, "a revoked key": {"example.com", revoked}, "a write key": {"example.com", f.key(t, catalog.Write, f.site)},
		"another site's key": {"example.com", f.key(t, catalog.Read, sibling)}, "another customer's key": {"example.com", f.key(t, catalog.Read, rival)},
		"an unknown site": {"nowhere.example", f.secret}, "no site": {"", f.secret},
	}
	messages := map[string]bool{}
	for path := range strings.FieldsSeq(`/analytics/posts /analytics/authors /analytics/sections /analytics/tags /analytics/referrers
		/analytics/campaigns /analytics/segments /analytics/post/detail?url=/tides /analytics/author/Ada/detail /referrers/social
		/referrers/social/posts /referrers/social/author/Bo/detail /referrers/post/detail?url=/tides /search?q=tides /related?url=/tides
		/shares/posts /validate/secret`) {
		if got := f.get(t, path); got.Success == (path == "/shares/posts") {
			t.Errorf("%s with a read key gave %s", path, got.text)
		}
		status := http.StatusOK
		if path == "/validate/secret" {
			status = http.StatusUnauthorized
		}
		for who, pair := range refused {
			got := f.getAs(t, path, pair[0], pair[1])
			if messages[got.Message] = true; got.status != status || got.Code != http.StatusForbidden || got.Success || got.Data != nil {
				t.Errorf("%s with %s gave %d %s", path, who, got.status, got.text)
			}
		}
	}
	if len(messages) != 1 {
		t.Errorf("refusals differ, which tells a stranger what exists: %v", messages)
	}
}
