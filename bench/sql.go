package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"byline/internal/naive"
)

// sql asks ClickHouse for the same answers that Byline gives: the rows, and the totals.
type sql struct {
	*clickHouse
	rolledUp bool
}

func (s sql) name() string {
	if s.rolledUp {
		return "ClickHouse with rollups"
	}
	return "ClickHouse"
}

func multiValued(thing string) bool { return thing == "author" || thing == "tag" }

// keyOf returns a group's expression on the table of events.
func keyOf(group string) string {
	switch {
	case multiValued(group):
		return "arrayJoin(" + group + "s)"
	case group == "5min":
		return fmt.Sprintf("intDiv(toUInt32(ts), %d)", slotSeconds)
	}
	return group
}

// source is the smallest table that covers a question.
type source struct {
	from, figures string
	key           func(group string) string
}

func (s sql) source(q question, groups ...string) source {
	conditions := []string{fmt.Sprintf("day BETWEEN '%s' AND '%s'", q.first, q.last)}
	if !q.since.IsZero() { // the first condition lets the primary key skip the other days, in any zone
		conditions = []string{fmt.Sprintf("day >= '%s' AND ts >= %d", q.since.Add(-12*time.Hour).Format(time.DateOnly), q.since.Unix())}
	}
	if q.site != allSites {
		conditions = append(conditions, "site = "+quoted(q.data.Domains[q.site]))
	}
	for thing, keys := range q.filters {
		if multiValued(thing) {
			conditions = append(conditions, "hasAny("+thing+"s, ["+quoted(keys...)+"])")
		} else {
			conditions = append(conditions, thing+" IN ("+quoted(keys...)+")")
		}
	}
	table, visitors, key := "events", "uniq(visitor)", keyOf
	needed := append(slices.Collect(maps.Keys(q.filters)), groups...)
	for _, rollup := range rollups {
		lacks := func(column string) bool {
			return column != "day" && column != "site" && !slices.Contains(rollup.columns, column)
		}
		if s.rolledUp && q.since.IsZero() && !slices.ContainsFunc(needed, lacks) {
			table, visitors, key = "by_"+rollup.name, "uniqCombinedMerge(14)(visitor)", func(group string) string { return group }
			break
		}
	}
	return source{
		from:    fmt.Sprintf("FROM %s.%s WHERE %s", q.data.Name, table, strings.Join(conditions, " AND ")),
		figures: "sum(views) AS page_views, " + visitors + " AS visitors, sum(secs) AS engaged_secs, sum(converted) AS conversions", key: key,
	}
}

// ways offers the totals from the same pass or from their own, and a ranking in one step or with visitors for the leaders alone.
func (s sql) ways(q question) (ways []way) {
	group := q.groups()[0]
	rows, whole := s.source(q, q.groups()...), s.source(q)
	totals := "SELECT '', " + whole.figures + " " + whole.from
	if q.report == "details" {
		return []way{s.details(q, rows)}
	}
	grouped := fmt.Sprintf("SELECT %s AS key, %s %s", rows.key(group), rows.figures, rows.from)
	if q.report == "timeline" {
		grouped = strings.Replace(grouped, "SELECT day", "SELECT toUInt16(day)", 1) + " GROUP BY key"
		return []way{s.ask(q, grouped+" WITH TOTALS"), s.ask(q, grouped, totals)}
	}
	// One more row than is needed, since events with no key make one.
	order := fmt.Sprintf(" ORDER BY %s DESC LIMIT %d", q.sort, rankedRows+1)
	ways = append(ways, s.ask(q, grouped+" GROUP BY key"+order, totals))
	if !multiValued(group) {
		ways = append(ways, s.ask(q, grouped+" GROUP BY key WITH TOTALS"+order))
	}
	if q.sort == "page_views" {
		leaders := fmt.Sprintf("SELECT %s AS leader %s GROUP BY leader ORDER BY sum(views) DESC LIMIT %d", rows.key(group), rows.from, rankedRows+1)
		ways = append(ways, s.ask(q, grouped+" AND key IN ("+leaders+") GROUP BY key", totals))
	}
	return ways
}

// ask takes the statement for the rows, and the one for the totals unless that is the same.
func (s sql) ask(q question, statements ...string) way {
	return func(context.Context) (answer, time.Duration, error) {
		results, took, err := s.run(statements...)
		if err != nil {
			return answer{}, 0, err
		}
		totals := results[0].Totals
		if len(results) > 1 {
			totals = results[1].Data[0]
		}
		var rows []naive.Row
		for _, cells := range results[0].Data {
			rows = append(rows, naive.Row{Key: fmt.Sprint(cells[0]), Figures: figuresOf(cells)})
		}
		group := q.groups()[0]
		return answer{figuresOf(totals), map[string][]naive.Row{group: q.ranked(group, rows)}}, took, nil
	}
}

// details reads the page's events once. In each row, the keys of the other groups are empty.
func (s sql) details(q question, rows source) way {
	groups := q.groups()
	keys := append([]string{"toString(toUInt16(day))"}, groups[1:]...)
	statement := fmt.Sprintf("SELECT grouping(%s) = %d, %[1]s, %[3]s %s GROUP BY GROUPING SETS ((%s), ())",
		strings.Join(keys, ", "), 1<<len(keys)-1, rows.figures, rows.from, strings.Join(keys, "), ("))
	return func(context.Context) (answer, time.Duration, error) {
		results, took, err := s.run(statement)
		if err != nil {
			return answer{}, 0, err
		}
		a := answer{groups: map[string][]naive.Row{}}
		for _, cells := range results[0].Data {
			if integer(cells[0]) == 1 {
				a.totals = figuresOf(cells)
			}
			for i, group := range groups {
				a.groups[group] = append(a.groups[group], naive.Row{Key: fmt.Sprint(cells[1+i]), Figures: figuresOf(cells)})
			}
		}
		for _, group := range groups {
			a.groups[group] = q.ranked(group, a.groups[group])
		}
		return a, took, nil
	}
}

// figuresOf reads the last four cells of a row.
func figuresOf(cells []any) naive.Figures {
	if len(cells) < 4 {
		return naive.Figures{}
	}
	cells = cells[len(cells)-4:]
	return naive.Figures{PageViews: integer(cells[0]), Visitors: integer(cells[1]), EngagedSecs: integer(cells[2]), Conversions: integer(cells[3])}
}
