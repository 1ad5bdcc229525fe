package alerts

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"byline/internal/engine"
	"byline/internal/model"
	"byline/internal/pages"
)

// The index of saved searches is a copy of the catalog, mended before each use, so it can be thrown away.
// It is used through an alias, which a write cannot create by accident with the wrong mapping.
func (s *Service) index() string { return s.Indices.Prefix + "alerts" }
func (s *Service) alias() string { return s.index() + "_searches" }

func (s *Service) ensurePercolator(ctx context.Context) error {
	err := s.Indices.Do(ctx, http.MethodPut, "/"+s.index(), engine.Definition{
		Settings: engine.Object{"number_of_shards": 1, "auto_expand_replicas": "0-1"},
		Mappings: engine.Object{"dynamic": "strict", "properties": engine.Object{
			"site": engine.Object{"type": "keyword"}, "query": engine.Object{"type": "percolator"}, "words": engine.Object{"type": "text"},
		}},
		Aliases: engine.Object{s.alias(): engine.Object{}},
	}, nil)
	switch {
	case engine.Refused(err, "resource_already_exists_exception"):
		return nil
	case engine.Refused(err, "mapper_parsing_exception") && strings.Contains(err.Error(), "[percolator]"):
		return invalid("saved searches need the search engine's percolator module, and this distribution lacks it: spike alerts work without it")
	}
	return err
}

func (s *Service) saveSearch(ctx context.Context, alert Alert) error {
	return s.Indices.Do(ctx, http.MethodPut, "/"+s.alias()+"/_doc/"+alert.ID+"?require_alias=true&refresh=true", engine.Object{
		"site": alert.SiteID,
		"query": engine.Object{"simple_query_string": engine.Object{
			"query": alert.Search, "fields": []string{"words"}, "default_operator": "and", "flags": "AND|OR|NOT|PHRASE|PREFIX|PRECEDENCE|WHITESPACE",
		}},
	}, nil)
}

func (s *Service) forgetSearch(ctx context.Context, id string) error {
	return s.Indices.Do(ctx, http.MethodDelete, "/"+s.alias()+"/_doc/"+id+"?refresh=true", nil, nil)
}

// findSearches returns those of a site's saved searches that pass the filters.
func (s *Service) findSearches(ctx context.Context, site model.Site, filters ...engine.Object) ([]engine.Hit, error) {
	results, err := s.Indices.Search(ctx, engine.Search{Indices: []string{s.alias()}, Body: engine.Object{
		"size": engine.MaxHits, "_source": false,
		"query": engine.Object{"bool": engine.Object{"filter": append(filters, engine.Object{"term": engine.Object{"site": site.ID}})}},
	}})
	if err != nil {
		return nil, err
	}
	return results[0].Hits.Hits, nil
}

func (s *Service) syncSearches(ctx context.Context, site model.Site, searches []Alert) error {
	saved, err := s.findSearches(ctx, site)
	if engine.Refused(err, engine.IndexNotFound) {
		err = s.ensurePercolator(ctx)
	}
	if err != nil {
		return err
	}
	for _, alert := range searches {
		if !slices.ContainsFunc(saved, func(hit engine.Hit) bool { return hit.ID == alert.ID }) {
			err = errors.Join(err, s.saveSearch(ctx, alert))
		}
	}
	for _, hit := range saved {
		if !slices.ContainsFunc(searches, func(alert Alert) bool { return alert.ID == hit.ID }) {
			_ = s.forgetSearch(ctx, hit.ID) // it does no harm meanwhile
		}
	}
	return err
}

// percolate adds each article to the matches of the searches that find it, by their ids.
func (s *Service) percolate(ctx context.Context, site model.Site, articles []pages.Page, matches map[string][]pages.Page) error {
	documents := make([]engine.Object, len(articles))
	for i, article := range articles {
		metas := article.Metas
		documents[i] = engine.Object{"words": slices.Concat([]string{metas.Title, metas.Section}, metas.Authors, metas.Tags)}
	}
	hits, err := s.findSearches(ctx, site, engine.Object{"percolate": engine.Object{"field": "query", "documents": documents}})
	for _, hit := range hits {
		for _, slot := range hit.Fields["_percolator_document_slot"] {
			if at, isNumber := slot.(float64); isNumber {
				matches[hit.ID] = append(matches[hit.ID], articles[int(at)])
			}
		}
	}
	return err
}
