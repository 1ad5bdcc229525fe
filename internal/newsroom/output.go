package newsroom

import (
	"context"
	"math"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"byline/internal/model"
	"byline/internal/query"
)

// Output is what an author or a section published in a range.
type Output struct {
	Published int64 `json:"articles_published"`
	// ViewsPerArticle counts only those articles' views, so that an old hit does not flatter a quiet week.
	ViewsPerArticle float64 `json:"views_per_article"`
}

// OutputRow is a row of a ranking, with its output.
type OutputRow struct {
	query.Row
	Output
}

// OutputRanking ranks authors or sections.
type OutputRanking struct {
	query.Summary
	Rows []OutputRow `json:"rows"`
	Next string      `json:"next,omitempty"`
}

// HasOutput reports whether a thing publishes articles.
func HasOutput(thing model.Thing) bool { return thing == model.Author || thing == model.Section }

// Output ranks authors or sections as Top does, and says what each published in the range.
func (d Desk) Output(ctx context.Context, q query.Question, thing model.Thing) (*OutputRanking, error) {
	if !HasOutput(thing) {
		return nil, model.Errorf(model.Invalid, "a %s publishes nothing: use author or section", thing)
	}
	ranking, err := d.Top(ctx, q, thing)
	if err != nil {
		return nil, err
	}
	q = publishedIn(q, ranking.Summary)
	var published map[string]int64
	ofNew, ofFronts := &query.Ranking{}, &query.Ranking{}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { published, err = d.Published(ctx, q, thing); return err })
	group.Go(func() (err error) { ofNew, err = d.Top(ctx, everyRow(q), thing); return err })
	if q.PageTypes == nil || slices.ContainsFunc(q.PageTypes, func(typed string) bool { return strings.EqualFold(typed, "index") }) {
		fronts := everyRow(q)
		fronts.PageTypes = []string{"index"}
		group.Go(func() (err error) { ofFronts, err = d.Top(ctx, fronts, thing); return err })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	views := map[string]int64{}
	for _, row := range ofNew.Rows {
		views[row.Key] = row.PageViews
	}
	for _, row := range ofFronts.Rows { // they are no articles
		views[row.Key] = max(0, views[row.Key]-row.PageViews)
	}
	answer := &OutputRanking{Summary: ranking.Summary, Next: ranking.Next, Rows: make([]OutputRow, len(ranking.Rows))}
	for i, row := range ranking.Rows {
		answer.Rows[i].Row = row
		if count := published[row.Key]; count > 0 {
			answer.Rows[i].Output = Output{count, math.Round(10*float64(views[row.Key])/float64(count)) / 10}
		}
	}
	return answer, nil
}

// OutputOf says what the one author or section that the question is filtered by published, read or not.
func (d Desk) OutputOf(ctx context.Context, q query.Question, thing model.Thing, key string) (Output, query.Summary, error) {
	ranking, err := d.Output(ctx, everyRow(q), thing)
	if err != nil {
		return Output{}, query.Summary{}, err
	}
	if at := slices.IndexFunc(ranking.Rows, func(row OutputRow) bool { return row.Key == key }); at >= 0 {
		return ranking.Rows[at].Output, ranking.Summary, nil
	}
	published, err := d.Published(ctx, publishedIn(q, ranking.Summary), thing)
	return Output{Published: published[key]}, ranking.Summary, err
}

// publishedIn keeps to the articles that were published in the range, unless the question has chosen its own.
func publishedIn(q query.Question, used query.Summary) query.Question {
	switch {
	case q.PubFrom != "" || q.PubTo != "":
	case q.From != "": // dates are each site's own
		q.PubFrom, q.PubTo = q.From, q.To
	default:
		q.PubFrom, q.PubTo = instant(used.From), instant(used.To)
	}
	return q
}

func everyRow(q query.Question) query.Question {
	q.All, q.Cursor, q.Sort = true, "", model.PageViews
	return q
}

// Split returns the ranking as Top gives it, and each row's output.
func (r *OutputRanking) Split() (*query.Ranking, []Output) {
	ranking, outputs := &query.Ranking{Summary: r.Summary, Next: r.Next}, make([]Output, len(r.Rows))
	for i, row := range r.Rows {
		ranking.Rows, outputs[i] = append(ranking.Rows, row.Row), row.Output
	}
	return ranking, outputs
}
