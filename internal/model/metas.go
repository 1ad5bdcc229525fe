package model

import (
	"slices"
	"time"
)

// PageTypes lists the values of PageType.
var PageTypes = []string{"post", "index"}

// The most that an article has of each.
const (
	MaxAuthors = 100
	MaxTags    = 200
	MaxAliases = 50
)

// Metas describes an article.
type Metas struct {
	Title     string    `json:"title,omitempty"`
	Authors   []string  `json:"authors,omitempty"`
	Section   string    `json:"section,omitempty"`
	Tags      []string  `json:"tags,omitempty"`
	PubDate   time.Time `json:"pub_date,omitzero"`
	PageType  string    `json:"page_type,omitempty"`
	WordCount int       `json:"word_count,omitempty"`
	Aliases   []string  `json:"aliases,omitempty"` // other URLs of the same article
}

// Empty reports whether m says nothing.
func (m *Metas) Empty() bool {
	return m == nil || m.Equal(&Metas{})
}

// Equal reports whether two descriptions say the same.
func (m *Metas) Equal(o *Metas) bool {
	return m.Title == o.Title && m.WordCount == o.WordCount && slices.Equal(m.Aliases, o.Aliases) && m.CountsAs(o)
}

// CountsAs reports whether two descriptions agree on all that reports rank or filter by.
func (m *Metas) CountsAs(o *Metas) bool {
	return m.Section == o.Section && m.PageType == o.PageType && m.PubDate.Equal(o.PubDate) &&
		slices.Equal(m.Authors, o.Authors) && slices.Equal(m.Tags, o.Tags)
}

// Trust ranks the origins of metadata. A lower one never replaces a higher one.
type Trust uint8

// The values are stored in the catalog.
const (
	TrustTracker Trust = iota + 1
	TrustCrawler
	TrustEvent
	TrustEditor
)

// LesserTrusts names those that an export keeps.
var LesserTrusts = map[Trust]string{TrustTracker: "tracker", TrustCrawler: "crawler"}

// Description is one origin's claim about a page.
type Description struct {
	URL    string
	Metas  Metas
	Trust  Trust
	Millis int64 // among claims of equal trust, the latest wins
}
