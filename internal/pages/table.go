package pages

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/rules"
	"byline/internal/store"
)

// The table is locked for this many pages at a time, so that live events never wait long behind history.
const pagesPerTurn = 2000

// Table is the writer's side of a site's pages. Its lock orders each change of metadata with each use:
// either a build sees the change, or the change sees the build's days and marks them dirty.
type Table struct {
	ledger *ledger.Writer
	lock   sync.Mutex
}

// NewTable returns the table of a site's writer.
func NewTable(l *ledger.Writer) *Table { return &Table{ledger: l} }

// Use is a page key that documents are about to be built from, with the UTC days of its events.
type Use struct {
	Key         string
	First, Last model.Day
}

// Resolve returns what each page counts as, by position, after recording the days durably.
func (t *Table) Resolve(ctx context.Context, uses []Use) ([]Resolution, error) {
	resolutions := make([]Resolution, 0, len(uses))
	for some := range slices.Chunk(uses, pagesPerTurn) {
		keys := make([]string, len(some))
		for i, use := range some {
			keys[i] = use.Key
		}
		err := t.turn(func(records loaded) error {
			if err := records.loadChains(ctx, t.ledger.Store, t.ledger.SiteID, keys); err != nil {
				return err
			}
			changed := loaded{}
			for _, use := range some {
				resolution := records.resolve(use.Key)
				for _, page := range resolution.Chain {
					if days := page.Days.With(int(use.First), int(use.Last)); !slices.Equal(days, page.Days) {
						page.Days, changed[page.Key] = days, page
					}
				}
				resolutions = append(resolutions, resolution)
			}
			return t.write(ctx, slices.Collect(maps.Values(changed)))
		})
		if err != nil {
			return nil, err
		}
	}
	return resolutions, nil
}

func (t *Table) turn(work func(loaded) error) error {
	t.lock.Lock()
	defer t.lock.Unlock()
	return work(loaded{})
}

func (t *Table) write(ctx context.Context, changed []*Page) error {
	if len(changed) == 0 {
		return nil
	}
	rows := make([]store.Row, len(changed))
	for i, page := range changed {
		rows[i] = store.Row{Ref: ref(t.ledger.SiteID, page.Key), Value: page.encode()}
	}
	return t.ledger.Store.Write(ctx, t.ledger.Stamp(), rows)
}

// Shard returns the described articles of one shard, with every change that was marked before the call.
func (t *Table) Shard(ctx context.Context, shard int) (articles []Page, err error) {
	err = t.turn(func(records loaded) error {
		var aliases []string // one of a loop is the article
		err := eachInShard(ctx, t.ledger.Store, t.ledger.SiteID, shard, func(page Page) error {
			if page.Metas.Empty() {
				return nil
			}
			if articles = append(articles, page); page.AliasOf != "" {
				aliases = append(aliases, page.Key)
			}
			return nil
		})
		if err = cmp.Or(err, records.loadChains(ctx, t.ledger.Store, t.ledger.SiteID, aliases)); err == nil {
			articles = slices.DeleteFunc(articles, func(page Page) bool { return page.AliasOf != "" && records.resolve(page.Key).Article.Key != page.Key })
		}
		return err
	})
	return articles, err
}

// Describe applies claims, under each generation's key for their URLs.
func (t *Table) Describe(ctx context.Context, descriptions []model.Description) error {
	var applied []rules.Site
	for _, progress := range t.ledger.Head().Generations {
		site := rules.Of(progress.Generation)
		if slices.ContainsFunc(applied, func(other rules.Site) bool { return other.FoldPathCase == site.FoldPathCase }) {
			continue
		}
		applied = append(applied, site)
		edits := make([]edit, len(descriptions))
		for i := range descriptions {
			edits[i] = edit{descriptions[i].URL, func(page *Page) { page.describe(&descriptions[i]) }}
		}
		if err := t.edit(ctx, site, edits); err != nil {
			return err
		}
	}
	return nil
}

// Rekey copies all metadata to the keys that other rules give its pages.
func (t *Table) Rekey(ctx context.Context, site rules.Site) error {
	for shard := range Shards {
		articles, err := t.Shard(ctx, shard)
		var edits []edit
		for _, old := range articles {
			edits = append(edits, edit{old.Key, func(page *Page) {
				for field, claim := range old.claims {
					page.offer(field, &old.Metas, claim)
				}
			}})
		}
		if err == nil {
			err = t.edit(ctx, site, edits)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type edit struct {
	url   string
	apply func(*Page)
}

func keysOf(site rules.Site, urls []string) (keys []string) {
	for _, url := range urls {
		link, _ := site.Link(url) // collectors let only good URLs in
		keys = append(keys, link.Page)
	}
	return keys
}

func (t *Table) edit(ctx context.Context, site rules.Site, edits []edit) error {
	for some := range slices.Chunk(edits, pagesPerTurn) {
		urls := make([]string, len(some))
		for i := range some {
			urls[i] = some[i].url
		}
		keys := keysOf(site, urls)
		err := t.turn(func(records loaded) error {
			revision := revision{table: t, records: records, before: map[string]Page{}}
			if err := records.load(ctx, t.ledger.Store, t.ledger.SiteID, keys); err != nil {
				return err
			}
			for i, key := range keys {
				some[i].apply(revision.touch(key))
			}
			if err := revision.pointAliases(ctx, site); err != nil {
				return err
			}
			return revision.commit(ctx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
