package parsely

import (
	"cmp"
	"context"
	"slices"

	"byline/internal/model"
	"byline/internal/query"
)

// analytics takes the parts of rankedPath.
func (c *call) analytics(parts []string) (any, error) { return c.ranked(parts, views) }

func (c *call) ranked(parts []string, otherwise metric) (any, error) {
	thing := model.Thing(parts[0])
	if thing == "post" || thing == "" {
		thing = model.Page
	}
	if parts[1] != "" {
		if err := c.narrow(model.Thing(parts[1]), parts[2]); err != nil {
			return nil, err
		}
	}
	m, err := c.sortBy("sort", otherwise)
	if err != nil {
		return nil, err
	}
	top, err := c.top(thing, m)
	if err != nil {
		return nil, err
	}
	return c.list(top, m.name, m, func(row query.Row) object {
		if thing == model.Page {
			return c.post(row)
		}
		return object{string(thing): row.Key}
	}), nil
}

// top returns a ranking from its first row to beyond the page asked for.
func (c *call) top(thing model.Thing, m metric) (query.Ranking, error) {
	q := c.question
	q.All = m.perVisitor // any row may have the best ratio
	ranking, err := leading(c.request.Context(), q, c.page*c.limit+1, func(ctx context.Context, q query.Question) (*query.Ranking, error) {
		return c.Reports.Top(ctx, q, thing)
	})
	slices.SortFunc(ranking.Rows, m.compare)
	return ranking, err
}

// leading returns a copy of a ranking with at least so many rows, if it has them, less the home page
// and its like: they are no posts, and a question cannot leave them out and keep pages of no known type.
func leading(ctx context.Context, q query.Question, wanted int, ask func(context.Context, query.Question) (*query.Ranking, error)) (query.Ranking, error) {
	const spareRows, growth = 20, 8
	for q.Limit = wanted + spareRows; ; q.Limit *= growth {
		q.All = q.All || q.Limit > query.MaxLimit
		shared, err := ask(ctx, q)
		if err != nil {
			return query.Ranking{}, err
		}
		ranking := *shared
		ranking.Rows = slices.DeleteFunc(slices.Clone(ranking.Rows), func(row query.Row) bool { return row.Metas != nil && row.Metas.PageType == "index" })
		if len(ranking.Rows) >= wanted || ranking.Next == "" || q.All {
			return ranking, nil
		}
	}
}

// article finds the article that the url parameter names.
func (c *call) article() (query.Row, error) {
	url, err := c.required("url")
	if err != nil {
		return query.Row{}, err
	}
	return c.Reports.Describe(c.request.Context(), query.Question{Sites: c.question.Sites}, url)
}

func (c *call) postDetail([]string) (any, error) {
	article, err := c.article()
	if err = cmp.Or(err, c.narrow(model.Page, article.Key)); err != nil {
		return nil, err
	}
	shared, err := c.Reports.Top(c.request.Context(), c.question, model.Page)
	if err != nil {
		return nil, err
	}
	ranking := query.Ranking{Summary: shared.Summary}
	if article.Figures = shared.Totals; len(shared.Rows) > 0 || !article.Metas.Empty() {
		ranking.Rows = []query.Row{article}
	}
	return c.list(ranking, views.name, averageTime, func(row query.Row) object {
		post := c.post(row)
		post["visitors"], post[averageTime.name] = row.Visitors, thousandths(averageTime.of(row.Figures))
		return post
	}), nil
}
