package query

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"byline/internal/catalog"
	"byline/internal/engine"
	"byline/internal/eventlog"
	"byline/internal/fair"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
)

const (
	slowQuestion = time.Second
	// An export may take this many times as long as a report.
	exportPatience  = 20
	rememberedHints = 4096
	rememberedHeads = 2048
)

// Config is what a service works with.
type Config struct {
	Store   store.Store
	Log     eventlog.Log
	Catalog *catalog.Catalog
	Indices *engine.Indices
	Clock   model.Clock
	Logger  *slog.Logger
	Budget  Budget
	Turns   *fair.Turns
	// Retention says how long a site's finer grains are kept.
	Retention func(*catalog.View, model.Site) ledger.Retention
	// NoCache has every question worked out anew, here and in the engine.
	NoCache bool
}

// Service answers questions. Several callers may get the same answer, so none may change it.
type Service struct {
	Config
	gate   gate
	shared shared
	hints  *lru.Cache[uint64, hint]
	heads  *lru.Cache[string, *ledger.Head] // by site, as last read
}

// NewService returns a service.
func NewService(config Config) *Service {
	hints, _ := lru.New[uint64, hint](rememberedHints) // fails only for a size below 1
	heads, _ := lru.New[string, *ledger.Head](rememberedHeads)
	return &Service{Config: config, gate: newGate(config.Budget.Slots, config.Turns), hints: hints, heads: heads}
}

// asking is one question on its way to an answer.
type asking struct {
	*Service
	ctx context.Context
	Question
	now     int64
	offset  int // of the first row
	frames  []*siteFrame
	filters filters
	whole   []part

	gentle bool
	leave  func()
	steps  []Step
	fault  error // in a reply of the engine
}

// answer frames a question, and has work fill in a report whose summary is given. Work must call admit first.
func answer[R any](ctx context.Context, s *Service, q Question, name string, work func(*asking, Summary) (R, error)) (report R, err error) {
	timeout := s.Budget.Timeout
	if q.All {
		timeout *= exportPatience
	}
	tooLong := model.Errorf(model.Unavailable, "the question took over %s and was stopped: shorten its range or filter it, or raise --query-timeout", timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, tooLong)
	defer cancel()
	// An index may expire between the reading of the ledger and the search.
	for range 2 {
		if report, err = attempt(ctx, s, q, name, work); !engine.Refused(err, engine.IndexNotFound) {
			break
		}
		err = model.Errorf(model.Unavailable, "an index is missing, and will be built again from the archive: %w", errors.Unwrap(errors.Unwrap(err)))
	}
	if err != nil && errors.Is(context.Cause(ctx), tooLong) {
		err = tooLong
	}
	return report, err
}

func attempt[R any](ctx context.Context, s *Service, q Question, name string, work func(*asking, Summary) (R, error)) (report R, err error) {
	a := &asking{Service: s, ctx: ctx, Question: q, now: s.Clock().UnixMilli(), leave: func() {}}
	if q.Cursor != "" && !q.All {
		if a.offset, a.now, err = readCursor(q.Cursor); err != nil {
			return report, err
		}
	}
	if a.frames, err = s.frame(ctx, q, a.now); err != nil {
		return report, err
	}
	compute := func() (any, error) {
		defer func(began time.Time) {
			if a.leave(); time.Since(began) > slowQuestion {
				s.Logger.Warn("slow question", "site", a.frames[0].Domain, "sites", len(a.frames), "report", name,
					"from", q.From, "to", q.To, "searches", len(a.steps), "took", time.Since(began).Round(time.Millisecond))
			}
		}(time.Now())
		if a.filters, err = s.filtersOf(ctx, q, a.frames); err != nil {
			return report, err
		}
		a.whole = a.parts(func(f *siteFrame) span { return f.span }, allGrains)
		report, err := work(a, summaryOf(a.frames))
		return report, cmp.Or(err, a.fault)
	}
	var result any
	// While a sync waits, an answer must not be kept for those who ask after it.
	syncing := slices.ContainsFunc(a.frames, func(f *siteFrame) bool { return !f.progress.Reflects(f.head.Hurried) })
	if s.NoCache || q.Explain || q.All || syncing {
		result, err = compute()
	} else {
		result, err = s.shared.get(ctx, a.identity(name), s.Clock(), compute)
	}
	report, _ = result.(R)
	return report, err
}

// identity is the same for questions that may share an answer. A sync changes it.
func (a *asking) identity(name string) string {
	q := a.Question
	q.Sites = nil
	text, _ := json.Marshal(q) // texts and numbers
	for _, f := range a.frames {
		text = fmt.Appendf(text, "%s %d ", f.Serving, f.head.Hurried)
	}
	return string(text) + name
}

// explain returns the steps, if the question asks for them.
func (a *asking) explain() []Step {
	if !a.Explain {
		return nil
	}
	return a.steps
}
