package tiering

import (
	"context"
	"encoding/json"

	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/model"
)

// Shares returns each site's part of a family's documents, by domain. It reads every document once,
// after which the engine's cache answers for the indices that have not changed.
func Shares(ctx context.Context, indices *engine.Indices, cluster Cluster, family Family) (map[string]float64, error) {
	var aliases []string
	for _, index := range cluster.Indices {
		if absent, _ := index.absentPrimary(); index.Family() == family && !absent {
			aliases = append(aliases, index.Alias(indices.Prefix, index.Token))
		}
	}
	shares := map[string]float64{}
	if aliases == nil {
		return shares, nil
	}
	bySite := engine.Object{"terms": engine.Object{"field": layout.Field(model.SiteThing), "size": engine.MaxBuckets}}
	results, err := indices.Search(ctx, engine.Search{Indices: aliases, Body: engine.Object{"size": 0, "aggs": engine.Object{"sites": bySite}}})
	if err != nil {
		return nil, err
	}
	var counted struct {
		Sites struct {
			Buckets []struct {
				Key  string
				Docs float64 `json:"doc_count"`
			}
		}
	}
	err = json.Unmarshal(results[0].Aggregations, &counted)
	var total float64
	for _, site := range counted.Sites.Buckets {
		total += site.Docs
	}
	for _, site := range counted.Sites.Buckets {
		shares[site.Key] = site.Docs / total
	}
	return shares, err
}
