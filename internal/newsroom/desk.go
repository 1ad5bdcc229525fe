// Package newsroom works out the figures that take more than one report: who is reading now, today
// against a normal day, comparisons, output and percentiles. The dashboard and the REST API both ask it.
package newsroom

import (
	"context"
	"encoding/json"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"byline/internal/model"
	"byline/internal/query"
)

const (
	// A newsroom watches the same screen, so each live answer is shared for a moment.
	liveAge = 2 * time.Second
	// Days long over seldom change.
	pastAge = time.Minute

	keptAnswers = 2048
)

// Reports is the part of *query.Service that the desk needs.
type Reports interface {
	Top(ctx context.Context, q query.Question, thing model.Thing) (*query.Ranking, error)
	Timeline(ctx context.Context, q query.Question) (*query.Timeline, error)
	Search(ctx context.Context, q query.Question, text string) (*query.Ranking, error)
	Trends(ctx context.Context, q query.Question, pages []string) (map[string]query.Trend, error)
	Published(ctx context.Context, q query.Question, thing model.Thing) (map[string]int64, error)
}

// Desk answers a newsroom's questions. Callers must not change its answers, which may be shared.
type Desk struct {
	Reports
	clock model.Clock

	asking singleflight.Group
	kept   *lru.Cache[string, keptAnswer]
}

type keptAnswer struct {
	answer any
	until  time.Time
}

// NewDesk returns a desk that asks these reports.
func NewDesk(reports Reports, clock model.Clock) *Desk {
	kept, _ := lru.New[string, keptAnswer](keptAnswers) // fails only for a size below one
	return &Desk{Reports: reports, clock: clock, kept: kept}
}

// Now returns the time on the clock of the first of the sites.
func (d *Desk) Now(sites []model.Site) time.Time {
	calendar, _ := model.NewCalendar(sites[0].Current().Timezone) // the catalog has checked it
	return d.clock().In(calendar.Zone)
}

// shared asks once for all who want the same at once, and keeps the answer for as long as ask says.
func shared[T any](ctx context.Context, d *Desk, name string, q query.Question, ask func(context.Context) (T, time.Duration, error)) (answer T, err error) {
	question, err := json.Marshal(q)
	if err != nil {
		return answer, err
	}
	key := name + string(question)
	if kept, found := d.kept.Get(key); found && time.Now().Before(kept.until) {
		return kept.answer.(T), nil
	}
	asked := d.asking.DoChan(key, func() (any, error) {
		// The first to ask may leave while others still wait. Reports have deadlines of their own.
		answer, age, err := ask(context.WithoutCancel(ctx))
		if err == nil {
			d.kept.Add(key, keptAnswer{answer, time.Now().Add(age)})
		}
		return answer, err
	})
	select {
	case result := <-asked:
		return result.Val.(T), result.Err
	case <-ctx.Done():
		return answer, model.Errorf(model.Unavailable, "the answer took too long: %w", ctx.Err())
	}
}

// reached returns the end of the part of an answer's range that has happened and is counted.
func reached(summary query.Summary) time.Time {
	if summary.CompleteThrough.Before(summary.To) {
		return summary.CompleteThrough.In(summary.To.Location())
	}
	return summary.To
}

func instant(t time.Time) string { return t.Format(time.RFC3339Nano) }
