package tiering

import (
	"context"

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
	sites := results[0].Aggregations.GetArray("sites", "buckets")
	var total float64
	for _, site := range sites {
		total += site.GetFloat64("doc_count")
	}
	for _, site := range sites {
		shares[string(site.GetStringBytes("key"))] = site.GetFloat64("doc_count") / total
	}
	return shares, nil
}
