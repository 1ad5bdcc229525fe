package web

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"byline/api/httpx"
	"byline/internal/model"
	"byline/internal/query"
)

const (
	// One slow panel does not hold the others back for longer.
	panelPatience = 10 * time.Second
	liveRefresh   = 3 // seconds
)

// outcome is how a panel's question went.
type outcome struct {
	// Problem is why the panel has nothing to show.
	Problem string
	err     error
	summary query.Summary
}

// panel is a part of a page that fails on its own.
type panel[T any] struct {
	outcome
	Value T
}

// load fills a panel beside the page's others. It is ready once the page renders.
func load[T any](v *visit, ask func(context.Context) (T, query.Summary, error)) *panel[T] {
	p := &panel[T]{}
	v.outcomes = append(v.outcomes, &p.outcome)
	v.loading.Go(func() {
		defer func() {
			if cause := recover(); cause != nil { // net/http does this only for the request's own goroutine
				p.err = fmt.Errorf("panic: %v", cause)
			}
		}()
		ctx, cancel := context.WithTimeout(v.ctx, panelPatience)
		defer cancel()
		if p.Value, p.summary, p.err = ask(ctx); p.err != nil && ctx.Err() != nil {
			p.err = model.Errorf(model.Unavailable, "the answer took more than %s: try again, or choose a shorter range", panelPatience)
		}
	})
	return p
}

// Freshness is the worst that any of a page's answers says of itself.
type Freshness struct {
	// Behind is the time up to which events are counted, if that is noticeably long ago and within the range.
	Behind                time.Time
	Settling, RotatingIDs bool
}

// awaitPanels waits for them all. If all have failed, the page says so once.
func (v *visit) awaitPanels() {
	v.loading.Wait()
	failed := 0
	for _, o := range v.outcomes {
		if o.err != nil {
			failed++
			o.Problem = sentence(httpx.Explain(v.r, v.Logger, o.err).Detail)
			continue
		}
		v.Settling, v.RotatingIDs = v.Settling || o.summary.Settling, v.RotatingIDs || o.summary.RotatingIDs
		if through := o.summary.CompleteThrough; o.summary.Lags(v.Now) && (v.Behind.IsZero() || through.Before(v.Behind)) {
			v.Behind = through.In(v.Now.Location())
		}
	}
	if failed > 0 && failed == len(v.outcomes) {
		v.Problem, v.status = v.outcomes[0].Problem, httpx.Status(v.outcomes[0].err)
	}
	if v.Refresh == 0 && (v.status == http.StatusServiceUnavailable || v.Settling || !v.Behind.IsZero()) {
		v.Refresh = 5 * liveRefresh
	}
}
