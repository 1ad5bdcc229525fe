package metadata

import (
	"cmp"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"byline/internal/rules"
)

// A live blog's updates make its JSON-LD the longest. Parsing takes many times the text's size in memory.
const maxLinkedBytes = 512 << 10

// graph gathers the nodes of a page's JSON-LD blocks.
type graph struct {
	posts []post
	names map[string]string // by @id
}

type post struct {
	Head
	authors []person
}

// person is a name, or a reference to the node that has it.
type person struct{ name, id string }

func (g *graph) add(block string, zone *time.Location) {
	if len(block) > maxLinkedBytes {
		return
	}
	parser := parsers.Get()
	defer parsers.Put(parser)
	if value, err := parser.Parse(block); err == nil {
		g.addNodes(value, zone)
	}
}

func (g *graph) addNodes(value *fastjson.Value, zone *time.Location) {
	for _, node := range items(value) {
		if id, name := text(node.Get("@id")), prose(node.Get("name")); id != "" && name != "" {
			if g.names == nil {
				g.names = map[string]string{}
			}
			g.names[id] = name
		}
		if slices.ContainsFunc(items(node.Get("@type")), isPostType) {
			g.posts = append(g.posts, readPost(node, zone))
		}
		g.addNodes(node.Get("@graph"), zone)
		g.addNodes(node.Get("mainEntity"), zone)
	}
}

func isPostType(value *fastjson.Value) bool {
	name := text(value)
	name = name[strings.LastIndexAny(name, "/:")+1:]
	return strings.HasSuffix(name, "Article") || strings.HasSuffix(name, "Posting") && name != "JobPosting" ||
		slices.Contains([]string{"Report", "Review", "CreativeWork", "Recipe", "MedicalWebPage", "PodcastEpisode"}, name)
}

func readPost(node *fastjson.Value, zone *time.Location) (p post) {
	page := node.Get("mainEntityOfPage")
	p.PageType = "post"
	p.Link = cmp.Or(text(node.Get("url")), text(page), text(page.Get("@id")))
	p.Title = cmp.Or(prose(node.Get("headline")), prose(node.Get("name")))
	p.PubDate = cmp.Or(parseTime(text(node.Get("datePublished")), zone), parseTime(text(node.Get("dateCreated")), zone))
	if count, err := strconv.Atoi(text(node.Get("wordCount"))); err == nil {
		p.WordCount = count
	}
	if sections := items(node.Get("articleSection")); len(sections) > 0 {
		p.Section = prose(sections[0])
	}
	p.Tags = list(node.Get("keywords"), prose)
	authors := items(node.Get("author"))
	if len(authors) == 0 {
		authors = items(node.Get("creator"))
	}
	for _, author := range authors {
		p.authors = append(p.authors, person{cmp.Or(prose(author), prose(author.Get("name"))), text(author.Get("@id"))})
	}
	return p
}

// dropFeatured forgets the posts that a front page only shows: those that link to another article of its host, and
// those with no such link on the home page, or among several whose headlines are not in the page's title.
func (g *graph) dropFeatured(page *url.URL, canonical, title string) {
	read := func(link string) (known rules.Link) {
		if target, err := page.Parse(link); err == nil {
			known, _ = rules.Site{}.Link(target.String())
		}
		return known
	}
	own, several := read(""), slices.ContainsFunc(g.posts, func(p post) bool { return p.Title != g.posts[0].Title })
	g.posts = slices.DeleteFunc(g.posts, func(p post) bool {
		if to := read(p.Link); p.Link != "" && to.Host == own.Host && !isHome(to) {
			return to.Page != own.Page && to.Page != read(canonical).Page
		}
		return isHome(own) || several && !strings.Contains(title, p.Title)
	})
}

// head returns the post that the page is. A page that lists several others is none of them.
func (g *graph) head(ownURLs ...string) Head {
	at := slices.IndexFunc(g.posts, func(p post) bool { return p.Link != "" && slices.Contains(ownURLs, p.Link) })
	if at < 0 {
		linked := slices.DeleteFunc(slices.Clone(g.posts), func(p post) bool { return p.Link == "" })
		if len(g.posts) == 0 || slices.ContainsFunc(linked, func(p post) bool { return p.Link != linked[0].Link }) {
			return Head{}
		}
		at = 0
	}
	head := g.posts[at].Head
	for _, author := range g.posts[at].authors {
		head.Authors = append(head.Authors, cmp.Or(author.name, g.names[author.id]))
	}
	return head
}

// items reads a value that may be one thing or a list of them.
func items(value *fastjson.Value) []*fastjson.Value {
	switch {
	case value == nil || value.Type() == fastjson.TypeNull:
		return nil
	case value.Type() == fastjson.TypeArray:
		return value.GetArray()
	}
	return []*fastjson.Value{value}
}

// list reads an array, or one text with commas.
func list(value *fastjson.Value, read func(*fastjson.Value) string) (texts []string) {
	if joined := read(value); joined != "" {
		return strings.Split(joined, ",")
	}
	for _, item := range value.GetArray() {
		texts = append(texts, read(item))
	}
	return texts
}

// text reads a string or a number.
func text(value *fastjson.Value) string {
	if value != nil && value.Type() == fastjson.TypeNumber {
		return value.String()
	}
	return strings.TrimSpace(string(value.GetStringBytes()))
}

// prose is text in which a template may have left HTML's entities.
func prose(value *fastjson.Value) string { return html.UnescapeString(text(value)) }
