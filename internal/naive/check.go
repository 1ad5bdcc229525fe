package naive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

const (
	defaultLimit  = 20
	breakdownRows = 10
	standardError = 0.0081
)

// Check asks a question, and says how the answer differs from the naive count. Call Sync first.
// Now is the server's time: it bounds the widening of instants, and an open end or a span needs it exactly.
func (c Client) Check(ctx context.Context, now time.Time, q Question) (Answer, error) {
	answer, err := c.Ask(ctx, q)
	if err == nil {
		err = c.compare(ctx, now, q, answer)
	}
	if err != nil {
		err = fmt.Errorf("GET %s: %w", q.Path(), err)
	}
	return answer, err
}

// CheckAll checks the daily timeline, and up to 1,000 rows of every thing, between two dates.
func (c Client) CheckAll(ctx context.Context, site *Site, firstDate, lastDate string) error {
	whole := Question{Sites: []*Site{site}, From: firstDate, To: lastDate}
	timeline := whole
	timeline.Report, timeline.Interval = "timeline", "day"
	_, err := c.Check(ctx, time.Now(), timeline)
	for i := 0; err == nil && i < len(Things); i++ {
		top := whole
		top.Report, top.Thing, top.Limit = "top", Things[i], 1000
		_, err = c.Check(ctx, time.Now(), top)
	}
	return err
}

// share is one site's part in an answer.
type share struct {
	zone *time.Location
	span
	facts []*fact
}

func (c Client) compare(ctx context.Context, now time.Time, q Question, got Answer) error {
	counted := q
	named := q.Filters["site"]
	if q.Report == "details" && q.Thing == "site" {
		named = []string{q.Key}
	}
	if named != nil { // the other sites' calendars play no part
		counted.Sites = nil
		for _, domain := range named {
			if at := slices.IndexFunc(q.Sites, func(site *Site) bool { return site.Domain == domain }); at >= 0 && !slices.Contains(counted.Sites, q.Sites[at]) {
				counted.Sites = append(counted.Sites, q.Sites[at])
			}
		}
	}
	if q.Report == "details" {
		counted.Filters = map[string][]string{}
		maps.Copy(counted.Filters, q.Filters)
		counted.Filters[q.Thing] = []string{q.Key}
	}
	shares, err := sharesOf(counted, now, got)
	if err != nil {
		return err
	}
	var facts []*fact
	for _, share := range shares {
		facts = append(facts, share.facts...)
	}
	if want := total(facts); !Agree(got.Totals, want) {
		return fmt.Errorf("totals from %s to %s: got %+v, want %+v", got.From, got.To, got.Totals, want)
	}
	if q.Interval != "" && got.Interval != q.Interval {
		return fmt.Errorf("the interval is %q", got.Interval)
	}
	switch q.Report {
	case "timeline":
		return compareTimeline(got.Rows, got.Interval, shares)
	case "details":
		return cmp.Or(compareDetails(counted, got, facts), compareTimeline(got.Timeline, got.Interval, shares))
	}
	want, limit := rowsOf(facts, q.Thing, q.Filters[q.Thing]), cmp.Or(q.Limit, defaultLimit)*(1+q.MorePages)
	if err := cmp.Or(CompareRanking(got.Rows, want, q.Sort, limit), compareMetas(got.Rows, want)); err != nil {
		return err
	}
	if (got.Next != nil) != (len(want) > limit) {
		return fmt.Errorf("after %d rows of %d, next is present: %t", len(got.Rows), len(want), got.Next != nil)
	}
	if !q.CSV {
		return nil
	}
	exported, err := c.Export(ctx, q)
	if err = cmp.Or(err, CompareRanking(exported, want, q.Sort, len(want))); err != nil {
		return fmt.Errorf("as CSV: %w", err)
	}
	return nil
}

func sharesOf(q Question, now time.Time, got Answer) (shares []share, err error) {
	starts, startErr := edge{q.From, false, now}.used(q.Sites, got.From)
	ends, endErr := edge{q.To, true, now}.used(q.Sites, got.To)
	if q.To == "" { // an open end holds the present instant, or stops just before it
		if ends, endErr = (edge{"0s", true, now}).used(q.Sites, got.To); endErr != nil {
			ends, endErr = edge{"-1ms", true, now}.used(q.Sites, got.To)
		}
	}
	if err := cmp.Or(startErr, endErr); err != nil {
		return nil, err
	}
	for i, site := range q.Sites {
		pubFrom, fromErr := edge{q.PubFrom, false, now}.at(site.Zone)
		pubTo, toErr := edge{q.PubTo, true, now}.at(site.Zone)
		if err := cmp.Or(fromErr, toErr); err != nil {
			return nil, err
		}
		within := span{starts[i], ends[i]}
		shares = append(shares, share{site.Zone, within, site.matching(q, within, span{pubFrom, pubTo})})
	}
	return shares, nil
}

