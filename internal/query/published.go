package query

import (
	"context"

	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/model"
)

// Published counts, for each author, section or tag, the articles that pass the question's filters on
// articles, whether or not they were read. Index pages are no articles.
func (s *Service) Published(ctx context.Context, q Question, thing model.Thing) (map[string]int64, error) {
	return answer(ctx, s, q, "published "+string(thing), func(a *asking, _ Summary) (map[string]int64, error) {
		articles, err := a.articles()
		if err == nil {
			err = a.admit(0)
		}
		if err != nil {
			return nil, err
		}
		articles.query = object{"bool": object{"filter": articles.query, "must_not": terms(layout.PageTypeField, []string{"index"})}}
		var reply struct {
			Others  int64 `json:"sum_other_doc_count"`
			Buckets []struct {
				Key      string
				Articles int64 `json:"doc_count"`
			}
		}
		byKey := object{"terms": object{"field": layout.Field(thing), "size": engine.MaxBuckets, "shard_size": engine.MaxBuckets}}
		if err := a.run([]*search{{step: "published", selection: articles, aggregation: byKey, into: &reply}}); err != nil {
			return nil, err
		}
		if reply.Others > 0 {
			return nil, model.Errorf(model.Invalid, "the articles of this range have over %d of %s: shorten it", engine.MaxBuckets, thing)
		}
		counts := map[string]int64{}
		for _, bucket := range reply.Buckets {
			counts[bucket.Key] = bucket.Articles
		}
		return counts, nil
	})
}

// Describe returns the key and the metadata of the article at a URL, with no figures.
func (s *Service) Describe(ctx context.Context, q Question, url string) (Row, error) {
	return answer(ctx, s, q.With(model.Page, url), "describe", func(a *asking, _ Summary) (Row, error) {
		rows := []Row{{Key: a.filters.keys[model.Page][0]}}
		err := a.describe(model.Page, rows)
		return rows[0], err
	})
}
