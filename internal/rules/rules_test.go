package rules_test

import (
	"testing"

	"byline/internal/model"
	"byline/internal/rules"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"  Sam Roe\n":    "Sam Roe",
		"Sam\u00a0Roe":   "Sam Roe",
		"Sam\tRoe\x00":   "Sam Roe",
		"Zoe\u0308":      "Zoë",
		"\uFEFFcaf\xe9":  "caf\uFFFD",
		"aéééééé":        "aéééé",
		"123456789 more": "123456789",
	} {
		if got := rules.Text(text, 10); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestKey(t *testing.T) {
	for _, c := range []struct {
		thing       model.Thing
		typed, want string
	}{
		{model.Device, " Mobile", "mobile"}, {model.Country, "de", "DE"}, {model.Author, "Zoe\u0308 ", "Zoë"},
		{model.SiteThing, "WWW.example.com", "example.com"}, {model.Device, "phone", ""}, {model.Channel, "paid", ""},
	} {
		if got, err := site.Key(c.thing, c.typed); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("Key(%s, %q) = %q, %v", c.thing, c.typed, got, err)
		}
	}
}

func TestAddress(t *testing.T) {
	for want, spellings := range map[string][]string{
		"203.0.113.7": {"203.0.113.7", "203.0.113.7:50001", " 203.0.113.7:50002", "::ffff:203.0.113.7", `"[::ffff:203.0.113.7]:80"`},
		"2001:db8::7": {"2001:db8::7", "[2001:db8::7]:443", "[2001:DB8:0::7]", "2001:db8::7%eth0"},
		"invalid IP":  {"", "-", "unknown", "proxy.example:80", "203.0.113"},
	} {
		for _, text := range spellings {
			if got, ok := rules.Address(text); got.String() != want || ok != got.IsValid() {
				t.Errorf("Address(%q) = %v, %v; want %s", text, got, ok, want)
			}
		}
	}
}

func TestNotAPage(t *testing.T) {
	for want, requests := range map[string][][2]string{
		"": {
			{"/"}, {"/a.html"}, {"/index.php?p=4"}, {"/people/j.doe"}, {"/releases/v1.2"}, {"/tag/rss"}, {"/tags/node.js"},
			{"/why-node.js/"}, {"/ghost/stories"}, {"/tag/wp-admin/"}, {"/news/api/"}, {"/feeding-birds"}, {"/find?q=logo.png"}, {"/notes.md", "text/html; charset=utf-8"},
		},
		rules.Asset: {{"/a.CSS?v=2"}, {"/favicon.ico"}, {"/robots.txt"}, {"/tags/icon.png"}, {"/a.js;jsessionid=1"}, {"/avatar/7", "image/png"}},
		rules.Feed:  {{"/feed/"}, {"/news/rss"}, {"/tag/sea/feed"}, {"/tags/sea.xml"}, {"/sitemap.xml"}, {"/?feed=rss2"}, {"/blog?flav=atom"}, {"/feeds/posts/default"}},
		rules.NotContent: {{"/wp-login.php"}, {"/wp-admin/"}, {"/api/v1/posts"}, {"/.well-known/change-password"},
			{"/story?_rsc=1x2y3"}, {"/?rest_route=/wp/v2"}, {"/blog/wp-json/oembed"}, {"/members/api/member/"}, {"/ghost/api/content/"}},
	} {
		for _, request := range requests {
			if got := rules.NotAPage(request[0], request[1]); got != want {
				t.Errorf("%q gave %q, want %q", request, got, want)
			}
		}
	}
}
