package query

import (
	"slices"

	"byline/internal/layout"
	"byline/internal/model"
)

// Each key's visitors take 16 KB in the engine, in each shard.
const keysPerSearch, searchesPerRound = 1000, 2

// count gets every figure of some keys.
func (r *ranker) count(ask ask, keys []string) bool {
	return r.measure(ask, "count", keys, r.keep, func(some []string) object {
		var most int64
		for _, key := range some {
			bound, known := r.mostVisitors[key]
			if most = max(most, bound); !known {
				most = unbounded
			}
		}
		return figuresOfAtMost(most)
	})
}

// keep takes a key's figures from its bucket.
func (r *ranker) keep(key string, bucket reply) candidate {
	r.counted[key] = new(bucket.figures())
	value := r.counted[key].Of(r.metric)
	return candidate{key: key, lower: value, likely: value, upper: value, exists: true}
}

// sum adds up only the metric of some keys, which costs far less.
func (r *ranker) sum(ask ask, keys []string) bool {
	read := func(key string, bucket reply) candidate {
		return r.bounded(key, bucket.metric("sum"), bucket.metric("sum"), true)
	}
	return r.measure(ask, "sum", keys, read, func([]string) object { return object{"sum": sum(layout.MetricField(layout.AllReaders, r.metric))} })
}

// measure reads all the documents of some keys, and keeps what each one's bucket shows.
func (r *ranker) measure(ask ask, step string, keys []string, read func(key string, bucket reply) candidate, figures func(keys []string) object) bool {
	shared := r.narrow() // each search then costs more than its documents, so all have one selection and are merged
	for round := range slices.Chunk(keys, keysPerSearch*searchesPerRound) {
		var searches []*search
		perSearch := (len(round) + searchesPerRound - 1) / searchesPerRound // side by side, for a shorter wait
		if shared {
			perSearch = max(perSearch, min(len(round), keysPerSearch))
		}
		for some := range slices.Chunk(dealt(round, searchesPerRound), perSearch) {
			only := r.filters
			grouping := object{"field": layout.Field(r.thing), "size": len(some), "shard_size": len(some), "collect_mode": "depth_first"}
			filtered := !shared && r.thing != model.SiteThing
			if filtered {
				only = only.with(r.thing, some)
			}
			if !filtered || r.thing.MultiValued() {
				grouping["include"] = some
			}
			if r.thing == model.Page && len(some) <= few {
				grouping["execution_hint"] = fewPages
			}
			searches = append(searches, &search{
				step: step + " " + string(r.thing), selection: only.selecting(r.whole, nil, r.thing), aggregation: object{"terms": grouping, "aggs": figures(some)},
			})
		}
		if !ask(searches) {
			return false
		}
		for _, key := range round {
			r.known[key] = candidate{key: key, upper: -1}
		}
		for _, s := range searches {
			for _, bucket := range s.reply.buckets() {
				r.known[bucket.key()] = read(bucket.key(), bucket)
			}
		}
	}
	return true
}

// dealt reorders keys as cards are dealt into hands, so that each hand has its share of the large ones.
func dealt(keys []string, hands int) (reordered []string) {
	for hand := range hands {
		for i := hand; i < len(keys); i += hands {
			reordered = append(reordered, keys[i])
		}
	}
	return reordered
}
