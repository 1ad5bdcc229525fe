package rebuild

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"byline/internal/archive"
	"byline/internal/model"
	"byline/internal/query"
	"byline/internal/rules"
)

const (
	// A day that differs is counted again, since an erasure can cross a count.
	verifyRounds = 3
	// One report covers this many days, so that it stays far within any budget.
	daysPerReport = 92
)

// hopeless is an error that waiting does not cure.
type hopeless struct{ error }

type mismatch struct {
	domain          string
	day             model.Day
	built, archived totals
}

func (m mismatch) Error() string {
	return fmt.Sprintf("on %s, the new indices of %s hold %s, but the archive holds %s", m.day, m.domain, m.built, m.archived)
}

// totals are the metrics that are exact.
type totals [3]int64

func (t totals) String() string {
	return fmt.Sprintf("%d views, %d engaged seconds and %d conversions", t[0], t[1], t[2])
}

func (t totals) between(a, b totals) bool {
	for i := range t {
		if t[i] < min(a[i], b[i]) || t[i] > max(a[i], b[i]) {
			return false
		}
	}
	return true
}

// verifier compares one generation's daily totals with a plain count of the archive.
type verifier struct {
	*Manager
	site     model.Site // as if that generation served
	calendar model.Calendar
	archive  *archive.Archive
}

// verify checks the generation that site.Serving names. Ingest goes on, so a day that is changing must lie between a count before and a count after.
func (m *Manager) verify(ctx context.Context, site model.Site) error {
	customer, box, err := m.Catalog.Owner(ctx, site)
	if err != nil {
		return err
	}
	v := verifier{Manager: m, site: site, archive: archive.Open(m.Store, box, site.ID)}
	v.calendar = site.Calendar()
	if err := m.Sync(ctx, site); err != nil { // so that what waits in the log is among the days
		return err
	}
	days, err := v.days(ctx, customer)
	if err != nil {
		return err
	}
	before, err := v.count(ctx, days)
	for round := 1; err == nil && len(days) > 0; round++ {
		var built, after map[model.Day]totals
		if built, err = v.ask(ctx, days); err != nil {
			break
		}
		days = slices.DeleteFunc(days, func(day model.Day) bool { return built[day] == before[day] })
		if after, err = v.count(ctx, days); err != nil {
			break
		}
		days = slices.DeleteFunc(days, func(day model.Day) bool { return built[day].between(before[day], after[day]) })
		if before = after; len(days) > 0 && round == verifyRounds {
			return hopeless{mismatch{site.Domain, days[0], built[days[0]], after[days[0]]}}
		}
	}
	return err
}

// days returns the local days that may have events, less any that the customer's retention is cutting into.
func (v verifier) days(ctx context.Context, customer model.Customer) ([]model.Day, error) {
	archived, err := v.archive.AllDayNumbers(ctx)
	firstKept := customer.FirstKeptDay(v.Clock().UnixMilli()).UTC().UnixMilli()
	days := map[model.Day]bool{}
	for number := range archived.All() {
		start := model.Day(number).UTC().UnixMilli()
		for day := v.calendar.DayOf(start); day <= v.calendar.DayOf(start+model.DayMillis-1); day++ {
			if v.calendar.Start(day) >= firstKept && v.calendar.Start(day) <= v.Clock().UnixMilli() {
				days[day] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(days)), err
}

func (v verifier) count(ctx context.Context, days []model.Day) (map[model.Day]totals, error) {
	counted := map[model.Day]totals{}
	for _, day := range days {
		var sum totals
		bots := map[string]bool{}
		err := v.archive.Read(ctx, v.calendar.Start(day), v.calendar.Start(day+1), func(events []model.Event) error {
			clear(bots)
			for _, event := range events {
				bot, known := bots[event.UserAgent]
				if !known {
					bot = rules.IsBot(event.UserAgent)
					bots[event.UserAgent] = bot
				}
				switch {
				case bot:
				case event.Action == model.Pageview:
					sum[0]++
				case event.Action == model.Heartbeat:
					sum[1] += int64(event.EngagedSecs)
				case event.Action == model.Conversion:
					sum[2]++
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		counted[day] = sum
	}
	return counted, nil
}

// ask returns what reports would say of some days, in order, once they show all that was archived before the call.
func (v verifier) ask(ctx context.Context, days []model.Day) (map[model.Day]totals, error) {
	if err := v.Sync(ctx, v.site); err != nil {
		return nil, err
	}
	built := map[model.Day]totals{}
	for len(days) > 0 {
		n, _ := slices.BinarySearch(days, days[0]+daysPerReport)
		timeline, err := v.Timeline(ctx, query.Question{Sites: []model.Site{v.site}, From: days[0].String(), To: days[n-1].String(), Interval: query.Day})
		if err != nil {
			return nil, err
		}
		for _, row := range timeline.Rows {
			built[v.calendar.DayOf(row.Time.UnixMilli())] = totals{row.PageViews, row.EngagedSecs, row.Conversions}
		}
		days = days[n:]
	}
	return built, nil
}
