// Package sheet writes reports as CSV that is safe to open in a spreadsheet.
package sheet

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"byline/internal/model"
	"byline/internal/query"
)

// ContentType is the media type of what this package writes.
const ContentType = "text/csv; charset=utf-8"

// File systems take 255 bytes, and a domain alone can have that many.
const maxFileNameBytes = 150

// Ranking writes a row for each key. Pages have their metadata after the figures.
func Ranking(w io.Writer, thing model.Thing, ranking *query.Ranking) error {
	out := csv.NewWriter(w)
	names := header("key")
	if thing == model.Page {
		names = append(names, "title", "authors", "section", "tags", "pub_date")
	}
	_ = out.Write(names) // the writer keeps its first error for flush
	for _, row := range ranking.Rows {
		cells := figures(row.Figures, text(row.Key))
		if thing == model.Page {
			cells = append(cells, metas(row.Metas)...)
		}
		_ = out.Write(cells)
	}
	return flush(out)
}

// Timeline writes a row for each bucket.
func Timeline(w io.Writer, timeline *query.Timeline) error {
	out := csv.NewWriter(w)
	_ = out.Write(header("ts"))
	for _, point := range timeline.Rows {
		_ = out.Write(figures(point.Figures, point.Time.Format(time.RFC3339)))
	}
	return flush(out)
}

// Details writes the totals, the timeline and each breakdown. The first column says which a row belongs to.
func Details(w io.Writer, details *query.Details) error {
	out := csv.NewWriter(w)
	_ = out.Write(header("part", "key"))
	_ = out.Write(figures(details.Totals, "totals", text(details.Key)))
	for _, point := range details.Timeline {
		_ = out.Write(figures(point.Figures, "timeline", point.Time.Format(time.RFC3339)))
	}
	for _, thing := range slices.Sorted(maps.Keys(details.Breakdowns)) {
		for _, row := range details.Breakdowns[thing] {
			_ = out.Write(figures(row.Figures, string(thing), text(row.Key)))
		}
	}
	return flush(out)
}

// Disposition returns the Content-Disposition of a report's file, named after its subject and its days.
func Disposition(subject string, summary query.Summary) string {
	name := strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.') {
			return r
		}
		return '-'
	}, subject)
	name = strings.TrimLeft(name[:min(len(name), maxFileNameBytes)], ".-")
	first, last := model.Date(summary.From), model.Date(summary.To.Add(-time.Millisecond))
	return `attachment; filename="` + name + "_" + first.String() + "_" + last.String() + `.csv"`
}

func flush(out *csv.Writer) error {
	out.Flush()
	return out.Error()
}

func header(cells ...string) []string {
	for _, metric := range model.Metrics {
		cells = append(cells, string(metric))
	}
	return cells
}

func figures(f query.Figures, cells ...string) []string {
	for _, metric := range model.Metrics {
		cells = append(cells, strconv.FormatInt(f.Of(metric), 10))
	}
	return cells
}

func metas(m *model.Metas) []string {
	if m == nil {
		m = &model.Metas{}
	}
	published := ""
	if !m.PubDate.IsZero() {
		published = m.PubDate.Format(time.RFC3339)
	}
	return []string{text(m.Title), text(strings.Join(m.Authors, " | ")), text(m.Section), text(strings.Join(m.Tags, " | ")), published}
}

// text keeps a spreadsheet from running a cell as a formula, which quoting does not.
// In many languages, spreadsheets begin a new cell at each semicolon.
func text(cell string) string {
	parts := strings.Split(cell, ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@\t\r\n＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
