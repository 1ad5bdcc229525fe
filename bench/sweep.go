package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"byline/internal/naive"
)

const worstListed = 5

func (b *bench) sweepChosen(ctx context.Context) error {
	for _, name := range b.Sweep {
		d, _, err := b.imported(ctx, name)
		if err != nil {
			return err
		}
		if len(d.Domains) == 1 {
			err = b.sweep(ctx, d, d.Name, 0, 30)
		} else if err = b.sweep(ctx, d, d.Name+", the largest site", 0, 365); err == nil {
			err = b.sweep(ctx, d, d.Name+", all sites", allSites, 365)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// everyQuestion crosses every thing and sort with every kind of filter. Filters take the most read keys, which cost the most.
func everyQuestion(exact *counter, site, days int) (questions []question) {
	whole := exact.timeline().of(site).days(days)
	leaders := func(thing string, count int) []string {
		keys := exact.leaders(whole, thing)
		return keys[:min(count, len(keys))]
	}
	filtered := func(q question, thing string, count int) question { return q.where(thing, leaders(thing, count)...) }
	articles := whole.where("page_type", "post")
	articles.pubFrom = exact.End.AddDate(0, 0, -days)
	scopes := []question{
		whole, filtered(whole, "device", 1), filtered(whole, "page", 1), filtered(whole, "author", 1), filtered(whole, "tag", 2),
		filtered(filtered(whole, "country", 1), "referrer", 1), articles,
	}
	things := naive.Things
	if site == allSites {
		scopes, things = scopes[:2], append(slices.Clone(things), "site")
	}
	for _, q := range scopes {
		questions = append(questions, q)
		q.report, q.interval = "top", ""
		for _, q.thing = range things {
			for _, q.sort = range naive.Sorts {
				questions = append(questions, q)
			}
		}
	}
	for _, thing := range things {
		if thing != "site" {
			questions = append(questions, exact.details(thing, leaders(thing, 1)[0]).of(site).days(days))
		}
	}
	return questions
}

// sweep asks every question once, and then times the slowest with more care.
func (b *bench) sweep(ctx context.Context, d *dataset, title string, site, days int) error {
	exact, err := d.counter()
	if err != nil {
		return err
	}
	peers, err := b.peers(ctx, d)
	if err != nil {
		return err
	}
	questions := everyQuestion(exact, site, days)
	log.Printf("sweeping %d questions on %s", len(questions), title)
	type timed struct {
		question
		took time.Duration
	}
	var (
		all                 timings
		slowest             []timed
		slow, failed, wrong int
	)
	for _, q := range questions {
		m, err := b.once(ctx, q, b.byline.overHTTP(q))
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			failed++
			b.noteWrong(b.byline, q, err)
			continue
		case m.wrong:
			wrong++
		}
		if m.median() > time.Second {
			slow++
			log.Printf("%s: %s", m, q)
		}
		all, slowest = append(all, m.median()), append(slowest, timed{q, m.median()})
	}
	if len(all) == 0 {
		return fmt.Errorf("no question on %s was answered", d.Name)
	}
	slices.SortFunc(slowest, func(a, b timed) int { return cmp.Compare(b.took, a.took) })
	rows := [][]string{{"Question", "First time", "Again, over HTTP", "With the CLI", "ClickHouse"}}
	for _, q := range slowest[:min(worstListed, len(slowest))] {
		cells := []string{q.String(), millis(q.took)}
		for turn, ask := range []func(question) way{b.byline.overHTTP, b.byline.byCommand} {
			m, err := b.once(ctx, q.varied(turn+2), ask(q.varied(turn+2)))
			if err != nil {
				return err
			}
			cells = append(cells, m.String())
		}
		theirs := "not asked"
		if b.wants("clickhouse") && q.pubFrom.IsZero() { // its table has no dates of publication
			_, got, took, err := fastest(ctx, peers[0], q.question)
			if err != nil {
				return err
			}
			theirs = measured{timings{took}, exact.check(q.question, got, toleranceOf(peers[0])) != nil}.String()
		}
		rows = append(rows, append(cells, theirs))
	}
	b.report.table(title+": the worst questions", rows)
	b.report.text("Of %d questions, %d took more than 1 s, %d failed and %d were wrong. The median is %s, and p95 %s.",
		len(questions), slow, failed, wrong, millis(all.median()), millis(all.percentile(95)))
	return nil
}
