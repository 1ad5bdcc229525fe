package query

import (
	"byline/internal/layout"
	"byline/internal/model"
)

func sum(field string) object { return object{"sum": object{"field": field}} }

// sums adds up some metrics, each under its name. The sum of visitors is an upper bound.
func sums(metrics ...model.Metric) object {
	figures := object{}
	for _, metric := range metrics {
		figures[string(metric)] = sum(layout.MetricField(layout.AllReaders, metric))
	}
	return figures
}

// withFigures adds to a bucket aggregation what reply.figures reads.
func withFigures(aggregation object) object {
	aggregation["aggs"] = figuresOfAtMost(unbounded)
	return aggregation
}

// figuresOfAtMost is for buckets of no more than some visitors. A smaller sketch is quicker, and
// gives the same count while it is at most half full.
func figuresOfAtMost(visitors int64) object {
	figures, precision := sums(model.Metrics...), min(2*min(visitors, layout.PrecisionThreshold), layout.PrecisionThreshold)
	figures[string(model.Visitors)] = object{"cardinality": object{"field": layout.VisitorsField, "precision_threshold": precision}}
	return figures
}

// totals fills in the figures of the whole question.
func (a *asking) totals(into *Figures) task {
	return func(ask ask) error {
		all := &search{step: "totals", selection: a.filters.selecting(a.whole, nil), aggregation: withFigures(object{"filter": object{"match_all": object{}}})}
		ask([]*search{all})
		*into = all.reply.figures()
		return nil
	}
}
