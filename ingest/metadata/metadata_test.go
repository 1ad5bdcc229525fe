package metadata

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"byline/internal/model"
	"byline/internal/rules"
)

const page = "https://example.com/a"

var kolkata = time.FixedZone("", 5*3600+1800)

// tagsOf reads a tag from each line: its name, a space, and its content.
func tagsOf(lines string) (tags []Tag) {
	for line := range strings.Lines(lines) {
		name, content, _ := strings.Cut(strings.TrimSpace(line), " ")
		tags = append(tags, Tag{name, content})
	}
	return tags
}

func show(h Head) string {
	return fmt.Sprintf("%s|%s|%s|%s|%s|%s|%d|%s", h.Title, strings.Join(h.Authors, ";"), h.Section, strings.Join(h.Tags, ";"),
		strings.TrimPrefix(h.PubDate.Format("2006-01-02T15:04"), "0001-01-01T00:00"), h.PageType, h.WordCount, h.Link)
}

var heads = map[string]struct{ tags, want string }{
	"plain": {"title A \t B\nauthor Ada", "A B|Ada|||||0|"},
	"open graph": {`title A | Example
		og:title A
		og:type article
		og:url /og
		article:author https://social.example/ada
		author Ada
		article:section World
		article:tag x
		article:tag x
		article:published_time 2027-03-15 13:30:00`, "A|Ada|World|x|2027-03-15T08:00|post|0|/og"},
	"json-ld over open graph": {`og:title Shared
		article:section World
		canonical /canonical
		ld {"@type":["NewsArticle"],"headline":"Q&amp;A","url":"/ld","creator":["Ada","Bo"],"keywords":"x, y","wordCount":"800","dateCreated":"2027-03-15T09:00+01:00"}`,
		"Q&A|Ada;Bo|World|x;y|2027-03-15T08:00|post|800|/canonical"},
	"a graph with references": {`ld {"@graph":[{"@type":"WebSite","name":"Example","url":"/"},{"@type":"Article","headline":"A","author":{"@id":"#ada"},"articleSection":["One","Two"],"keywords":["x, y"]}]}
		ld {"@type":"Person","@id":"#ada","name":"Ada"}`, "A|Ada|One|x, y||post|0|"},
	"a main entity":                    {`ld [{"@type":"WebPage","mainEntity":{"@type":"https://schema.org/Recipe","name":"Soup","author":"Ada"}}]`, "Soup|Ada||||post|0|"},
	"a list of posts":                  {"title Front\n" + `ld [{"@type":"Article","headline":"B","url":"/b"},{"@type":"Article","headline":"C","url":"/c"}]`, "Front||||||0|"},
	"a featured post":                  {"og:type website\n" + `ld {"@type":"Article","headline":"B","author":"Ada","url":"/b"}`, "|||||index|0|"},
	"featured posts":                   {"og:type website\n" + `ld [{"@type":"Article","headline":"B"},{"@type":"Article","headline":"C"}]`, "|||||index|0|"},
	"a post that passes for a website": {"og:type website\n" + `ld {"@type":"Article","headline":"A","url":"/a/"}`, "A|||||post|0|/a/"},
	"and whose link is a template's":   {"og:type website\n" + `ld {"@type":"Article","headline":"A","mainEntityOfPage":"/"}`, "A|||||post|0|/"},
	"and that is among others":         {"og:type website\ntitle A - Example\n" + `ld [{"@type":"Article","headline":"B"},{"@type":"Article","headline":"A"}]`, "A|||||post|0|"},
	"a post among related ones": {`ld [{"@type":"Article","headline":"B","url":"/b"},{"@type":"Article","headline":"A","mainEntityOfPage":{"@id":"` + page + `"}}]`,
		"A|||||post|0|" + page},
	"parsely over all": {`ld {"@type":"Article","headline":"Other","author":"Other"}
		canonical /canonical
		parsely-title A
		parsely-link /parsely
		parsely-type sectionpage
		parsely-author Ada
		parsely-author Lee, Bo
		parsely-tags x,y
		parsely-pub-date 2027-03-15T08:00:00`, "A|Ada;Lee, Bo||x;y|2027-03-15T08:00|index|0|/parsely"},
	"parsely-page": {`parsely-page {"title":"A","link":"/p","type":"post","author":"Ada","section":"World","tags":["x"],"pub_date":"1805097600000"}`,
		"A|Ada|World|x|2027-03-15T08:00|post|0|/p"},
	"what is broken is left out": {"title A\nld {\"@type\":\nparsely-page [\narticle:published_time yesterday\nparsely-pub-date 0001-01-01T00:00:01Z", "A||||||0|"},
}

func TestRead(t *testing.T) {
	for name, c := range heads {
		if got := show(Read(page, tagsOf(c.tags), kolkata)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestResolve(t *testing.T) {
	site := rules.Site{Domains: []string{"example.com", "example.org"}}
	for link, want := range map[string]string{
		"b": "https://example.com/b", "//example.org/b#top": "https://example.org/b", "/?p=12": "https://example.com/?p=12",
		"http://www.example.com/a/": "", "/": "", "https://example.org": "", "https://other.example/a": "", "mailto:a@example.com": "", "%": "",
	} {
		if got := Resolve(site, page, link); got != want {
			t.Errorf("%q gave %q, want %q", link, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range heads {
		f.Add(c.tags)
	}
	site := rules.Site{Domains: []string{"example.com"}}
	f.Fuzz(func(t *testing.T, tags string) {
		head := Read(page, tagsOf(tags), kolkata)
		if len(head.Authors) > model.MaxAuthors || len(head.Tags) > model.MaxTags || head.WordCount < 0 || head.PubDate.Year() > 9999 {
			t.Fatalf("the collector would refuse %+v", head)
		}
		if canonical := Resolve(site, page, head.Link); canonical != "" {
			if link, err := site.Link(canonical); err != nil || !strings.HasSuffix("."+link.Host, ".example.com") {
				t.Fatalf("%q leaves the site", canonical)
			}
		}
	})
}
