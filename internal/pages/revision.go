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
		offered := article.claims[len(fields)-1]
		for _, aliasKey := range aliases {
			switch alias := r.touch(aliasKey); {
			case aliasKey == key:
			case slices.Contains(current, aliasKey) && offered.compare(alias.aliasClaim) >= 0:
				alias.AliasOf, alias.aliasClaim = key, offered
			case !slices.Contains(current, aliasKey) && alias.AliasOf == key:
				alias.AliasOf, alias.aliasClaim = "", claim{}
			}
		}
	}
	return nil
}

// commit marks what is dirty before it writes, and writes aliases before their articles,
// so that after a crash at any point, applying the same claims again finishes the job.
func (r *revision) commit(ctx context.Context) error {
	var (
		aliases, others []*Page
		listed          uint64
		readOn          = map[int][]uint64{}
	)
	for key, before := range r.before {
		page := r.records[key]
		repointed := page.AliasOf != before.AliasOf || page.aliasClaim != before.aliasClaim && r.pointsBack(page)
		switch {
		case repointed:
			aliases = append(aliases, page)
		case !bytes.Equal(page.encode(), before.encode()):
			others = append(others, page)
		}
		if repointed || !page.Metas.Equal(&before.Metas) {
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

// pointsBack reports whether an alias's article is itself an alias, in which case the age of claims can matter.
func (r *revision) pointsBack(alias *Page) bool {
	article := r.records[alias.AliasOf]
	return article != nil && article.AliasOf != ""
}
