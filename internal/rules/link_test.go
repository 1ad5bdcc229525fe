package rules_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"byline/internal/model"
	"byline/internal/rules"
)

var site = rules.Site{Domains: []string{"example.com"}}

func link(t testing.TB, s rules.Site, url string) rules.Link {
	t.Helper()
	read, err := s.Link(url)
	if err != nil {
		t.Fatalf("Link(%q): %v", url, err)
	}
	return read
}

// pageSpellings lists, for each page's key, other ways to write it. No two keys are one page.
var pageSpellings = map[string][]string{
	"/":             {"https://example.com", "http://www.example.com/", "/?", "//example.com//", "/#top", "/?utm_source=x", "/a/.."},
	"/tide_table":   {"/tide%5ftable", "/tide%5Ftable", "/%74ide_table", "/tide_table/", "/x/../tide_table", "/./tide_table"},
	"/tides":        {"HTTPS://EXAMPLE.COM/tides", "example.com/tides", "https://example.com.:8443/tides", " /tides\n", "https://me:pw@example.com/tides", "/tides;jsessionid=A1"},
	"/Tides":        {"/%54ides"},
	"/sea/moon":     {"/sea/moon///"},
	"/sea%2Fmoon":   {"/sea%2fmoon"},
	"/sea%252Fmoon": nil,
	"/sea//moon":    nil,
	"/why%3F":       {"/why%3f"},
	"/c%2B%2B":      nil,
	"/c++":          nil,
	"/100%25":       {"/100%"},
	"/café":         {"/caf%C3%A9", "/caf%c3%a9", "/cafe%CC%81"},
	"/caf%E9":       {"/caf%e9", "/caf\xe9"},
	"/🎉":            {"/%F0%9F%8E%89"},
	"/high water":   {"/high%20water"},
	"/line%0Abreak": {"/line\nbreak"},
	"/story": {
		"/story?fbclid=1", "/story?fbclid=2", "/story?gclid=3&gad_source=1", "/story?utm_campaign=spring", "/story?UTM_Source=a&amp;utm_medium=b",
		"/story?mc_cid=1&mc_eid=2", "/story?at_medium=rss&ns_fee=0", "/story?ref=producthunt", "/story?ref=blog.example.org", "/story?%75tm_term=x", "/story?&&", "/story ? &mc_eid",
	},
	"/story?ref=1234":     nil,
	"/story?pk_article=7": {"/story?pk_article=7&pk_campaign=x"},
	"/?p=11":              {"/?p=11&utm_source=mail", "https://example.com?p=%31%31#comments"},
	"/?p=12":              nil,
	"/list?a=1&b=2":       {"/list?b=2&a=1", "/list/?b=2&msclkid=9&a=1"},
	"/find?q=high+water":  {"/find?q=high%20water"},
	"/find?q=a%26b":       nil,
	"/find?b&q=a":         {"/find?q=a&b"},
}

func TestSpellingsOfOnePageHaveOneKey(t *testing.T) {
	for path, spellings := range pageSpellings {
		want := "https://example.com" + path
		for _, url := range append(spellings, path, want) {
			filter, _ := site.Key(model.Page, url)
			if got := link(t, site, url).Page; got != want || filter != want {
				t.Errorf("%q is counted as %q and filtered as %q, want %q", url, got, filter, want)
			}
		}
	}
}

func TestFoldingCaseChangesOnlyThePath(t *testing.T) {
	folding := rules.Site{Domains: site.Domains, FoldPathCase: true}
	for _, url := range []string{"/News/%C3%89t%C3%A9%2fA?id=Xy", "/news/été%2Fa?id=Xy"} {
		if got, _ := folding.Key(model.Page, url); got != "https://example.com/news/été%2Fa?id=Xy" {
			t.Errorf("%q became %q", url, got)
		}
	}
}

func TestCampaignTagsAreReadBeforeTheyAreDropped(t *testing.T) {
	for url, want := range map[string][3]string{
		"/a?utm_campaign=Spring+Sale&utm_source=LinkedIn&utm_medium=Social": {"Spring Sale", "linkedin", "social"},
		"/a?mtm_campaign=%C3%A9t%C3%A9&utm_campaign=second":                 {"été", "", ""},
		"/a?pk_campaign=old&pk_source=list":                                 {"old", "list", ""},
		"/a?ref=producthunt&utm_source=mail":                                {"", "mail", ""},
		"/a?utm_campaign=50%":                                               {"50%", "", ""},
		"/a?fbclid=x":                                                       {},
	} {
		if l := link(t, site, url); [3]string{l.Campaign, l.Source, l.Medium} != want {
			t.Errorf("%q gave %+v, want %q", url, l, want)
		}
	}
}

