package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"byline/internal/model"
	"byline/internal/query"
)

const titleColumns = 60

// Ordering holds the flags of reports that rank.
type Ordering struct {
	Sort  string `placeholder:"METRIC" help:"page_views, visitors, engaged_secs or conversions."`
	Limit string `placeholder:"N" help:"How many rows. Default: 20."`
}

// Paging holds the flags of reports that come in pages.
type Paging struct {
	Ordering
	Cursor string `help:"Go on from a JSON answer's \"next\"."`
}

// Bucketing holds the flag of reports that have a timeline.
type Bucketing struct {
	Interval string `help:"minute, 5min, hour, day, week or month. Default: one that suits the range."`
}

// ThingArg is the first argument of reports on a thing.
type ThingArg struct {
	Thing string `arg:"" help:"page, author, section, tag, referrer, channel, campaign, country, device, visitor_type, segment or site."`
}

type topCmd struct {
	ThingArg
	Paging
	Question
}

func (c *topCmd) Run(ctx context.Context, console *Console) error {
	thing, err := query.ParseThing(c.Thing)
	if err != nil {
		return err
	}
	own := map[string]string{"sort": c.Sort, "limit": c.Limit, "cursor": c.Cursor}
	return report(ctx, console, &c.Question, "/top/"+c.Thing, own, func(r *query.Ranking) error { return showRanking(console, thing, r) })
}

type searchCmd struct {
	Words []string `arg:"" help:"What to search for. The best match comes first, unless --sort is given."`
	Paging
	Question
}

func (c *searchCmd) Run(ctx context.Context, console *Console) error {
	own := map[string]string{"q": strings.Join(c.Words, " "), "sort": c.Sort, "limit": c.Limit, "cursor": c.Cursor}
	return report(ctx, console, &c.Question, "/search", own, func(r *query.Ranking) error { return showRanking(console, model.Page, r) })
}

type timelineCmd struct {
	Bucketing
	Question
}

func (c *timelineCmd) Run(ctx context.Context, console *Console) error {
	return report(ctx, console, &c.Question, "/timeline", map[string]string{"interval": c.Interval}, func(t *query.Timeline) error {
		if err := showPoints(console, t.Interval, t.Rows); err != nil {
			return err
		}
		return showSummary(console, t.Summary)
	})
}

type detailsCmd struct {
	ThingArg
	Name string `arg:"" optional:"" name:"key" help:"The page's URL, the author's name, and so on."`
	Key  string `hidden:""` // as the API spells it
	Bucketing
	Ordering
	Question
}

func (c *detailsCmd) Run(ctx context.Context, console *Console) error {
	thing, err := query.ParseThing(c.Thing)
	if err != nil {
		return err
	}
	key := cmp.Or(c.Name, c.Key)
	if key == "" {
		return fmt.Errorf("say which %s: `byline details %[1]s KEY`, with a key from `byline top %[1]s`", thing)
	}
	own := map[string]string{"key": key, "interval": c.Interval, "sort": c.Sort, "limit": c.Limit}
	return report(ctx, console, &c.Question, "/details/"+c.Thing, own, func(d *query.Details) error { return showDetails(console, d) })
}

func showDetails(console *Console, details *query.Details) error {
	console.Say("%s", details.Key)
	if m := details.Metas; m != nil {
		facts := slices.DeleteFunc([]string{m.Title, strings.Join(m.Authors, ", "), m.Section}, func(fact string) bool { return fact == "" })
		console.Say("%s", strings.Join(facts, " · "))
	}
	console.Say("")
	if err := showPoints(console, details.Interval, details.Timeline); err != nil {
		return err
	}
	for _, thing := range slices.Sorted(maps.Keys(details.Breakdowns)) {
		if rows := details.Breakdowns[thing]; len(rows) > 0 {
			console.Say("")
			if err := showRows(console, thing, rows); err != nil {
				return err
			}
		}
	}
	return showSummary(console, details.Summary)
}

func showRanking(console *Console, thing model.Thing, ranking *query.Ranking) error {
	if err := showRows(console, thing, ranking.Rows); err != nil {
		return err
	}
	if err := showSummary(console, ranking.Summary); err != nil {
		return err
	}
	if ranking.Next != "" {
		console.Note("There are more rows: raise --limit, or use --csv for all.")
	}
	return nil
}

func figuresHeader(first string) []string {
	return []string{strings.ToUpper(first), "VIEWS", "VISITORS", "ENGAGED SECS", "CONVERSIONS"}
}

func figuresRow(first any, f query.Figures) []any {
	return []any{first, f.PageViews, f.Visitors, f.EngagedSecs, f.Conversions}
}

func showRows(console *Console, thing model.Thing, rows []query.Row) error {
	header := figuresHeader(string(thing))
	lines := make([][]any, len(rows))
	titled := false
	for i, row := range rows {
		lines[i] = figuresRow(row.Key, row.Figures)
		if row.Metas != nil && row.Metas.Title != "" {
			lines[i], titled = append(lines[i], shorten(row.Metas.Title, titleColumns)), true
		}
	}
	if titled {
		header = append(header, "TITLE")
	}
	return console.Table(header, lines)
}

func showPoints(console *Console, interval query.Interval, points []query.Point) error {
	layout := time.DateOnly
	if slices.Index(query.Intervals, interval) < slices.Index(query.Intervals, query.Day) {
		layout = "2006-01-02 15:04 -07:00" // an hour comes twice when clocks go back
	}
	lines := make([][]any, len(points))
	for i, point := range points {
		lines[i] = figuresRow(point.Time.Format(layout), point.Figures)
	}
	return console.Table(figuresHeader(string(interval)), lines)
}

func showSummary(console *Console, s query.Summary) error {
	console.Say("")
	console.Say("In all: %d views, %d visitors, %d engaged seconds and %d conversions, from %s to %s.",
		s.Totals.PageViews, s.Totals.Visitors, s.Totals.EngagedSecs, s.Totals.Conversions, s.From.Format(time.RFC3339), s.To.Format(time.RFC3339))
	if s.Lags(time.Now()) {
		console.Note("The server is behind: events are included up to %s.", s.CompleteThrough.Format(time.RFC3339))
	}
	if s.Settling {
		console.Note("Late events or corrections in this range are still being applied.")
	}
	if s.RotatingIDs {
		console.Note("Some readers have a new id each day, and count as a visitor once a day.")
	}
	if len(s.Steps) == 0 {
		return nil
	}
	steps := make([][]any, len(s.Steps))
	for i, step := range s.Steps {
		steps[i] = []any{step.Name, step.Projection, int64(step.Millis), strings.Join(step.Indices, ", ")}
	}
	console.Say("")
	return console.Table([]string{"STEP", "PROJECTION", "MS", "INDICES"}, steps)
}
