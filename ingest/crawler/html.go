package crawler

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"byline/ingest/metadata"
)

// readTags picks from a document what the tracker picks from a live page.
func readTags(page []byte, contentType string) (tags []metadata.Tag) {
	// The guess looks only at the first kilobyte, which is often plain ASCII.
	if encoding, _, certain := charset.DetermineEncoding(page, contentType); certain || !utf8.Valid(page[:max(0, bytes.LastIndexByte(page, '>'))]) {
		page, _ = encoding.NewDecoder().Bytes(page) // bad bytes are replaced, not reported
	}
	tokens := html.NewTokenizer(bytes.NewReader(page))
	inBody := false
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		name, more := tokens.TagName()
		switch string(name) {
		case "body", "svg": // whose title is a picture's
			inBody = true
		case "title":
			if !inBody && tokens.Next() == html.TextToken {
				tags = append(tags, metadata.Tag{Name: metadata.Title, Content: string(tokens.Text())})
			}
		case "meta":
			a := attributes(tokens, more)
			// Only these families, so that a meta element cannot pass for a title or a link.
			if name := strings.ToLower(cmp.Or(a["property"], a["name"])); name == "author" || strings.ContainsAny(name, ":-") {
				tags = append(tags, metadata.Tag{Name: name, Content: cmp.Or(a["content"], a["value"])})
			}
		case "link":
			if a := attributes(tokens, more); slices.Contains(strings.Fields(strings.ToLower(a["rel"])), "canonical") {
				tags = append(tags, metadata.Tag{Name: metadata.Canonical, Content: a["href"]})
			}
		case "script":
			if strings.EqualFold(attributes(tokens, more)["type"], "application/ld+json") && tokens.Next() == html.TextToken {
				tags = append(tags, metadata.Tag{Name: metadata.LinkedData, Content: string(tokens.Text())})
			}
		}
	}
	return tags
}

func attributes(tokens *html.Tokenizer, more bool) map[string]string {
	found := map[string]string{}
	for more {
		var name, value []byte
		name, value, more = tokens.TagAttr()
		found[string(name)] = string(value)
	}
	return found
}