func TestWhatIsNoPageAddressIsRefused(t *testing.T) {
	for _, url := range []string{"", "story", "javascript:alert(1)", "ftp://example.com/a", "mailto:a@example.com", "a@example.com", "https://", "https://exa mple.com/", "https://a..b/", "https://example.com:x/"} {
		if got, err := site.Link(url); model.CodeOf(err) != model.Invalid {
			t.Errorf("%q gave %+v, %v", url, got, err)
		}
	}
}

func TestLongPagesAreCutButStayApart(t *testing.T) {
	stem := "/" + strings.Repeat("é", 3000)
	a, b := link(t, site, stem+"a").Page, link(t, site, stem+"b").Page
	if a == b || len(a) > rules.MaxPageBytes || link(t, site, a).Page != a {
		t.Errorf("got keys of %d and %d bytes, equal: %v", len(a), len(b), a == b)
	}
}

func TestDomain(t *testing.T) {
	for want, spellings := range map[string][]string{
		"example.com":           {"Example.COM", "www.example.com", "https://www.example.com:443/", "example.com."},
		"xn--bcher-kva.example": {"bücher.example", "BÜCHER.example", "https://xn--bcher-kva.example/", "bu\u0308cher。example"},
		"xn--e1afmkfd.xn--p1ai": {"пример.рф"},
		"www.com":               {"www.com"},
		"":                      {"", "example.com/news", "a b.com", "ftp://example.com", strings.Repeat("a.", 200) + "com"},
	} {
		for _, text := range spellings {
			if got, err := rules.Domain(text); got != want || (err != nil) != (want == "") {
				t.Errorf("Domain(%q) = %q, %v; want %q", text, got, err, want)
			}
		}
	}
}

func TestArchivedDropsOnlyWhatIdentifiesAReader(t *testing.T) {
	for url, want := range map[string]string{
		"https://example.com/A/?fbclid=1&utm_source=x&GCLID=2#f": "https://example.com/A/?utm_source=x#f",
		"https://example.com/a?fbclid=1":                         "https://example.com/a",
		"https://me:pw@example.com/@desk":                        "https://example.com/@desk",
		"/a?to=me@example.com":                                   "/a?to=me@example.com",
	} {
		if got := rules.Archived(url); got != want {
			t.Errorf("Archived(%q) = %q, want %q", url, got, want)
		}
	}
}

// A key must find its own row when it is used as a filter, and archiving must not move a view.
func FuzzLink(f *testing.F) {
	for path, spellings := range pageSpellings {
		for _, url := range append(spellings, path) {
			f.Add(url, len(url)%2 == 0)
		}
	}
	f.Fuzz(func(t *testing.T, url string, fold bool) {
		s := rules.Site{Domains: site.Domains, FoldPathCase: fold}
		first, err := s.Link(url)
		if err != nil {
			return
		}
		if !utf8.ValidString(first.Page+first.Campaign+first.Source) || len(first.Page) > rules.MaxPageBytes {
			t.Fatalf("%q gave %+v", url, first)
		}
		if again := link(t, s, first.Page).Page; again != first.Page {
			t.Fatalf("%q gave %q, which gave %q", url, first.Page, again)
		}
		if archived := link(t, s, rules.Archived(url)); archived != first {
			t.Fatalf("%q gave %+v, and %+v once archived", url, first, archived)
		}
	})
}

func BenchmarkLink(b *testing.B) {
	for name, url := range map[string]string{
		"plain":   "https://example.com/science/2025/03/why-the-tides-turn-twice-a-day",
		"www":     "https://www.example.com/science/2025/03/why-the-tides-turn-twice-a-day/",
		"tagged":  "https://example.com/science/2025/03/why-the-tides-turn?utm_source=newsletter&utm_medium=email&utm_campaign=daily",
		"escaped": "https://example.com/%D0%BD%D0%B0%D1%83%D0%BA%D0%B0/%D0%BF%D1%80%D0%B8%D0%BB%D0%B8%D0%B2%D1%8B",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = site.Link(url)
			}
		})
	}
}
