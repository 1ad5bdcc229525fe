package sheet

import (
	"encoding/csv"
	"io"
	"strconv"

	"byline/internal/newsroom"
)

// Output writes a row for each author or section, with what it published after the figures.
func Output(w io.Writer, ranking *newsroom.OutputRanking) error {
	out := csv.NewWriter(w)
	_ = out.Write(append(header("key"), "articles_published", "views_per_article"))
	for _, row := range ranking.Rows {
		published, perArticle := strconv.FormatInt(row.Published, 10), strconv.FormatFloat(row.ViewsPerArticle, 'f', -1, 64)
		_ = out.Write(append(figures(row.Figures, text(row.Key)), published, perArticle))
	}
	return flush(out)
}
