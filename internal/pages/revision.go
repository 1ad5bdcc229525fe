package pages

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/rules"
)

// A faulty template may have every article list one alias.
const mostRivals = 8

// revision is a set of changed records, and what they were.
type revision struct {
	table   *Table
	records loaded
	before  map[string]Page
}

func (r *revision) touch(key string) *Page {
	if _, touched := r.before[key]; !touched {
		r.before[key] = *r.records[key]
	}
	return r.records[key]
}

// pointAliases makes the records of aliases agree with the articles that list them.
func (r *revision) pointAliases(ctx context.Context, site rules.Site) error {
	for _, key := range slices.Sorted(maps.Keys(r.before)) {
		article := r.records[key]
		former, current := keysOf(site, r.before[key].Metas.Aliases), keysOf(site, article.Metas.Aliases)
		aliases := slices.Concat(former, current)
		if err := r.records.load(ctx, r.table.ledger.Store, r.table.ledger.SiteID, aliases); err != nil {
			return err
		}
		for _, aliasKey := range slices.DeleteFunc(aliases, func(other string) bool { return other == key }) {
			if err := r.award(ctx, r.touch(aliasKey), key, slices.Contains(current, aliasKey)); err != nil {
				return err
			}
		}
	}
	return nil
}

// award gives an alias to the article with the best claim, now that one of them lists it or no longer does.
func (r *revision) award(ctx context.Context, alias *Page, article string, lists bool) error {
	listers := slices.DeleteFunc(append(slices.Clone(alias.rivals), alias.AliasOf), func(key string) bool { return key == "" || key == article })
	if lists {
		listers = append(listers, article)
	}
	if err := r.records.load(ctx, r.table.ledger.Store, r.table.ledger.SiteID, listers); err != nil {
		return err
	}
	claimOf := func(key string) claim { return r.records[key].claims[len(fields)-1] }
	slices.SortStableFunc(listers, func(a, b string) int { return claimOf(a).compare(claimOf(b)) })
	alias.AliasOf, alias.aliasClaim, alias.rivals = "", claim{}, nil
	if best := len(listers) - 1; best >= 0 {
		alias.AliasOf, alias.aliasClaim, alias.rivals = listers[best], claimOf(listers[best]), listers[max(0, best-mostRivals):best]
	}
	return nil
}

// repointed returns the changed records that count as another page than before, each with all that it led or leads through.
func (r *revision) repointed(ctx context.Context) (map[string][]*Page, error) {
	var keys []string
	for key, before := range r.before {
		if page := r.records[key]; page.AliasOf != before.AliasOf || page.aliasClaim != before.aliasClaim {
			keys = append(keys, key)
		}
	}
	if err := r.records.loadChains(ctx, r.table.ledger.Store, r.table.ledger.SiteID, keys); err != nil || keys == nil {
		return nil, err
	}
	former := loaded{}
	for key, before := range r.before {
		former[key] = &before
	}
	if err := former.loadChains(ctx, r.table.ledger.Store, r.table.ledger.SiteID, keys); err != nil {
		return nil, err
	}
	chains := map[string][]*Page{}
	for _, key := range keys {
		// In a loop, the age of claims decides which page is the article.
		if was, is := former.resolve(key), r.records.resolve(key); was.Chain[0].AliasOf != is.Chain[0].AliasOf || was.Article.Key != is.Article.Key {
			chains[key] = slices.Concat(was.Chain, is.Chain)
		}
	}
	return chains, nil
}

// commit marks what is dirty before it writes, and writes aliases before their articles,
// so that after a crash at any point, applying the same claims again finishes the job.
func (r *revision) commit(ctx context.Context) error {
	var (
		aliases, others []*Page
		listed          uint64
		readOn          = map[int][]uint64{}
	)
	chains, err := r.repointed(ctx)
	if err != nil {
		return err
	}
	for key, before := range r.before {
		page, repointed := r.records[key], chains[key] != nil
		switch {
		case repointed || !slices.Equal(page.rivals, before.rivals):
			aliases = append(aliases, page)
		case !bytes.Equal(page.encode(), before.encode()):
			others = append(others, page)
		}
		for _, link := range chains[key] {
			listed |= 1 << (Hash(link.Key) % Shards)
		}
		if !page.Metas.Equal(&before.Metas) {
			listed |= 1 << (Hash(key) % Shards)
		}
		if repointed || !page.Metas.CountsAs(&before.Metas) {
			for day := range page.Days.All() {
				readOn[day] = append(readOn[day], Hash(key))
			}
		}
	}
	if listed != 0 {
		err := r.table.ledger.Update(ctx, func(tx *ledger.Tx) error {
			if len(readOn) > 0 {
				tx.Corrected = tx.Version
			}
			for _, progress := range tx.Generations {
				progress.DirtyList = progress.DirtyList.Merge(ledger.ListDirt{Shards: listed, Stale: tx.Version})
				for day, hashes := range readOn {
					progress.MarkPages(tx.Version, model.Day(day), hashes)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := r.table.write(ctx, aliases); err != nil {
		return err
	}
	return r.table.write(ctx, others)
}
