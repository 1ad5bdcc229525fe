package model

// Thing is a dimension that reports rank and filter by.
type Thing string

// The things, by their names in the API.
const (
	Page        Thing = "page"
	Author      Thing = "author"
	Section     Thing = "section"
	Tag         Thing = "tag"
	Referrer    Thing = "referrer"
	Channel     Thing = "channel"
	Campaign    Thing = "campaign"
	Country     Thing = "country"
	Device      Thing = "device"
	VisitorType Thing = "visitor_type"
	Segment     Thing = "segment"
	// SiteThing exists in reports that span a customer's sites.
	SiteThing Thing = "site"
)

// Things lists what one site's reports can rank.
var Things = []Thing{Page, Author, Section, Tag, Referrer, Channel, Campaign, Country, Device, VisitorType, Segment}

// Vocabulary lists the keys of the things that have a fixed set of them.
var Vocabulary = map[Thing][]string{
	Channel:     {"search", "social", "ai", "email", "aggregator", "internal", "direct", "other"},
	Device:      {"desktop", "mobile", "tablet", "other"},
	VisitorType: {"new", "returning", "unknown"},
}

// MultiValued reports whether one event can count for several keys of t.
func (t Thing) MultiValued() bool { return t == Author || t == Tag }

// OfArticle reports whether t comes from a page's metadata.
func (t Thing) OfArticle() bool { return t == Author || t == Section || t == Tag }

// Metric is a figure that reports give and sort by.
type Metric string

// The metrics, by their names in the API.
const (
	PageViews   Metric = "page_views"
	Visitors    Metric = "visitors"
	EngagedSecs Metric = "engaged_secs"
	Conversions Metric = "conversions"
)

// Metrics lists every metric.
var Metrics = []Metric{PageViews, Visitors, EngagedSecs, Conversions}
