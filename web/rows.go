package web

import (
	"context"
	"strings"

	"byline/internal/model"
	"byline/internal/newsroom"
	"byline/internal/query"
	"byline/web/chart"
)

// row is one key of a list or a table.
type row struct {
	query.Row
	Rank  int
	Label string
	// Filter narrows this page to the key, and Details is the key's own page.
	Filter, Details string
	// Value is the figure that the list ranks by. Bar is its percentage of the highest.
	Value, Share string
	Bar          int64

	// Only articles have these.
	Article  bool
	Authors  []option
	Section  *option
	Age      string
	Spark    *chart.Spark
	Source   *option
	Channel  string
	Trending int64 // the views that Spark shows

	Output *newsroom.Output
}

// filter returns this page's URL, narrowed to one key. From one author's page, it leads to the other's.
func (v *visit) filter(thing model.Thing, key string) string {
	if v.isAbout(thing) {
		return v.detailsLink(thing, key)
	}
	return v.Here(string(thing), key)
}

func (v *visit) detailsLink(thing model.Thing, key string) string {
	if v.Tab == "now" || v.Tab == "wall" {
		return v.Link("/details/"+string(thing), string(thing), "", "key", key, rangeParam, "today")
	}
	return v.Link("/details/"+string(thing), string(thing), "", "key", key)
}

// rows prepares a ranking's rows, from the one at first on.
func (v *visit) rows(thing model.Thing, metric model.Metric, totals query.Figures, ranked []query.Row, first int) []row {
	most := int64(1)
	for _, r := range ranked {
		most = max(most, r.Of(metric))
	}
	var rows []row
	for i := first; i < len(ranked); i++ {
		key, value := ranked[i].Key, ranked[i].Of(metric)
		r := row{
			Row: ranked[i], Rank: i + 1, Label: keyLabel(thing, key), Article: thing == model.Page,
			Filter: v.filter(thing, key), Details: v.detailsLink(thing, key),
			Value: spell(metric, value), Share: share(value, totals.Of(metric)), Bar: 100 * value / most,
		}
		if r.Metas != nil {
			v.describe(&r, r.Metas)
		}
		rows = append(rows, r)
	}
	return rows
}

func (v *visit) describe(r *row, metas *model.Metas) {
	if strings.TrimSpace(metas.Title) != "" {
		r.Label = metas.Title
	}
	for _, author := range metas.Authors {
		r.Authors = append(r.Authors, option{Label: author, URL: v.filter(model.Author, author)})
	}
	if metas.Section != "" {
		r.Section = &option{Label: metas.Section, URL: v.filter(model.Section, metas.Section)}
	}
	if !metas.PubDate.IsZero() {
		r.Age = age(metas.PubDate, v.Now)
	}
	if metas.PageType == "index" {
		r.Age = "Index page"
	}
}

// list is a panel with the first few keys of a thing.
type list struct {
	*panel[[]row]
	Thing             model.Thing
	Title, Unit, More string
	// Empty is what it says if it has no rows.
	Empty string
}

func (v *visit) newList(thing model.Thing, unit string, ask func(context.Context) ([]row, query.Summary, error)) list {
	title := thingNames[thing].many
	if thing == model.VisitorType {
		title = "New and returning"
	}
	return list{panel: load(v, ask), Thing: thing, Title: title, Unit: unit, Empty: "Nothing was read in this period."}
}
