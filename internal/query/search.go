package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/model"
)

// Limits of a search.
const (
	MaxMatches     = 60_000 // the engine takes 65,536 values in a filter
	MaxSearchBytes = 500
)

// Search finds articles by title, author, section and tag. With no Sort they come by relevance,
// read or not; with one, those that were read in the range are ranked.
func (s *Service) Search(ctx context.Context, q Question, text string) (*Ranking, error) {
	if len(text) > MaxSearchBytes {
		return nil, model.Errorf(model.Invalid, "the search has %d bytes, and the limit is %d", len(text), MaxSearchBytes)
	}
	return answer(ctx, s, q, "search "+text, func(a *asking, summary Summary) (*Ranking, error) {
		if err := a.admit(a.cost(a.whole, model.Page)); err != nil {
			return nil, err
		}
		summary.Settling = summary.Settling || slices.ContainsFunc(a.frames, func(f *siteFrame) bool {
			return f.progress.DirtyList.Merge(f.progress.BuildingList).Stale != 0
		})
		keys, err := a.matches(text)
		if err != nil || len(keys) == 0 {
			return &Ranking{Summary: summary, Rows: []Row{}}, err
		}
		if a.filters = a.filters.with(model.Page, keys); a.Sort != "" {
			return a.top(summary, model.Page)
		}
		ranking, r := &Ranking{Summary: summary, Rows: []Row{}}, a.ranker(model.Page, a.offset, a.limit())
		shown := keys[min(a.offset, len(keys)):min(a.offset+a.limit(), len(keys))]
		if err := a.together(a.totals(&ranking.Totals), func(ask ask) error { r.count(ask, shown); return nil }); err != nil {
			return nil, err
		}
		for _, key := range shown {
			row := Row{Key: key}
			if figures := r.counted[key]; figures != nil {
				row.Figures = *figures
			}
			ranking.Rows = append(ranking.Rows, row)
		}
		ranking.Next, ranking.Steps = a.next(a.offset+a.limit() < len(keys)), a.explain()
		return ranking, a.describe(model.Page, ranking.Rows)
	})
}

// articles selects, in the list of pages, those that pass the filters on articles.
func (a *asking) articles() (selection, error) {
	ofArticles := filters{keys: maps.Clone(a.filters.keys), pageTypes: a.filters.pageTypes}
	maps.DeleteFunc(ofArticles.keys, func(thing model.Thing, _ []string) bool { return !layout.PageProjection.Has(thing) })
	var (
		indices []string
		sites   []object
		scopes  = map[span][]string{}
	)
	for _, f := range a.frames {
		if f.progress.DirtyList.Missing || f.progress.BuildingList.Missing {
			return selection{}, model.Errorf(model.Unavailable, "the list of %s's articles is being built: try again shortly", f.Domain)
		}
		if token, listed := f.progress.Indices[layout.Period(layout.Pages)]; listed {
			indices = append(indices, layout.IndexOf(f.progress.Generation, layout.Period(layout.Pages)).Alias(a.Indices.Prefix, token))
			scopes[f.published] = append(scopes[f.published], layout.Scope(f.Serving, layout.Pages, layout.PageProjection.Kind))
		}
	}
	for published, some := range scopes {
		site := terms(layout.ScopeField, some)
		if a.filters.byPubDate {
			site = allOf(site, during(layout.PubDateField, published))
		}
		sites = append(sites, site)
	}
	return selection{sortedSet(indices), allOf(append(ofArticles.conditions(), anyOf(sites...))...), []string{string(layout.Pages)}}, nil
}

// matches returns the keys of the articles that have all the words, best first. The last may be unfinished.
func (a *asking) matches(text string) (keys []string, err error) {
	articles, err := a.articles()
	if err != nil || len(articles.indices) == 0 {
		return nil, err
	}
	var ways []object
	for _, kind := range []string{"cross_fields", "bool_prefix"} {
		ways = append(ways, object{"multi_match": object{"query": text, "type": kind, "operator": "and", "fields": []string{"title^3", "labels"}}})
	}
	url := layout.Field(model.Page)
	body := object{
		"size": engine.MaxHits, "track_total_hits": false, "stored_fields": "_none_", "sort": []object{{url: "asc"}, {"_score": "desc"}},
		"query": object{"bool": object{"filter": articles.query, "must": anyOf(ways...)}},
	}
	// Hits come by key, as scores can change between two pages of them.
	scores := map[string]float64{}
	for more := true; more; {
		results, err := a.Indices.Search(a.ctx, engine.Search{Indices: articles.indices, Body: body, Gentle: a.gentle})
		if err != nil {
			return nil, err
		}
		a.steps = append(a.steps, Step{"match", list(articles.kinds), articles.indices, float64(results[0].Took)})
		hits := results[0].Hits.Hits
		for _, hit := range hits {
			key, _ := hit.Sort[0].(string)
			scores[key], _ = hit.Sort[1].(float64)
			body["search_after"] = []any{key, 0}
		}
		if more = len(hits) == engine.MaxHits; len(scores) > MaxMatches {
			return nil, model.Errorf(model.Invalid, "over %d articles match: add a word, or filter by section or publication date", MaxMatches)
		}
	}
	return slices.SortedFunc(maps.Keys(scores), func(x, y string) int {
		return cmp.Or(cmp.Compare(scores[y], scores[x]), strings.Compare(x, y))
	}), nil
}
