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
		byKey := object{"terms": object{"field": layout.Field(thing), "size": engine.MaxBuckets, "shard_size": engine.MaxBuckets}}
		published := &search{step: "published", selection: articles, aggregation: byKey}
		if err := a.run([]*search{published}); err != nil {
			return nil, err
		}
		if published.reply.truncated() {
			return nil, model.Errorf(model.Invalid, "the articles of this range have over %d of %s: shorten it", engine.MaxBuckets, thing)
		}
		counts := map[string]int64{}
		for _, bucket := range published.reply.buckets() {
			counts[bucket.key()] = bucket.number("doc_count")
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
