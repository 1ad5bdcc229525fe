// Package rollup makes a site's documents follow its archive. Each document is a pure function of
// one bucket's events, the pages' metadata and the rules, and is overwritten, never incremented.
package rollup

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	lru "github.com/hashicorp/golang-lru/v2"

	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/pages"
	"byline/internal/rules"
)

const (
	// With 40 bits, ten million visitors lose about 50 to collisions.
	visitorBits = 40
	noVisitor   = -1
	notCounted  = -1
)

// cell is what one visit did in one slot.
type cell struct {
	slot    int32
	page    int32 // in sheet.pages
	traits  int32 // in sheet.traits
	visitor int64
	counts
}

type counts struct{ views, secs, conversions int64 }

func (c *counts) add(o counts) {
	c.views, c.secs, c.conversions = c.views+o.views, c.secs+o.secs, c.conversions+o.conversions
}

// countsOf returns false for an action that reports do not count.
func countsOf(event *model.Event) (counts, bool) {
	switch event.Action {
	case model.Heartbeat:
		return counts{secs: int64(event.EngagedSecs)}, true
	case model.Pageview:
		return counts{views: 1}, true
	case model.Conversion:
		return counts{conversions: 1}, true
	}
	return counts{}, false
}

// page is a page key as events spell it.
type page struct {
	key     string
	article *article // nil until it is resolved
	changed bool     // the build is for a change of its metadata
}

// article is what one or more page keys count as.
type article struct {
	number int32
	key    string
	metas  model.Metas
	fields string
	// foreign is a page outside the site's domains, which any number of other sites may count too.
	foreign bool
}

// traits are a visit's keys for layout.VisitThings.
type traits struct {
	keys, each [len(layout.VisitThings)]string // each has their fields
	fields     string
}

// hash stands for a long text. A sheet keeps none of an event's own, as each would hold its whole block in memory.
type hash = xxh3.Uint128

// visitKind is all of a visit that decides its traits.
type visitKind struct {
	referrer                 hash
	device, country, segment string
	link                     rules.Link // less its page
	familiarity              model.Familiarity
}

type label struct {
	thing model.Thing
	key   string
}

type knownURL struct {
	link rules.Link
	page int32
}

// sheet holds events classified by one generation's rules, in time order.
type sheet struct {
	rules   rules.Site
	table   *pages.Table
	devices *lru.Cache[string, string]
	// The UTC days that the events may fall on, and the hashes of the pages whose metadata changed.
	first, last model.Day
	changed     []uint64

	cells    []cell
	pages    []page
	resolved int
	traits   []traits

	urls     map[hash]knownURL
	texts    map[string]string
	pageKeys map[string]int32
	articles map[string]*article
	agents   map[hash]string
	labels   map[label]string
	kinds    map[visitKind]int32
	traitsAt map[[len(layout.VisitThings)]string]int32
}

func (s *Site) newSheet(generation model.Generation, from, to int64) *sheet {
	return &sheet{
		rules: rules.Of(generation), table: s.pages, devices: s.devices, first: model.UTCDay(from), last: model.UTCDay(to - 1),
		urls: map[hash]knownURL{}, texts: map[string]string{}, pageKeys: map[string]int32{}, articles: map[string]*article{},
		agents: map[hash]string{}, labels: map[label]string{}, kinds: map[visitKind]int32{}, traitsAt: map[[len(layout.VisitThings)]string]int32{},
	}
}

// add takes events in time order, and returns the cell of each, or notCounted.
func (s *sheet) add(ctx context.Context, events []model.Event) ([]int32, error) {
	placed := make([]int32, len(events))
	latest := make(map[*model.Visit]int32, len(events)/3)
	for i := range events {
		event := &events[i]
		counted, ok := countsOf(event)
		if placed[i] = notCounted; !ok {
			continue
		}
		slot := int32(ledger.SlotOf(event.Millis))
		at, known := latest[event.Visit]
		if !known || at != notCounted && s.cells[at].slot != slot {
			at = s.addCell(event.Visit, slot)
			latest[event.Visit] = at
		}
		if placed[i] = at; at != notCounted {
			s.cells[at].add(counted)
		}
	}
	return placed, s.resolve(ctx)
}

func (s *sheet) addCell(visit *model.Visit, slot int32) int32 {
	device := s.device(visit.UserAgent)
	if device == "" {
		return notCounted
	}
	url := s.url(visit.URL)
	kind := visitKind{xxh3.HashString128(visit.Referrer), cmp.Or(visit.Device, device), visit.Country, visit.Segment, url.link, visit.Familiarity}
	added := cell{slot: slot, page: url.page, traits: s.traitsOf(kind, visit.Referrer), visitor: noVisitor}
	if visit.Visitor != 0 {
		added.visitor = int64((visit.Visitor ^ visit.Visitor>>visitorBits) & (1<<visitorBits - 1))
	}
	s.cells = append(s.cells, added)
	return int32(len(s.cells) - 1)
}

