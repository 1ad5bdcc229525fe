package naive

import (
	"cmp"
	"slices"
	"time"
)

// Things lists what one site's reports rank and filter by.
var Things = []string{"page", "author", "section", "tag", "referrer", "channel", "campaign", "country", "device", "visitor_type", "segment"}

// Sorts lists the metrics.
var Sorts = []string{"page_views", "visitors", "engaged_secs", "conversions"}

// Figures are the metrics of a row or a report.
type Figures struct {
	PageViews   int64 `json:"page_views"`
	Visitors    int64 `json:"visitors"`
	EngagedSecs int64 `json:"engaged_secs"`
	Conversions int64 `json:"conversions"`
}

func (f *Figures) field(metric string) *int64 {
	return map[string]*int64{
		"": &f.PageViews, "page_views": &f.PageViews, "visitors": &f.Visitors, "engaged_secs": &f.EngagedSecs, "conversions": &f.Conversions,
	}[metric]
}

// Row is a row of a ranking, with Key, or of a timeline, with Time.
type Row struct {
	Key   string    `json:"key"`
	Time  time.Time `json:"ts"`
	Metas *Metas    `json:"metas"`
	Figures
}

func total(facts []*fact) (sum Figures) {
	visitors := map[string]bool{}
	for _, f := range facts {
		sum.PageViews += f.PageViews
		sum.EngagedSecs += f.EngagedSecs
		sum.Conversions += f.Conversions
		if f.visitor != "" {
			visitors[f.visitor] = true
		}
	}
	sum.Visitors = int64(len(visitors))
	return sum
}

// matching returns a site's facts in a span that pass a question's filters.
func (s *Site) matching(q Question, within, published span) (found []*fact) {
	facts := s.counted()
	for i := range facts {
		f := &facts[i]
		passes := within.holds(f.time)
		if q.PubFrom != "" || q.PubTo != "" {
			passes = passes && !f.metas.PubDate.IsZero() && published.holds(f.metas.PubDate)
		}
		for thing, wanted := range q.Filters {
			passes = passes && slices.ContainsFunc(f.keys[thing], func(key string) bool { return slices.Contains(wanted, key) })
		}
		if passes {
			found = append(found, f)
		}
	}
	return found
}

// rowsOf returns a thing's rows in no order. With only, it returns just those keys.
func rowsOf(facts []*fact, thing string, only []string) (rows []Row) {
	byKey := map[string][]*fact{}
	for _, f := range facts {
		for _, key := range f.keys[thing] {
			if only == nil || slices.Contains(only, key) {
				byKey[key] = append(byKey[key], f)
			}
		}
	}
	for key, own := range byKey {
		row := Row{Key: key, Figures: total(own)}
		if thing == "page" {
			row.Metas = &own[0].metas
		}
		rows = append(rows, row)
	}
	return rows
}

func rank(rows []Row, metric string) {
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(*b.field(metric), *a.field(metric)), cmp.Compare(a.Key, b.Key))
	})
}
