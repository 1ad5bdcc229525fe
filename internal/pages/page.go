// Package pages keeps each page's metadata, and the days on which it was read,
// so that a correction recomputes only those.
package pages

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"byline/internal/model"
	"byline/internal/store"
	"byline/internal/wire"
)

// Shards is the number of partitions that a site's pages are spread over.
const Shards = 64

// Page is the record of one page key.
type Page struct {
	Key   string
	Metas model.Metas
	// AliasOf is the key of the article that this URL is a copy of.
	AliasOf string
	// Days are the UTC days whose documents were built from this record.
	Days model.Runs

	claims     [len(fields)]claim
	aliasClaim claim
	// rivals are the other articles that list this URL as an alias, weakest claim first.
	rivals []string
}

// claim says who last set a field, and when.
type claim struct {
	trust  model.Trust
	millis int64
}

func (c claim) compare(o claim) int {
	return cmp.Or(cmp.Compare(c.trust, o.trust), cmp.Compare(c.millis, o.millis))
}

// fields copy one field each, in the stored order of their claims.
var fields = [...]func(to, from *model.Metas){
	func(to, from *model.Metas) { to.Title = from.Title },
	func(to, from *model.Metas) { to.Authors = from.Authors },
	func(to, from *model.Metas) { to.Section = from.Section },
	func(to, from *model.Metas) { to.Tags = from.Tags },
	func(to, from *model.Metas) { to.PubDate = from.PubDate },
	func(to, from *model.Metas) { to.PageType = from.PageType },
	func(to, from *model.Metas) { to.WordCount = from.WordCount },
	func(to, from *model.Metas) { to.Aliases = from.Aliases },
}

// Trust returns the most trusted origin that has described the page, or 0.
func (p *Page) Trust() (trust model.Trust) {
	for _, claim := range p.claims {
		trust = max(trust, claim.trust)
	}
	return trust
}

// describe applies a claim. An event speaks only for the fields that it has; the others speak for all.
func (p *Page) describe(description *model.Description) {
	if description.Trust == model.TrustTracker && p.Trust() != 0 {
		return
	}
	var stated model.Metas
	for i, copyField := range fields {
		stated = model.Metas{}
		if copyField(&stated, &description.Metas); description.Trust != model.TrustEvent || !stated.Empty() {
			p.offer(i, &stated, claim{description.Trust, description.Millis})
		}
	}
}

func (p *Page) offer(field int, from *model.Metas, offered claim) {
	order := offered.compare(p.claims[field])
	if order == 0 && offered.trust == model.TrustEvent { // events of one instant may arrive in any order
		order = bytes.Compare(fieldBytes(field, from), fieldBytes(field, &p.Metas))
	}
	if order >= 0 {
		fields[field](&p.Metas, from)
		p.claims[field] = offered
	}
}

func fieldBytes(field int, from *model.Metas) wire.Writer {
	var (
		alone   model.Metas
		encoded wire.Writer
	)
	fields[field](&alone, from)
	encoded.Metas(&alone)
	return encoded
}

// Hash stands for a page key in the ledger.
func Hash(key string) uint64 { return xxh3.HashString(key) }

// Partition returns where one shard of a site's pages is stored.
func Partition(siteID string, shard int) string {
	return siteID + "/pages/" + string([]byte{'0' + byte(shard/10), '0' + byte(shard%10)})
}

func ref(siteID, key string) store.Ref {
	return store.Ref{Partition: Partition(siteID, int(Hash(key)%Shards)), Key: key}
}

func (p *Page) encode() []byte {
	w := make(wire.Writer, 0, 256)
	w.Metas(&p.Metas)
	w.Text(p.AliasOf)
	var previous int64
	for _, claim := range append(p.claims[:], p.aliasClaim) {
		w.Len(int(claim.trust))
		w.Int(claim.millis - previous)
		previous = claim.millis
	}
	w.Len(len(p.Days))
	last := 0
	for _, run := range p.Days {
		w.Len(run[0] - last)
		w.Len(run[1] - run[0])
		last = run[1]
	}
	if len(p.rivals) > 0 { // few have any
		w.Texts(p.rivals)
	}
	return w
}

func decode(key string, value []byte) (Page, error) {
	page := Page{Key: key}
	if value == nil {
		return page, nil
	}
	r := wire.NewReader(string(value))
	page.Metas, page.AliasOf = r.Metas(), r.Text()
	var millis int64
	next := func() claim {
		trust := model.Trust(r.Uint())
		millis += r.Int()
		return claim{trust, millis}
	}
	for i := range page.claims {
		page.claims[i] = next()
	}
	page.aliasClaim = next()
	page.Days = make(model.Runs, r.Len())
	last := 0
	for i := range page.Days {
		first := last + int(r.Uint())
		last = first + int(r.Uint())
		page.Days[i] = [2]int{first, last}
	}
	if r.More() {
		page.rivals = r.Texts()
	}
	if err := r.Err(); err != nil {
		return page, fmt.Errorf("the record of page %s: %w", key, err)
	}
	return page, nil
}

// Lookup returns pages by position. One that was never seen has only its Key.
func Lookup(ctx context.Context, s store.Store, siteID string, keys []string) ([]Page, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	refs := make([]store.Ref, len(keys))
	for i, key := range keys {
		refs[i] = ref(siteID, key)
	}
	values, err := s.Get(ctx, refs)
	found := make([]Page, len(values))
	for i := 0; i < len(values) && err == nil; i++ {
		found[i], err = decode(keys[i], values[i])
	}
	return found, err
}

// Each visits every page that was read or described, in no useful order.
func Each(ctx context.Context, s store.Store, siteID string, visit func(Page) error) error {
	for shard := range Shards {
		if err := eachInShard(ctx, s, siteID, shard, visit); err != nil {
			return err
		}
	}
	return nil
}

func eachInShard(ctx context.Context, s store.Store, siteID string, shard int, visit func(Page) error) error {
	return s.Scan(ctx, store.Range{Partition: Partition(siteID, shard)}, func(key string, value []byte) error {
		page, err := decode(key, value)
		if err != nil {
			return err
		}
		return visit(page)
	})
}

// Crawled returns when the crawler last described the page, or the zero time.
func (p *Page) Crawled() time.Time {
	for _, claim := range p.claims {
		if claim.trust == model.TrustCrawler {
			return time.UnixMilli(claim.millis)
		}
	}
	return time.Time{}
}
