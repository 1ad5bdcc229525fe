package web

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"byline/api/httpx"
	"byline/internal/model"
	"byline/internal/newsroom"
	"byline/internal/query"
)

const tableRows = 50

// table is a page that holds one ranking.
type table struct {
	*panel[tableRange]
	Thing   model.Thing
	Heading string
	Columns []column
	// Orders are offered by a search.
	Orders    []option
	HasOutput bool
}

type column struct {
	option
	Metric model.Metric
}

// tableRange is the part of a ranking that is shown.
type tableRange struct {
	Rows           []row
	Totals         query.Figures
	First, Last    int
	Previous, Next string
}

// ranker asks for a ranking. One of authors or sections comes with each row's output.
type ranker func(context.Context, query.Question) (*query.Ranking, []newsroom.Output, error)

func top(v *visit) error {
	thing, err := query.ParseThing(httpx.PathParam(v.r, "thing"))
	if err != nil {
		return err
	}
	v.question.Sort = v.metric()
	if v.exporting() {
		return v.exportTop(thing)
	}
	page, err := v.table(thing, func(ctx context.Context, q query.Question) (*query.Ranking, []newsroom.Output, error) {
		if !newsroom.HasOutput(thing) {
			ranking, err := v.Desk.Top(ctx, q, thing)
			return ranking, nil, err
		}
		ranking, err := v.Desk.Output(ctx, q, thing)
		if err != nil {
			return nil, nil, err
		}
		plain, outputs := ranking.Split()
		return plain, outputs, nil
	})
	if err != nil {
		return err
	}
	return v.render("top", thingNames[thing].many, page)
}

func search(v *visit) error {
	text := strings.TrimSpace(v.Params.Get("q"))
	switch {
	case text == "":
		return v.render("search", "Search", nil)
	case v.exporting():
		return v.exportSearch(text)
	}
	page, err := v.table(model.Page, func(ctx context.Context, q query.Question) (*query.Ranking, []newsroom.Output, error) {
		ranking, err := v.Desk.Search(ctx, q, text)
		return ranking, nil, err
	})
	if err != nil {
		return err
	}
	page.Orders = []option{
		{"Best match", v.Here("sort", ""), v.question.Sort == ""},
		{"Most read", v.Here("sort", string(model.PageViews)), v.question.Sort != ""},
	}
	return v.render("search", text, page)
}

// table pages by position rather than by cursor, so that a page's URL stays good while the figures grow.
func (v *visit) table(thing model.Thing, rank ranker) (*table, error) {
	skip, err := strconv.Atoi(cmp.Or(v.Params.Get(skipParam), "0"))
	if err != nil || skip < 0 || skip > query.MaxLimit-tableRows {
		return nil, model.Errorf(model.Invalid, "a table shows its first %s rows: export it for the rest", number(query.MaxLimit))
	}
	t := &table{Thing: thing, Heading: thingNames[thing].one, HasOutput: newsroom.HasOutput(thing)}
	for _, metric := range model.Metrics {
		t.Columns = append(t.Columns, column{option{metricNames[metric], v.Here("sort", string(metric)), metric == v.question.Sort}, metric})
	}
	q := v.question
	q.Limit = skip + tableRows
	t.panel = load(v, func(ctx context.Context) (tableRange, query.Summary, error) {
		ranking, outputs, err := rank(ctx, q)
		if err != nil {
			return tableRange{}, query.Summary{}, err
		}
		shown := tableRange{Rows: v.rows(thing, v.metric(), ranking.Totals, ranking.Rows, skip), Totals: ranking.Totals, First: skip + 1, Last: len(ranking.Rows)}
		for i := skip; i < len(outputs); i++ {
			shown.Rows[i-skip].Output = &outputs[i]
		}
		if skip > 0 {
			shown.Previous = v.Here(skipParam, strconv.Itoa(max(0, skip-tableRows)))
		}
		if ranking.Next != "" {
			shown.Next = v.Here(skipParam, strconv.Itoa(q.Limit))
		}
		return shown, ranking.Summary, nil
	})
	return t, nil
}