// visitorRange returns the counts that the engine may give for a true one. Up to 3,000 it keeps
// 25 bits of each id, so two visitors may rarely look like one: each bound fails once in 10,000 sets.
func visitorRange(exact int64) (least, most int64) {
	switch {
	case exact <= 100:
		return exact, exact
	case exact <= 1000:
		return exact - 1, exact
	case exact <= 3000:
		return exact - 3, exact
	}
	margin := int64(math.Ceil(4 * standardError * float64(exact)))
	return exact - margin, exact + margin
}

// Agree reports whether reported figures are right: exact, but for the estimate of visitors.
func Agree(got, exact Figures) bool {
	least, most := visitorRange(exact.Visitors)
	exact.Visitors = min(max(got.Visitors, least), most)
	return got == exact
}

// CompareRanking checks that got is the first limit rows of exact, which may be in any order,
// as ranked by the reported figures.
func CompareRanking(got, exact []Row, metric string, limit int) error {
	reported := map[string]Figures{}
	for _, row := range got {
		reported[row.Key] = row.Figures
	}
	want := slices.Clone(exact)
	for i, row := range want {
		figures, listed := reported[row.Key]
		switch {
		case !listed:
			want[i].Visitors, _ = visitorRange(row.Visitors)
		case Agree(figures, row.Figures):
			want[i].Figures = figures
		default:
			return fmt.Errorf("row %q: got %+v, want %+v", row.Key, figures, row.Figures)
		}
	}
	rank(want, metric)
	want = want[:min(limit, len(want))]
	for i := range min(len(got), len(want)) {
		if got[i].Key != want[i].Key {
			return fmt.Errorf("row %d: got %q %+v, want %q %+v", i+1, got[i].Key, got[i].Figures, want[i].Key, want[i].Figures)
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("got %d rows, want %d", len(got), len(want))
	}
	return nil
}

func compareMetas(got, want []Row) error {
	spell := func(m *Metas) string {
		m = cmp.Or(m, &Metas{})
		return fmt.Sprintf("%q %q %q %q %s %q", m.Title, m.Authors, m.Section, m.Tags, m.PubDate.UTC(), m.PageType)
	}
	described := map[string]*Metas{}
	for _, row := range want {
		described[row.Key] = row.Metas
	}
	for _, row := range got {
		if metas := described[row.Key]; metas != nil && spell(row.Metas) != spell(metas) {
			return fmt.Errorf("metas of %q: got %s, want %s", row.Key, spell(row.Metas), spell(metas))
		}
	}
	return nil
}

func compareDetails(q Question, got Answer, facts []*fact) error {
	if got.Key != q.Key {
		return fmt.Errorf("the key is %q", got.Key)
	}
	if _, present := got.Breakdowns["device"]; !present && q.Thing != "device" {
		return errors.New("there is no breakdown by device")
	}
	for thing, rows := range got.Breakdowns {
		if err := CompareRanking(rows, rowsOf(facts, thing, q.Filters[thing]), q.Sort, breakdownRows); err != nil {
			return fmt.Errorf("breakdown by %s: %w", thing, err)
		}
	}
	return compareMetas([]Row{{Key: got.Key, Metas: got.Metas}}, rowsOf(facts, q.Thing, []string{q.Key}))
}

// compareTimeline names buckets by their start with its offset. Across sites, days and longer ones go
// by their local date, and shorter ones are on the first site's clock.
func compareTimeline(got []Row, interval string, shares []share) error {
	if _, withinDay := lengths[interval]; withinDay {
		all := share{zone: shares[0].zone, span: shares[0].span}
		for _, share := range shares {
			all.from = slices.MinFunc([]time.Time{all.from, share.from}, time.Time.Compare)
			all.to = slices.MaxFunc([]time.Time{all.to, share.to}, time.Time.Compare)
			all.facts = append(all.facts, share.facts...)
		}
		shares = []share{all}
	}
	name := func(start time.Time) string {
		if len(shares) > 1 {
			return start.Format(time.DateOnly)
		}
		return start.Format(time.RFC3339)
	}
	want := map[string][]*fact{}
	for _, share := range shares {
		facts := slices.SortedFunc(slices.Values(share.facts), func(a, b *fact) int { return a.time.Compare(b.time) })
		for at := share.from; at.Before(share.to); {
			b := bucket(at, interval, share.zone)
			inside := 0
			for inside < len(facts) && b.holds(facts[inside].time) {
				inside++
			}
			want[name(b.from)] = append(want[name(b.from)], facts[:inside]...)
			facts, at = facts[inside:], b.to
		}
	}
	for i, row := range got {
		facts, expected := want[name(row.Time)]
		if !expected || i > 0 && !row.Time.After(got[i-1].Time) {
			return fmt.Errorf("%s bucket %d, at %s, is out of place", interval, i+1, name(row.Time))
		}
		if exact := total(facts); !Agree(row.Figures, exact) {
			return fmt.Errorf("%s bucket %s: got %+v, want %+v", interval, name(row.Time), row.Figures, exact)
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("got %d %s buckets, want %d", len(got), interval, len(want))
	}
	return nil
}
