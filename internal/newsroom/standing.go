package newsroom

import (
	"context"

	"byline/internal/model"
	"byline/internal/query"
)

// Standing places an article among those of its section that were read in a range, by page views.
type Standing struct {
	query.Summary
	Key     string `json:"key"`
	Section string `json:"section,omitempty"`
	// AmongNew is true if it was published in the range. It is then set only against others that were,
	// as any new article beats a section's whole back catalogue.
	AmongNew bool `json:"among_new"`
	// Articles includes this one. It is 0 if this one has no section, or was not read.
	Articles int `json:"articles"`
	Rank     int `json:"rank,omitempty"`
	// Percentile is the share of the others that had fewer views, rounded down. It needs others.
	Percentile  *int  `json:"percentile,omitempty"`
	MedianViews int64 `json:"median_page_views"`
}

// Standing finds where a page stands in its section.
func (d Desk) Standing(ctx context.Context, q query.Question, page string) (*Standing, error) {
	own, err := d.Top(ctx, everyRow(q.With(model.Page, page)), model.Page)
	if err != nil {
		return nil, err
	}
	standing := &Standing{Summary: own.Summary, Key: page}
	if len(own.Rows) == 0 || own.Rows[0].Metas == nil || own.Rows[0].Metas.Section == "" {
		return standing, nil
	}
	article := own.Rows[0]
	standing.Key, standing.Section = article.Key, article.Metas.Section
	q = q.With(model.Section, standing.Section)
	delete(q.Filters, model.Page) // With made a copy
	if published := article.Metas.PubDate; !published.Before(own.From) && published.Before(own.To) {
		standing.AmongNew, q = true, publishedIn(q, own.Summary)
	}
	peers, err := d.ViewsByPage(ctx, q)
	if err != nil {
		return nil, err
	}
	q.PageTypes = []string{"index"}
	fronts, err := d.ViewsByPage(ctx, q)
	standing.place(peers, fronts)
	return standing, err
}

// place takes the article's views from the same answer as its peers', since both grow meanwhile.
func (s *Standing) place(peers, fronts map[string]int64) {
	own, read := peers[s.Key]
	if !read {
		return
	}
	var views []float64
	var above, below int
	for key, theirs := range peers {
		if _, front := fronts[key]; front && key != s.Key {
			continue
		}
		views = append(views, float64(theirs))
		if theirs > own {
			above++
		} else if theirs < own {
			below++
		}
	}
	s.Articles, s.Rank, s.MedianViews = len(views), above+1, median(views)
	if len(views) > 1 {
		s.Percentile = new(100 * below / (len(views) - 1))
	}
}
