package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"byline/internal/naive"
)

// A way is run until both its least number of runs and its time are spent, or until the most.
type effort struct {
	least, most int
	time        time.Duration
}

var (
	warmUp    = effort{1, 12, 500 * time.Millisecond}
	measuring = effort{3, 30, 1500 * time.Millisecond}
)

type measured struct {
	timings
	wrong bool
}

func (m measured) String() string {
	if m.wrong {
		return millis(m.median()) + " (wrong)"
	}
	return millis(m.median())
}

// measure times a system's fastest way to answer, and checks each of the answers that it timed.
func (b *bench) measure(ctx context.Context, s system, q question) (m measured, err error) {
	exact, err := q.data.counter()
	if err != nil {
		return m, err
	}
	turn := 0
	repeat := func(way int, e effort, seen func(question, answer)) (t timings, err error) {
		for began := time.Now(); len(t) < e.least || len(t) < e.most && time.Since(began) < e.time; {
			turn++
			got, took, err := s.ways(q.varied(turn))[way](ctx)
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", s.name(), q, err)
			}
			t = append(t, took)
			seen(q.varied(turn), got)
		}
		return t, nil
	}
	best := 0
	if len(s.ways(q)) > 1 {
		if best, _, _, err = fastest(ctx, s, q); err != nil {
			return m, err
		}
	}
	if _, err := repeat(best, warmUp, func(question, answer) {}); err != nil {
		return m, err
	}
	var checks []func() (wrong bool) // put off, so that counting disturbs no timing
	m.timings, err = repeat(best, measuring, func(q question, got answer) {
		checks = append(checks, func() bool {
			fault := exact.check(q, got, toleranceOf(s))
			if fault != nil {
				b.noteWrong(s, q, fault)
			}
			return fault != nil
		})
	})
	m.wrong = slices.ContainsFunc(checks, func(check func() bool) bool { return check() })
	return m, err
}

// fastest compares a system's ways over the same range, on their second run.
func fastest(ctx context.Context, s system, q question) (best int, got answer, least time.Duration, err error) {
	for way, ask := range s.ways(q) {
		_, _, first := ask(ctx)
		second, took, err := ask(ctx)
		if err = cmp.Or(first, err); err != nil {
			return 0, got, 0, fmt.Errorf("%s, %s: %w", s.name(), q, err)
		}
		if way == 0 || took < least {
			best, got, least = way, second, took
		}
	}
	return best, got, least, nil
}

// compare times questions on Byline and its peers, and prints one table.
func (b *bench) compare(ctx context.Context, title string, questions []question) error {
	peers, err := b.peers(ctx, questions[0].data)
	if err != nil {
		return err
	}
	if err := b.byline.warm(ctx, questions); err != nil {
		return err
	}
	rows := [][]string{{"Question", "Byline", "p95"}}
	for _, peer := range peers {
		rows[0] = append(rows[0], peer.name(), "ratio")
	}
	ratios := make([][]float64, len(peers))
	for _, q := range questions {
		ours, err := b.measure(ctx, b.byline, q)
		if err != nil {
			return err
		}
		cells := []string{q.String(), ours.String(), millis(ours.percentile(95))}
		for i, peer := range peers {
			theirs, err := b.measure(ctx, peer, q)
			if err != nil {
				return err
			}
			ratio := theirs.median().Seconds() / ours.median().Seconds()
			cells, ratios[i] = append(cells, theirs.String(), times(ratio)), append(ratios[i], ratio)
		}
		log.Print(cells)
		rows = append(rows, cells)
	}
	if len(peers) > 0 {
		means := []string{"**Geometric mean**", "", ""}
		for _, r := range ratios {
			means = append(means, "", "**"+times(geometricMean(r))+"**")
		}
		rows = append(rows, means)
	}
	b.report.table(title, rows)
	return nil
}

// warm lets the engine compile its hot paths, as one that has been up for an hour has.
func (s *byline) warm(ctx context.Context, questions []question) error {
	for turn, began := 0, time.Now(); turn < 100 && time.Since(began) < time.Minute; turn++ {
		for _, q := range questions {
			if _, _, err := s.overHTTP(q.varied(turn))(ctx); err != nil {
				return fmt.Errorf("%s: %w", q, err)
			}
		}
	}
	return nil
}

// standard returns the questions that the targets are set on.
func standard(d *dataset, days int) ([]question, error) {
	exact, err := d.counter()
	if err != nil {
		return nil, err
	}
	// The most read article of the range. Front pages have shorter paths.
	article := ""
	for _, article = range exact.leaders(d.timeline().days(days), "page") {
		if strings.Count(article, "/") > 3 {
			break
		}
	}
	questions := []question{
		d.timeline(), d.top("page", "page_views"), d.top("page", "visitors"),
		d.top("author", "page_views"), d.top("tag", "page_views"), d.top("referrer", "page_views"),
		d.details("page", article), d.top("page", "page_views").where("device", "mobile").where("referrer", "Google"),
	}
	for i, q := range questions {
		questions[i] = q.days(days)
	}
	return questions, nil
}

