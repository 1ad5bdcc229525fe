package layout

import "byline/internal/model"

// The fields that the templates in package migrations map.
const (
	ScopeField        = "scope"
	TimeField         = "ts"
	DayField          = "day"
	VisitorsField     = "visitors"
	VisitorCountField = "visitor_count"
	// EstimateField is the engine's count of a document's own visitors. Details and single visitors have none.
	EstimateField = "visitor_estimate"
	PubDateField  = "metas.pub_date"
	PageTypeField = "metas.page_type"
)

// Field returns the field that holds a thing's keys.
func Field(thing model.Thing) string {
	switch thing {
	case model.Page:
		return "url"
	case model.Author:
		return "metas.authors"
	case model.Section:
		return "metas.section"
	case model.Tag:
		return "metas.tags"
	}
	return string(thing)
}

// Scope returns the one term that selects a generation's documents of a grain and kind.
func Scope(generationID string, grain Grain, kind string) string {
	return ScopePrefix(generationID) + string(grain) + "/" + kind
}

// ScopePrefix begins the scope of each of a generation's documents.
func ScopePrefix(generationID string) string { return generationID + "/" }

// AllReaders is the split of a metric that every document has.
const AllReaders = "$all"

// SplitThings are those by whose keys page documents also split views and seconds.
var SplitThings = []model.Thing{model.Device, model.VisitorType, model.Channel}

// Split names the part of a metric that falls on one key of a split thing.
func Split(thing model.Thing, key string) string {
	if thing == model.Channel { // a channel and a device can both be "other"
		return "via_" + key
	}
	return key
}

// MetricField returns the field whose sum is a metric. For visitors, the sum is an upper bound.
func MetricField(split string, metric model.Metric) string {
	if metric == model.Visitors {
		return VisitorCountField
	}
	return "metrics." + split + "/" + string(metric)
}

// MinHeavy is the least value of a metric at which an hour's or a day's page document also indexes it
// under HeavyField, so that rankings can skip the long tail. Most documents are below it.
var MinHeavy = map[model.Metric]int64{model.PageViews: 2, model.Visitors: 2, model.EngagedSecs: 120, model.Conversions: 1}

// AlwaysHeavy is under each HeavyField of a page outside its site's domains. So a ranking across sites
// skips a page's documents only on the sites that it belongs to.
const AlwaysHeavy = 1 << 53

// HeavyField returns the indexed copy of a metric.
func HeavyField(metric model.Metric) string { return "heavy." + string(metric) }

// PrecisionThreshold gives the engine's HyperLogLog 2^14 registers, which thinned sets depend on.
const PrecisionThreshold = 3000
