package rules_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"byline/internal/model"
	"byline/internal/rules"
)

var origins = []struct{ referrer, query, name, channel string }{
	{"", "", "", "direct"},
	{"-", "", "", "direct"},
	{"(direct)", "fbclid=1", "", "direct"},

	{"https://www.google.com/", "", "Google", "search"},
	{"https://www.google.co.uk/", "", "Google", "search"},
	{"http://google.com.br/url?q=x", "", "Google", "search"},
	{"https://yandex.kz/", "", "Yandex", "search"},
	{"https://r.search.yahoo.com/_ylt=1", "", "Yahoo", "search"},
	{"https://search.yahoo.co.jp/", "", "Yahoo", "search"},
	{"https://m.search.naver.com/", "", "Naver", "search"},

	// The most specific host wins.
	{"https://mail.google.com/mail/u/0/", "", "Gmail", "email"},
	{"https://news.google.de/", "", "Google News", "aggregator"},
	{"https://gemini.google.com/", "", "Gemini", "ai"},
	{"https://accounts.google.com/", "", "accounts.google.com", "other"},
	{"https://www.google.fr/maps/place", "", "Google Maps", "other"},
	{"https://mail.yahoo.co.jp/", "", "Yahoo Mail", "email"},
	{"https://www.bing.com/chat", "", "Copilot", "ai"},
	{"https://google.example.org/", "", "google.example.org", "other"},
	{"https://notfacebook.com/", "", "notfacebook.com", "other"},
	{"https://webmail.college.example/", "", "webmail.college.example", "email"},

	{"android-app://com.google.android.googlequicksearchbox/", "", "Google", "search"},
	{"android-app://com.google.android.gm", "", "Gmail", "email"},
	{"android-app://com.Slack/", "", "Slack", "social"},
	{"android-app://m.facebook.com", "", "Facebook", "social"},
	{"android-app://org.example.reader", "", "org.example.reader", "other"},

	{"https://l.facebook.com/", "fbclid=1", "Facebook", "social"},
	{"https://lm.facebook.com/l.php?u=x", "fbclid=1", "Facebook", "social"},
	{"http://facebook/", "", "Facebook", "social"},
	{"https://t.co/abc", "", "X", "social"},

	{"https://www.example.com/a", "", "example.com", "internal"},
	{"https://live.example.com/", "utm_source=twitter", "live.example.com", "internal"},
	{"/a", "", "example.com", "internal"},
	{"https://notexample.com/", "", "notexample.com", "other"},
	{"https://example.com.evil.example/", "", "example.com.evil.example", "other"},

	// A tag and a referrer for one source make one row.
	{"https://www.perplexity.ai/", "", "Perplexity", "ai"},
	{"", "utm_source=perplexity", "Perplexity", "ai"},
	{"https://chatgpt.com/", "", "ChatGPT", "ai"},
	{"", "utm_source=chatgpt.com", "ChatGPT", "ai"},
	{"https://www.linkedin.com/", "", "LinkedIn", "social"},
	{"", "utm_source=LINKEDIN", "LinkedIn", "social"},
	{"", "utm_source=hacker_news", "Hacker News", "social"},
	{"", "utm_source=Partner+Site", "partner site", "other"},
	{"", "utm_source=weekly&utm_medium=e-mail", "weekly", "email"},
	{"", "utm_source=daily_newsletter", "daily_newsletter", "email"},
	{"", "utm_source=example.com", "example.com", "other"},
	{"", "utm_campaign=spring", "", "other"},
	{"https://www.reddit.com/", "utm_source=twitter", "Reddit", "social"},
	{"https://links.example.org/", "utm_medium=email", "links.example.org", "email"},
}

func TestOrigin(t *testing.T) {
	for _, c := range origins {
		name, channel := site.Origin(c.referrer, link(t, site, "/b?"+c.query))
		if name != c.name || channel != c.channel {
			t.Errorf("%q with %q gave %q, %q; want %q, %q", c.referrer, c.query, name, channel, c.name, c.channel)
		}
	}
}

func TestAReferrerFilterTakesAnySpelling(t *testing.T) {
	for _, typed := range []string{"Facebook", "facebook", "FB", "facebook.com", "https://m.facebook.com/", "com.facebook.katana"} {
		if got, _ := site.Key(model.Referrer, typed); got != "Facebook" {
			t.Errorf("%q gave %q", typed, got)
		}
	}
}

// No pattern may be misspelled, or hidden by another source's.
func TestEveryListedPatternLeadsToItsSource(t *testing.T) {
	list, err := os.ReadFile("sources.txt")
	if err != nil {
		t.Fatal(err)
	}
	var channel string
	for line := range strings.Lines(string(list)) {
		if line[0] == '[' {
			channel = strings.Trim(line, "[]\n")
		}
		name, patterns, ok := strings.Cut(line, ": ")
		if !ok || line[0] == '#' {
			continue
		}
		if key, _ := site.Key(model.Referrer, name); key != name || !slices.Contains(model.Vocabulary[model.Channel], channel) {
			t.Errorf("%q, in the channel %q, is filtered as %q", name, channel, key)
		}
		for pattern := range strings.FieldsSeq(patterns) {
			referrer, tags := "", rules.Link{}
			if app, ok := strings.CutPrefix(pattern, "app:"); ok {
				referrer = "android-app://" + app
			} else if strings.Contains(pattern, ".") {
				referrer = "https://" + strings.NewReplacer("=", "", "*", "co.nz").Replace(pattern)
			} else {
				tags.Source = pattern
			}
			if gotName, gotChannel := site.Origin(referrer, tags); gotName != name || gotChannel != channel {
				t.Errorf("%s of %s gave %q, %q", pattern, name, gotName, gotChannel)
			}
		}
	}
}

func FuzzOrigin(f *testing.F) {
	for _, c := range origins {
		f.Add(c.referrer, c.query)
	}
	f.Fuzz(func(t *testing.T, referrer, query string) {
		name, channel := site.Origin(referrer, link(t, site, "/b?"+query))
		if !slices.Contains(model.Vocabulary[model.Channel], channel) || len(name) > rules.MaxNameBytes {
			t.Fatalf("got %q, %q", name, channel)
		}
		if filter, _ := site.Key(model.Referrer, name); filter != name {
			t.Fatalf("the row %q is filtered as %q", name, filter)
		}
	})
}

func BenchmarkOrigin(b *testing.B) {
	page := link(b, site, "/b")
	for name, referrer := range map[string]string{
		"direct": "", "internal": "https://example.com/science/tides", "search": "https://www.google.co.uk/",
		"unknown": "https://blog.example.org/2025/links",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				site.Origin(referrer, page)
			}
		})
	}
}
