package exporter

import (
	"context"

	"byline/internal/model"
	"byline/internal/pages"
	"byline/internal/rules"
	"byline/internal/store"
)

// described is the pages whose metadata an export has yet to write. It holds only their hashes.
type described struct {
	store  store.Store
	siteID string
	rules  rules.Site
	left   map[uint64]bool
}

type description struct {
	metas *model.Metas
	from  string // see model.Submission
}

func newDescribed(s store.Store, site model.Site) *described {
	return &described{store: s, siteID: site.ID, rules: rules.Of(site.Current()), left: map[uint64]bool{}}
}

func (d *described) list(ctx context.Context) error {
	return pages.Each(ctx, d.store, d.siteID, func(page pages.Page) error {
		if !page.Metas.Empty() && d.keyOf(page.Key) == page.Key { // else it is a key under another generation's rules
			d.left[pages.Hash(page.Key)] = true
		}
		return nil
	})
}

func (d *described) keyOf(url string) string {
	link, _ := d.rules.Link(url) // collectors let only good URLs in
	return link.Page
}

// take returns, by position, the metadata for those events that are their page's first.
func (d *described) take(ctx context.Context, events []model.Event) (map[int]description, error) {
	var (
		keys      []string
		positions []int
		seen      = map[string]bool{}
	)
	for i := 0; i < len(events) && len(d.left) > 0; i++ {
		if url := events[i].URL; !seen[url] {
			seen[url] = true
			if key := d.keyOf(url); d.left[pages.Hash(key)] {
				delete(d.left, pages.Hash(key))
				keys, positions = append(keys, key), append(positions, i)
			}
		}
	}
	found, err := pages.Lookup(ctx, d.store, d.siteID, keys)
	firsts := make(map[int]description, len(found))
	for i := 0; i < len(found) && err == nil; i++ {
		firsts[positions[i]], err = d.describe(ctx, &found[i])
	}
	return firsts, err
}

func (d *described) eachLeft(ctx context.Context, visit func(url string, about description) error) error {
	if len(d.left) == 0 {
		return nil
	}
	return pages.Each(ctx, d.store, d.siteID, func(page pages.Page) error {
		if !d.left[pages.Hash(page.Key)] {
			return nil
		}
		about, err := d.describe(ctx, &page)
		if err != nil {
			return err
		}
		return visit(page.Key, about)
	})
}

// describe leaves out the aliases that the page has lost to a later claim, as an export does not keep the age of claims.
func (d *described) describe(ctx context.Context, page *pages.Page) (description, error) {
	metas := page.Metas
	keys := make([]string, len(metas.Aliases))
	for i, alias := range metas.Aliases {
		keys[i] = d.keyOf(alias)
	}
	records, err := pages.Lookup(ctx, d.store, d.siteID, keys)
	if err != nil {
		return description{}, err
	}
	articles, err := pages.Articles(ctx, d.store, d.siteID, keys)
	metas.Aliases = nil
	for i, article := range articles {
		if keys[i] == page.Key || records[i].AliasOf == page.Key && article.Key != keys[i] {
			metas.Aliases = append(metas.Aliases, absolute(d.rules.Domains[0], page.Metas.Aliases[i]))
		}
	}
	return description{&metas, model.LesserTrusts[page.Trust()]}, err
}
