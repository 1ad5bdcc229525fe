package pages

import (
	"context"
	"slices"
	"strings"

	"byline/internal/store"
)

// loaded is a set of records, by key.
type loaded map[string]*Page

// load adds the records of keys that it lacks.
func (l loaded) load(ctx context.Context, s store.Store, siteID string, keys []string) error {
	var missing []string
	for _, key := range keys {
		if _, known := l[key]; !known {
			l[key], missing = nil, append(missing, key)
		}
	}
	found, err := Lookup(ctx, s, siteID, missing)
	for i := range found {
		l[missing[i]] = &found[i]
	}
	return err
}

// loadChains adds the records of keys, and of all that they are aliases of.
func (l loaded) loadChains(ctx context.Context, s store.Store, siteID string, keys []string) error {
	for followed := map[string]bool{}; len(keys) > 0; {
		if err := l.load(ctx, s, siteID, keys); err != nil {
			return err
		}
		var targets []string
		for _, key := range keys {
			if target := l[key].AliasOf; target != "" && !followed[target] {
				followed[target], targets = true, append(targets, target)
			}
		}
		keys = targets
	}
	return nil
}

// Resolution says what a page key counts as.
type Resolution struct {
	Article *Page
	// Chain lists the records that led to the article, starting with the key's own.
	Chain []*Page
}

func (l loaded) resolve(key string) Resolution {
	chain := []*Page{l[key]}
	for {
		last := chain[len(chain)-1]
		if last.AliasOf == "" {
			return Resolution{last, chain}
		}
		// An article that got its old address back makes a loop. The oldest claim in it is the outdated one.
		if at := slices.Index(chain, l[last.AliasOf]); at >= 0 {
			return Resolution{slices.MinFunc(chain[at:], olderAlias), chain}
		}
		chain = append(chain, l[last.AliasOf])
	}
}

func olderAlias(a, b *Page) int {
	if order := a.aliasClaim.compare(b.aliasClaim); order != 0 {
		return order
	}
	return strings.Compare(a.Key, b.Key)
}

// Articles returns, by position, the page that each key counts as: its own, unless it is an alias.
func Articles(ctx context.Context, s store.Store, siteID string, keys []string) ([]*Page, error) {
	records := loaded{}
	if err := records.loadChains(ctx, s, siteID, keys); err != nil {
		return nil, err
	}
	articles := make([]*Page, len(keys))
	for i, key := range keys {
		articles[i] = records.resolve(key).Article
	}
	return articles, nil
}
