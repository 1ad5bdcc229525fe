package web

import (
	"io"

	"byline/api/httpx"
	"byline/internal/model"
	"byline/internal/newsroom"
	"byline/internal/query"
	"byline/internal/sheet"
)

// exporting reports whether the page is wanted as CSV, which has every row.
func (v *visit) exporting() bool {
	v.question.All = v.Params.Get("format") == "csv"
	return v.question.All
}

func (v *visit) download(name string, summary query.Summary, write func(io.Writer) error) error {
	httpx.SetContentType(v.w, sheet.ContentType)
	v.w.Header().Set("Content-Disposition", sheet.Disposition(v.Scope.Name+"-"+name, summary))
	_ = write(v.w) // fails only if the browser is gone
	return nil
}

func (v *visit) exportTimeline(name string) error {
	timeline, err := v.Desk.Timeline(v.ctx, v.question)
	if err != nil {
		return err
	}
	return v.download(name, timeline.Summary, func(w io.Writer) error { return sheet.Timeline(w, timeline) })
}

func (v *visit) exportTop(thing model.Thing) error {
	name := "top-" + string(thing)
	if newsroom.HasOutput(thing) {
		ranking, err := v.Desk.Output(v.ctx, v.question, thing)
		if err != nil {
			return err
		}
		return v.download(name, ranking.Summary, func(w io.Writer) error { return sheet.Output(w, ranking) })
	}
	ranking, err := v.Desk.Top(v.ctx, v.question, thing)
	if err != nil {
		return err
	}
	return v.download(name, ranking.Summary, func(w io.Writer) error { return sheet.Ranking(w, thing, ranking) })
}

func (v *visit) exportSearch(text string) error {
	ranking, err := v.Desk.Search(v.ctx, v.question, text)
	if err != nil {
		return err
	}
	return v.download("search", ranking.Summary, func(w io.Writer) error { return sheet.Ranking(w, model.Page, ranking) })
}
