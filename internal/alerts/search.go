package alerts

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/pages"
)

const (
	// An article is new while its date of publication is this recent. A bare date can be a day old at birth.
	newFor = 36 * time.Hour
	// It is remembered for longer, in case its date is moved forward or the list of pages is rebuilt.
	rememberedHours = 7 * 24
	// The engine builds an index in memory of the articles in one request.
	articlesPerRequest = 500
)

// recentArticles returns the keys of the articles that were published lately, newest first.
func (s *Service) recentArticles(ctx context.Context, site model.Site) ([]string, error) {
	head, err := ledger.Read(ctx, s.Store, site.ID)
	if err != nil {
		return nil, err
	}
	progress := head.Generations[site.Serving]
	if progress == nil || progress.Indices[layout.Period(layout.Pages)] == "" {
		return nil, nil // nothing was described yet
	}
	index := layout.IndexOf(site.Current(), layout.Period(layout.Pages))
	now := s.Clock()
	results, err := s.Indices.Search(ctx, engine.Search{
		Indices: []string{index.Alias(s.Indices.Prefix, progress.Indices[index.Period])},
		Body: engine.Object{
			"size": engine.MaxHits, "_source": false, "docvalue_fields": []string{"url"}, "sort": engine.Object{"metas.pub_date": "desc"},
			"query": engine.Object{"bool": engine.Object{
				"filter": []engine.Object{
					{"term": engine.Object{layout.ScopeField: layout.Scope(site.Serving, layout.Pages, layout.PageProjection.Kind)}},
					{"range": engine.Object{"metas.pub_date": engine.Object{"gte": now.Add(-newFor).UnixMilli(), "lte": now.UnixMilli()}}},
				},
				"must_not": engine.Object{"term": engine.Object{"metas.page_type": "index"}},
			}},
		},
	})
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, hit := range results[0].Hits.Hits {
		keys = append(keys, fmt.Sprint(hit.Fields["url"]...))
	}
	return keys, nil
}

func hourOf(t time.Time) int64 { return t.UnixMilli() / model.HourMillis }

// beginSearch makes sure that the engine takes a search, and notes the articles that are older than it.
func (s *Service) beginSearch(ctx context.Context, site model.Site, alert Alert) error {
	err := s.ensurePercolator(ctx)
	if err == nil {
		err = s.saveSearch(ctx, alert)
	}
	if err != nil {
		return err
	}
	keys, err := s.recentArticles(ctx, site)
	if err != nil {
		return err
	}
	return s.change(ctx, alert, func(st *state) {
		for _, key := range keys {
			st.Seen[pages.Hash(key)] = hourOf(alert.Created)
		}
	})
}

// evaluateSearches tries every recent article each time, since one may match only once its tags are filled in.
func (s *Service) evaluateSearches(ctx context.Context, site model.Site, searches []Alert) error {
	keys, err := s.recentArticles(ctx, site)
	if err != nil || len(keys) == 0 {
		return err
	}
	if err := s.syncSearches(ctx, site, searches); err != nil {
		return err
	}
	slices.Reverse(keys)
	matches := map[string][]pages.Page{}
	for some := range slices.Chunk(keys, articlesPerRequest) {
		articles, err := pages.Lookup(ctx, s.Store, site.ID, some)
		if err == nil {
			err = s.percolate(ctx, site, articles, matches)
		}
		if err != nil {
			return err
		}
	}
	now := s.Clock()
	for _, alert := range searches {
		err := s.change(ctx, alert, func(st *state) {
			for _, article := range matches[alert.ID] {
				if _, seen := st.Seen[pages.Hash(article.Key)]; !seen {
					st.post(matchMessage(site, alert, article), now)
				}
				st.Seen[pages.Hash(article.Key)] = hourOf(now)
			}
			for hash, hour := range st.Seen {
				if hourOf(now)-hour > rememberedHours {
					delete(st.Seen, hash)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func matchMessage(site model.Site, alert Alert, article pages.Page) Message {
	text := fmt.Sprintf("New on %s for “%s”: %s", site.Domain, escape(alert.Search), link(article.Key, &article.Metas))
	if len(article.Metas.Authors) > 0 {
		text += ", by " + escape(strings.Join(article.Metas.Authors, ", "))
	}
	return Message{Text: text, Type: "match", Alert: alert.ID, Site: site.Domain, Thing: model.Page, Key: article.Key, Metas: &article.Metas}
}
