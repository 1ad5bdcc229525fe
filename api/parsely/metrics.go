package parsely

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"byline/internal/model"
	"byline/internal/query"
)

var errNoShares = invalid("Byline has no data on shares or interactions on social networks: " +
	"for the views that they bring, use /v2/referrers/social or sort=social_referrals")

// metric is one of Parse.ly's: one of Byline's, perhaps under a filter.
type metric struct {
	name       string
	base       model.Metric
	thing      model.Thing
	key        string
	perVisitor bool
}

var metrics = map[string]metric{
	"views":                 {base: model.PageViews},
	"mobile_views":          {base: model.PageViews, thing: model.Device, key: "mobile"},
	"tablet_views":          {base: model.PageViews, thing: model.Device, key: "tablet"},
	"desktop_views":         {base: model.PageViews, thing: model.Device, key: "desktop"},
	"visitors":              {base: model.Visitors},
	"visitors_new":          {base: model.Visitors, thing: model.VisitorType, key: "new"},
	"visitors_returning":    {base: model.Visitors, thing: model.VisitorType, key: "returning"},
	"engaged_minutes":       {base: model.EngagedSecs},
	"avg_engaged":           {base: model.EngagedSecs, perVisitor: true},
	"avg_engaged_new":       {base: model.EngagedSecs, perVisitor: true, thing: model.VisitorType, key: "new"},
	"avg_engaged_returning": {base: model.EngagedSecs, perVisitor: true, thing: model.VisitorType, key: "returning"},
	"conversions":           {base: model.Conversions},
	"social_referrals":      {base: model.PageViews, thing: model.Channel, key: "social"},
	"fb_referrals":          {base: model.PageViews, thing: model.Referrer, key: "Facebook"},
	"tw_referrals":          {base: model.PageViews, thing: model.Referrer, key: "X"},
	"li_referrals":          {base: model.PageViews, thing: model.Referrer, key: "LinkedIn"},
	"pi_referrals":          {base: model.PageViews, thing: model.Referrer, key: "Pinterest"},
}

// The metrics that routes give unasked.
var (
	views         = metric{name: "views", base: model.PageViews}
	referredViews = metric{name: "referrers_views", base: model.PageViews}
	averageTime   = metric{name: "avg_engaged", base: model.EngagedSecs, perVisitor: true}
)

// metricIn reads the metric that a parameter names.
func (c *call) metricIn(param string, otherwise metric) (metric, error) {
	name := c.params.Get(param)
	m, known := metrics[name]
	switch m.name = name; {
	case name == "" || name == "_hits" || name == otherwise.name:
		return otherwise, nil
	case strings.HasSuffix(name, "_interactions") || name == "_shares":
		return m, errNoShares
	case !known:
		return m, invalid("unknown %s %q: use one of %s", param, name, strings.Join(slices.Sorted(maps.Keys(metrics)), ", "))
	}
	return m, nil
}

// sortBy makes the question one for the metric that a parameter names.
func (c *call) sortBy(param string, otherwise metric) (metric, error) {
	m, err := c.metricIn(param, otherwise)
	if c.question.Sort = m.base; err == nil && m.thing != "" {
		err = c.narrow(m.thing, m.key)
	}
	return m, err
}

func (m metric) of(f query.Figures) float64 {
	value := float64(f.Of(m.base))
	switch {
	case m.perVisitor && f.Visitors == 0:
		return 0
	case m.perVisitor:
		return value / float64(60*f.Visitors)
	case m.base == model.EngagedSecs:
		return value / 60
	}
	return value
}

// compare puts the greater figure first, and breaks ties by key as Byline's rankings do.
func (m metric) compare(a, b query.Row) int {
	return cmp.Or(cmp.Compare(m.of(b.Figures), m.of(a.Figures)), strings.Compare(a.Key, b.Key))
}

// report returns a row's metrics: this one, and beside a ratio its inputs.
func (m metric) report(f query.Figures) map[string]float64 {
	report := map[string]float64{m.name: thousandths(m.of(f))}
	if m.perVisitor {
		readers := strings.TrimPrefix(m.name, averageTime.name)
		report["engaged_minutes"+readers] = thousandths(float64(f.EngagedSecs) / 60)
		report["visitors"+readers], report["views"+readers] = float64(f.Visitors), float64(f.PageViews)
	}
	return report
}

func thousandths(x float64) float64 { return math.Round(x*1000) / 1000 }