// device returns "" for a bot: today's rules may know one that the collector let in.
func (s *sheet) device(userAgent string) string {
	key := xxh3.HashString128(userAgent)
	device, known := s.agents[key]
	if known {
		return device
	}
	if device, known = s.devices.Get(userAgent); !known {
		if !rules.IsBot(userAgent) {
			device = rules.Device(userAgent)
		}
		s.devices.Add(strings.Clone(userAgent), device)
	}
	s.agents[key] = device
	return device
}

func (s *sheet) url(url string) knownURL {
	key := xxh3.HashString128(url)
	known, ok := s.urls[key]
	if ok {
		return known
	}
	link, err := s.rules.Link(url)
	if err != nil { // the rules have become stricter since it was archived
		link.Page = rules.Text(url, rules.MaxPageBytes)
	}
	if known.page, ok = s.pageKeys[link.Page]; !ok {
		known.page, link.Page = int32(len(s.pages)), strings.Clone(link.Page)
		s.pageKeys[link.Page], s.pages = known.page, append(s.pages, page{key: link.Page})
	}
	known.link = rules.Link{Host: s.keep(link.Host), Campaign: s.keep(link.Campaign), Source: s.keep(link.Source), Medium: s.keep(link.Medium)}
	s.urls[key] = known
	return known
}

// keep returns the sheet's own copy of a short text.
func (s *sheet) keep(text string) string {
	kept, known := s.texts[text]
	if !known {
		kept = strings.Clone(text)
		s.texts[kept] = kept
	}
	return kept
}

func (s *sheet) traitsOf(kind visitKind, referringURL string) int32 {
	at, known := s.kinds[kind]
	if known {
		return at
	}
	kind.device, kind.country, kind.segment = s.keep(kind.device), s.keep(kind.country), s.keep(kind.segment)
	referrer, channel := s.rules.Origin(referringURL, kind.link)
	keys := [...]string{s.keep(referrer), channel, kind.link.Campaign, kind.country, kind.device, kind.familiarity.String(), kind.segment}
	if at, known = s.traitsAt[keys]; !known {
		at = int32(len(s.traits))
		added := traits{keys: keys}
		for i, key := range keys {
			added.each[i] = s.label(layout.VisitThings[i], key)
		}
		added.fields = strings.Join(added.each[:], "")
		s.traitsAt[keys], s.traits = at, append(s.traits, added)
	}
	s.kinds[kind] = at
	return at
}

// label returns the fields of a document that has one key of a thing, or none.
func (s *sheet) label(thing model.Thing, key string) string {
	fields, known := s.labels[label{thing, key}]
	if !known && key != "" {
		if name, ofArticle := strings.CutPrefix(layout.Field(thing), "metas."); ofArticle {
			fields = object("metas", field(name, key))
		} else {
			fields = field(name, key)
		}
		s.labels[label{thing, key}] = fields
	}
	return fields
}

// resolve joins the new pages with their metadata.
func (s *sheet) resolve(ctx context.Context) error {
	fresh := s.pages[s.resolved:]
	uses := make([]pages.Use, len(fresh))
	for i := range fresh {
		uses[i] = pages.Use{Key: fresh[i].key, First: s.first, Last: s.last}
	}
	resolutions, err := s.table.Resolve(ctx, uses)
	for i, resolution := range resolutions {
		record := resolution.Article
		if s.articles[record.Key] == nil {
			s.articles[record.Key] = &article{
				number: int32(len(s.articles)), key: record.Key, metas: record.Metas, fields: articleFields(record.Key, &record.Metas),
				foreign: !model.WithinDomains(rules.HostOf(record.Key), s.rules.Domains),
			}
		}
		fresh[i].article = s.articles[record.Key]
		fresh[i].changed = len(s.changed) > 0 && slices.ContainsFunc(resolution.Chain, func(link *pages.Page) bool {
			return slices.Contains(s.changed, pages.Hash(link.Key))
		})
	}
	s.resolved = len(s.pages)
	return err
}

// between returns the cells of a half-open range. Cells may be reordered within any range that was asked
// for, so ask for the finest first.
func (s *sheet) between(from, to int64) []cell {
	at := func(millis int64) int {
		index, _ := slices.BinarySearchFunc(s.cells, ledger.SlotOf(millis), func(c cell, slot int) int { return int(c.slot) - slot })
		return index
	}
	return s.cells[at(from):at(to)]
}