func (b *bench) newsroom(ctx context.Context) error {
	d, l, err := b.imported(ctx, "newsroom")
	if err != nil {
		return err
	}
	if err := b.reportImport(ctx, d, l); err != nil {
		return err
	}
	week, err := standard(d, 7)
	if err != nil {
		return err
	}
	month, err := standard(d, 30)
	if err != nil {
		return err
	}
	if err := b.compare(ctx, "newsroom: reports, medians", append(week, month...)); err != nil {
		return err
	}
	b.reportAge(d)
	var recent []question
	for _, minutes := range []int{60, d.minutesToday(), 24 * 60} {
		recent = append(recent, d.timeline().minutes(minutes), d.top("page", "page_views").minutes(minutes), d.top("referrer", "page_views").minutes(minutes))
	}
	if err := b.compare(ctx, "newsroom: the last hour, today and the last 24 hours, medians", recent); err != nil {
		return err
	}
	return b.export(ctx, d.top("page", "page_views").days(30))
}

func (b *bench) small(ctx context.Context) error {
	d, _, err := b.imported(ctx, "small")
	if err != nil {
		return err
	}
	questions, err := standard(d, 30)
	if err != nil {
		return err
	}
	return b.compare(ctx, "small: reports, medians", questions)
}

func (b *bench) network(ctx context.Context) error {
	d, l, err := b.imported(ctx, "network")
	if err != nil {
		return err
	}
	if err := b.reportImport(ctx, d, l); err != nil {
		return err
	}
	questions, err := standard(d, 365)
	if err != nil {
		return err
	}
	for _, site := range []int{len(d.Domains) / 10, allSites} {
		for _, q := range []question{d.timeline(), d.top("page", "page_views"), d.top("author", "page_views")} {
			questions = append(questions, q.of(site).days(365))
		}
	}
	if err := b.compare(ctx, "network: a year, medians", questions); err != nil {
		return err
	}
	b.reportAge(d)
	const thirteenMonths = 396
	authors := d.top("author", "page_views")
	return b.export(ctx, authors.days(thirteenMonths), authors.of(allSites).days(thirteenMonths))
}

func (b *bench) reportAge(d *dataset) {
	b.report.text("The workload ends at %s, %.0f minutes before these questions.", d.End.Format("15:04 MST"), time.Since(d.End).Minutes())
	if l, loaded := b.ledger.Done["clickhouse/"+d.Name]; loaded {
		b.report.text("ClickHouse keeps %.1f bytes an event, and %.1f with its rollups.", l.perEvent(l.ArchiveBytes), l.perEvent(l.Bytes))
	}
}

// export times rankings with all their rows, as CSV.
func (b *bench) export(ctx context.Context, questions ...question) error {
	rows := [][]string{{"Export", "Rows", "Time"}}
	for _, q := range questions {
		q.allRows = true
		var got answer
		m, err := b.once(ctx, q, func(ctx context.Context) (_ answer, took time.Duration, err error) {
			began := time.Now()
			exported, err := b.byline.Export(ctx, q.request())
			took = time.Since(began)
			got.groups = map[string][]naive.Row{q.thing: exported}
			got.totals = q.data.exact.count(q, "")["totals"] // the file has none
			return got, took, err
		})
		if err != nil {
			return err
		}
		rows = append(rows, []string{q.String(), whole(len(got.groups[q.thing])), m.String()})
	}
	b.report.table(questions[0].data.Name+": CSV export", rows)
	return nil
}

// once times one answer of Byline's, and checks it.
func (b *bench) once(ctx context.Context, q question, ask way) (m measured, err error) {
	exact, err := q.data.counter()
	if err != nil {
		return m, err
	}
	got, took, err := ask(ctx)
	if err != nil {
		return m, fmt.Errorf("%s: %w", q, err)
	}
	fault := exact.check(q, got, toleranceOf(b.byline))
	if fault != nil {
		b.noteWrong(b.byline, q, fault)
	}
	return measured{timings{took}, fault != nil}, nil
}

// noteWrong fails the run if the answer is Byline's. A peer's is marked in its table.
func (b *bench) noteWrong(s system, q question, fault error) {
	log.Printf("WRONG: %s, %s: %v", s.name(), q.request().Path(), fault)
	if _, ours := s.(*byline); ours {
		b.wrong++
	}
}
