package model

import (
	"reflect"
	"time"
)

// Metas describes an article.
type Metas struct {
	Title     string    `json:"title,omitempty"`
	Authors   []string  `json:"authors,omitempty"`
	Section   string    `json:"section,omitempty"`
	Tags      []string  `json:"tags,omitempty"`
	PubDate   time.Time `json:"pub_date,omitzero"`
	PageType  string    `json:"page_type,omitempty"` // "post" or "index"
	WordCount int       `json:"word_count,omitempty"`
	Aliases   []string  `json:"aliases,omitempty"` // other URLs of the same article
}

// Empty reports whether m says nothing.
func (m *Metas) Empty() bool {
	return m == nil || reflect.ValueOf(*m).IsZero()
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

// Description is one origin's claim about a page.
type Description struct {
	URL    string `json:"url"`
	Metas  Metas  `json:"metas"`
	Trust  Trust  `json:"trust"`
	Millis int64  `json:"ms"` // among claims of equal trust, the latest wins
}
