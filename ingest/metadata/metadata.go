// Package metadata reads what a page says about itself. The tracker and the crawler both
// reduce a page to its tags, so they cannot come to different answers.
package metadata

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"byline/internal/model"
	"byline/internal/rules"
)

// Names of the tags that are not meta elements.
const (
	Title      = "title"
	Canonical  = "canonical"
	LinkedData = "ld"
)

var parsers fastjson.ParserPool

// Tag is a meta element's lower-case name and its content, or one of Title, Canonical and LinkedData.
type Tag struct{ Name, Content string }

// Head is a page's account of itself. Its Metas are always within the collector's limits.
type Head struct {
	model.Metas
	// Link is the canonical URL as written. Pass it through Resolve.
	Link string
}

// Read returns what a page's tags say. Each field comes from the first of these that has it:
// parsely-* tags, parsely-page, JSON-LD, Open Graph, plain HTML. Times with no zone are in zone.
func Read(pageURL string, tags []Tag, zone *time.Location) Head {
	var (
		parsely, parselyPage, openGraph, plain Head
		linked                                 graph
	)
	for _, tag := range tags {
		content := strings.TrimSpace(tag.Content)
		switch tag.Name {
		case "parsely-title":
			parsely.Title = cmp.Or(parsely.Title, content)
		case "parsely-link":
			parsely.Link = cmp.Or(parsely.Link, content)
		case "parsely-type":
			parsely.PageType = parselyType(content)
		case "parsely-pub-date":
			parsely.PubDate = parseTime(content, time.UTC)
		case "parsely-section":
			parsely.Section = cmp.Or(parsely.Section, content)
		case "parsely-author":
			parsely.Authors = append(parsely.Authors, content)
		case "parsely-tags":
			parsely.Tags = append(parsely.Tags, strings.Split(content, ",")...)
		case "parsely-page":
			parselyPage = ReadParsely(content)
		case LinkedData:
			linked.add(content, zone)
		case "og:title":
			openGraph.Title = cmp.Or(openGraph.Title, content)
		case "og:url":
			openGraph.Link = cmp.Or(openGraph.Link, content)
		case "og:type":
			openGraph.PageType = map[string]string{"article": "post", "website": "index"}[strings.ToLower(content)]
		case "article:published_time":
			openGraph.PubDate = parseTime(content, zone)
		case "article:section":
			openGraph.Section = cmp.Or(openGraph.Section, content)
		case "article:author":
			openGraph.Authors = append(openGraph.Authors, content)
		case "article:tag":
			openGraph.Tags = append(openGraph.Tags, content)
		case "author":
			plain.Authors = append(plain.Authors, content)
		case Title:
			plain.Title = cmp.Or(plain.Title, content)
		case Canonical:
			plain.Link = cmp.Or(plain.Link, content)
		}
	}
	if page, err := url.Parse(pageURL); err == nil {
		if link, _ := (rules.Site{}).Link(pageURL); isHome(link) || openGraph.PageType == "index" {
			linked.dropFeatured(page, cmp.Or(plain.Link, openGraph.Link), openGraph.Title+"\n"+plain.Title)
		}
	}
	// Search engines read rel=canonical, so it is the link that publishers keep right.
	return merge(parsely, parselyPage, Head{Link: plain.Link}, linked.head(pageURL, plain.Link, openGraph.Link), openGraph, plain)
}

func merge(heads ...Head) (merged Head) {
	for _, head := range heads {
		merged.Link = cmp.Or(merged.Link, head.Link)
		merged.Title = cmp.Or(merged.Title, oneLine(head.Title))
		merged.Section = cmp.Or(merged.Section, oneLine(head.Section))
		merged.PageType = cmp.Or(merged.PageType, head.PageType)
		merged.WordCount = cmp.Or(merged.WordCount, max(0, head.WordCount))
		merged.PubDate = cmp.Or(merged.PubDate, head.PubDate)
		if merged.Authors == nil {
			merged.Authors = names(slices.DeleteFunc(head.Authors, isURL), model.MaxAuthors)
		}
		if merged.Tags == nil {
			merged.Tags = names(head.Tags, model.MaxTags)
		}
	}
	return merged
}

func isHome(link rules.Link) bool { return link.Page == "https://"+link.Host+"/" }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// isURL tells the address of an author's profile from a name.
func isURL(text string) bool {
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}

// names cuts a longer list, since a page that overdoes its keywords is still an article.
func names(written []string, limit int) (kept []string) {
	for _, name := range written {
		if len(kept) == limit {
			break
		}
		if name = oneLine(name); name != "" && !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}

// Resolve returns the absolute form of a canonical link, if it names another page of the site than pageURL.
// It ignores a link to the home page from elsewhere, which is a template's mistake.
func Resolve(site rules.Site, pageURL, link string) (canonical string) {
	if link == "" || link == pageURL || len(link) > rules.MaxPageBytes {
		return ""
	}
	base, err := url.Parse(pageURL)
	if err != nil {
		return ""
	}
	target, err := base.Parse(link)
	if err != nil {
		return ""
	}
	target.User, target.Fragment = nil, ""
	canonical = target.String()
	from, fromErr := site.Link(pageURL)
	to, toErr := site.Link(canonical)
	toHome := isHome(to) && strings.Trim(base.Path, "/") != ""
	if fromErr != nil || toErr != nil || from.Page == to.Page || toHome || !model.WithinDomains(to.Host, site.Domains) {
		return ""
	}
	return canonical
}

// Counted returns the URL that a view of pageURL counts under: its canonical link with its own campaign
// tags, if Resolve accepts that link.
func Counted(site rules.Site, pageURL, link string) (counted, canonical string) {
	if canonical = Resolve(site, pageURL, link); canonical == "" {
		return pageURL, ""
	}
	opened, _ := site.Link(pageURL) // Resolve has read it
	counted, separator := canonical, "?"
	if strings.Contains(canonical, "?") {
		separator = "&"
	}
	for _, tag := range [][2]string{{"utm_campaign", opened.Campaign}, {"utm_source", opened.Source}, {"utm_medium", opened.Medium}} {
		if tag[1] != "" {
			counted, separator = counted+separator+tag[0]+"="+url.QueryEscape(tag[1]), "&"
		}
	}
	return counted, canonical
}
