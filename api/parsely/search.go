package parsely

import (
	"cmp"
	"context"
	"slices"

	"byline/internal/model"
	"byline/internal/query"
)

// The orders of a search and of recommendations.
const (
	byScore   = "score"
	byPubDate = "pub_date"
)

// relatedCandidates is how many posts are considered for sharing a tag, and again an author or the section.
const relatedCandidates = 500

func (c *call) order() (string, error) {
	order := cmp.Or(c.params.Get("sort"), byScore)
	if order != byScore && order != byPubDate {
		return "", invalid("unknown sort %q: use score or pub_date", order)
	}
	return order, nil
}

func newestFirst(a, b query.Row) int { return b.Metas.PubDate.Compare(a.Metas.PubDate) }

func (c *call) search([]string) (any, error) {
	text, noText := c.required("q")
	order, badOrder := c.order()
	_, badBoost := c.metricIn("boost", views)
	if err := cmp.Or(noText, badOrder, badBoost); err != nil {
		return nil, err
	}
	c.question.All = order == byPubDate
	found, err := leading(c.request.Context(), c.question, c.page*c.limit+1, func(ctx context.Context, q query.Question) (*query.Ranking, error) {
		return c.Reports.Search(ctx, q, text)
	})
	if err != nil {
		return nil, err
	}
	if order == byPubDate {
		slices.SortStableFunc(found.Rows, newestFirst)
	}
	return c.list(found, order, views, c.post), nil
}

// related recommends posts that were read in the period, and have something in common with one.
func (c *call) related([]string) (any, error) {
	article, noArticle := c.article()
	order, badOrder := c.order()
	filters := c.question.Filters
	boost, badBoost := c.sortBy("boost", views)
	if err := cmp.Or(noArticle, badOrder, badBoost); err != nil {
		return nil, err
	}
	anyReader := c.question
	anyReader.Filters = filters
	found, err := c.candidates(anyReader, article)
	if err == nil && boost.thing != "" {
		err = c.refigure(found.Rows)
	}
	if err != nil {
		return nil, err
	}
	scores := map[string]int{}
	for _, row := range found.Rows {
		scores[row.Key] = inCommon(article.Metas, row.Metas)
	}
	found.Rows = slices.DeleteFunc(found.Rows, func(row query.Row) bool { return row.Key == article.Key || scores[row.Key] == 0 })
	slices.SortFunc(found.Rows, func(a, b query.Row) int { return cmp.Or(scores[b.Key]-scores[a.Key], boost.compare(a, b)) })
	if order == byPubDate {
		slices.SortStableFunc(found.Rows, newestFirst)
	}
	return c.list(found, order, boost, c.post), nil
}

// refigure gives pages their figures under the call's own question.
func (c *call) refigure(rows []query.Row) error {
	for some := range slices.Chunk(rows, query.MaxFilterValues) {
		var keys []string
		for _, row := range some {
			keys = append(keys, row.Key)
		}
		q := c.question.With(model.Page, keys...)
		q.All = true
		ranking, err := c.Reports.Top(c.request.Context(), q, model.Page)
		if err != nil {
			return err
		}
		figures := map[string]query.Figures{}
		for _, row := range ranking.Rows {
			figures[row.Key] = row.Figures
		}
		for i := range some {
			some[i].Figures = figures[some[i].Key]
		}
	}
	return nil
}

func (c *call) candidates(asked query.Question, article query.Row) (found query.Ranking, err error) {
	labels, seen := labelsOf(article.Metas), map[string]bool{}
	if len(labels) == 0 {
		return found, model.Errorf(model.NotFound, "Byline knows no tag, author or section of %s, and so nothing related to it", article.Key)
	}
	for thing, keys := range labels {
		q := asked
		if _, filtered := q.Filters[thing]; !filtered {
			q = q.With(thing, keys...)
		}
		top, err := leading(c.request.Context(), q, relatedCandidates, func(ctx context.Context, q query.Question) (*query.Ranking, error) {
			return c.Reports.Top(ctx, q, model.Page)
		})
		if err != nil {
			return found, err
		}
		found.Summary = top.Summary
		for _, row := range top.Rows {
			if !seen[row.Key] {
				found.Rows, seen[row.Key] = append(found.Rows, row), true
			}
		}
	}
	return found, nil
}

func labelsOf(metas *model.Metas) map[model.Thing][]string {
	labels := map[model.Thing][]string{}
	for thing, keys := range map[model.Thing][]string{model.Tag: metas.Tags, model.Author: metas.Authors, model.Section: {metas.Section}} {
		if len(keys) > 0 && keys[0] != "" {
			labels[thing] = keys
		}
	}
	return labels
}

// inCommon counts what two articles share. A tag says more about the subject than an author or a section.
func inCommon(a, b *model.Metas) (score int) {
	others := labelsOf(b)
	for thing, keys := range labelsOf(a) {
		for _, key := range keys {
			switch {
			case !slices.Contains(others[thing], key):
			case thing == model.Tag:
				score += 2
			default:
				score++
			}
		}
	}
	return score
}
