package crawler

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"byline/ingest"
	"byline/ingest/metadata"
	"byline/internal/model"
)

var documents = []struct{ contentType, html, want string }{
	{"text/html", `<TITLE>A &amp; B</TITLE><META Property="OG:type" content='article'><link rel="Canonical x" href="/a?x=1&amp;y=2">`,
		"[{title A & B} {og:type article} {canonical /a?x=1&y=2}]"},
	{"text/html", `<!-- <title>No</title> --><meta name="title" content="No"><body><svg><title>Icon</title></svg><meta name=parsely-page value='{}'>`,
		"[{parsely-page {}}]"},
	{"text/html", `<script>"<meta name=author content=No>"</script><script type="application/ld+json">{"a":"<b>&amp;"}</script>`, `[{ld {"a":"<b>&amp;"}}]`},
	{"text/html; charset=iso-8859-1", "<title>Caf\xe9</title>", "[{title Café}]"},
	{"text/html", "<meta charset=windows-1251><title>\xc4\xe0</title>", "[{title Да}]"},
	{"text/html", strings.Repeat(" ", 2000) + "<title>Café</title>\xc3", "[{title Café}]"},
}

func TestReadTags(t *testing.T) {
	for _, d := range documents {
		if got := fmt.Sprint(readTags([]byte(d.html), d.contentType)); got != d.want {
			t.Errorf("got %s, want %s", got, d.want)
		}
	}
}

func FuzzReadTags(f *testing.F) {
	for _, d := range documents {
		f.Add(d.contentType, []byte(d.html))
	}
	f.Fuzz(func(t *testing.T, contentType string, html []byte) {
		tags := readTags(html, contentType)
		if len(tags) > len(html) || slices.ContainsFunc(tags, func(tag metadata.Tag) bool { return tag.Name == "" }) {
			t.Fatalf("got %q", tags)
		}
		metadata.Read("https://example.com/a", tags, time.UTC)
	})
}

func TestAFloodOfURLsKeepsNoStoryWaiting(t *testing.T) {
	q := queue{waiting: map[string]*candidate{}}
	for i := range 20 * maxQueued {
		q.offer(candidate{page: fmt.Sprint(i), views: 1})
		if i == 10*maxQueued {
			q.offer(candidate{page: "story", views: 2})
		}
	}
	if next, _ := q.mostRead(); next.page != "story" || len(q.waiting) != maxQueued {
		t.Errorf("%q is next, of %d", next.page, len(q.waiting))
	}
}

// The crawler is not run, so nothing is dialled.
func TestOnlyASitesRealPagesAreQueued(t *testing.T) {
	c := New(Config{}, Deps{Collector: ingest.NewCollector(nil, nil, time.Now)})
	site := model.Site{Generations: []model.Generation{{Domains: []string{"127.0.0.1", "demo.example"}}}}
	for _, url := range []string{"http://127.0.0.1/a", "http://127.0.0.1/a/?utm_source=x", "http://localhost/a", "https://demo.example/a"} {
		c.Notice(site, []model.Event{{Action: model.Pageview, Visit: &model.Visit{URL: url}}})
	}
	if next, _ := c.queues[""].mostRead(); next.views != 2 || len(c.queues[""].waiting) != 1 {
		t.Errorf("the queue holds %v", c.queues[""].waiting)
	}
}

func TestAddress(t *testing.T) {
	got := address(candidate{page: "https://example.com/é?q=a b é", url: "http://www.example.com:8000/%C3%A9/?utm_source=x&q=a%20b%20%C3%A9"})
	if want := "http://www.example.com:8000/%C3%A9/?q=a%20b%20%C3%A9"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
