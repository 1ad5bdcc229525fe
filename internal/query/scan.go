package query

import (
	"byline/internal/layout"
	"byline/internal/model"
)

// Most rows of an export have no more visitors than this, which a sketch of 512 bytes counts.
const fewVisitors = 32

// scan sums every key. For an export it also counts those with few visitors.
func (r *ranker) scan(ask ask) (candidates []candidate, err error) {
	grouping := object{"size": longestList, "sources": []object{{"key": object{"terms": object{"field": layout.Field(r.thing)}}}}}
	figures, sorted := sums(r.metric), string(r.metric)
	if r.metric == model.Visitors {
		figures, sorted = object{}, "most"
	}
	if r.All {
		figures = figuresOfAtMost(fewVisitors)
	}
	figures["most"] = sum(layout.VisitorCountField)
	for len(candidates) < MaxRows {
		page := &search{
			step: "scan " + string(r.thing), selection: r.filters.selecting(r.whole, nil, r.thing), aggregation: object{"composite": grouping, "aggs": figures},
		}
		if !ask([]*search{page}) {
			return nil, errStopped
		}
		entries := page.reply.buckets()
		for _, entry := range entries {
			key, sum := entry.part("key").key(), entry.metric(sorted)
			c := r.bounded(key, sum, sum, true)
			if r.mostVisitors[key] = entry.metric("most"); r.All && r.mostVisitors[key] <= fewVisitors {
				c = r.keep(key, entry)
			}
			candidates, grouping["after"] = append(candidates, c), object{"key": key}
		}
		if len(entries) < longestList {
			return candidates, nil
		}
	}
	return nil, model.Errorf(model.Invalid, "this ranking has over %d rows: shorten the range, or filter it", MaxRows)
}
