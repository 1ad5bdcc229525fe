package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"byline/internal/naive"
)

// patience bounds any one wait. It covers an engine's start on a crowded machine.
const patience = 5 * time.Minute

// traffic is a publisher that keeps sending through crashes, and a reader who keeps asking. Like a real
// client it repeats a request until that is acknowledged, and never after.
type traffic struct {
	t *testing.T
	// server is nil while there is none. An answer from one that has been replaced is taken as lost.
	server atomic.Pointer[naive.Client]

	lock sync.Mutex
	*publisher
	acknowledged atomic.Int64 // requests
	floor        atomic.Int64 // the views that reports were seen to hold after a sync
	refused      atomic.Int64 // reports that were unavailable
}

// newTraffic adds a site in a zone where it is about noon, so that no test runs into midnight.
func newTraffic(t *testing.T, d dice, client naive.Client) *traffic {
	now := time.Now().UTC()
	site := must(client.AddSite(t.Context(), "news.example", fmt.Sprintf("Etc/GMT%+d", now.Hour()-12), ""))(t)
	tr := &traffic{t: t, publisher: &publisher{dice: newDice(d.Uint64()), Site: site, founded: now, readers: 30}}
	tr.server.Store(&client)
	return tr
}

// during runs trouble under load, and then checks every report.
func (tr *traffic) during(trouble func()) {
	ctx, abort := context.WithTimeout(tr.t.Context(), patience)
	var (
		clients sync.WaitGroup
		over    atomic.Bool
	)
	defer clients.Wait()
	defer abort()
	for _, step := range []func(context.Context){tr.sendBatch, tr.sendBatch, tr.sendBatch, tr.editPage, tr.read} {
		clients.Go(func() {
			for !over.Load() && ctx.Err() == nil {
				step(ctx)
			}
		})
	}
	tr.awaitAcknowledgements(3)
	trouble()
	over.Store(true)
	clients.Wait()
	tr.persist(ctx, func(client *naive.Client) error { return client.Sync(ctx, tr.Site) })
	whole, client := tr.everything(), tr.server.Load()
	check(tr.t, client.CheckAll(ctx, tr.Site, whole.From, whole.To))
	tr.floor.Store(must(client.Ask(ctx, whole))(tr.t).Totals.PageViews)
	tr.t.Logf("%d requests acknowledged, %d views, %d reports refused", tr.acknowledged.Load(), tr.floor.Load(), tr.refused.Load())
}

func (tr *traffic) everything() naive.Question {
	date := func(t time.Time) string { return t.In(tr.Zone).Format(time.DateOnly) }
	return naive.Question{Sites: []*naive.Site{tr.Site}, Report: "timeline", Interval: "day", From: date(tr.founded.Add(-41 * day)), To: date(tr.founded)}
}

func (tr *traffic) awaitAcknowledgements(count int64) {
	target := tr.acknowledged.Load() + count
	for deadline := time.Now().Add(patience); tr.acknowledged.Load() < target; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) || tr.t.Failed() {
			tr.t.Fatal("events are not being accepted")
		}
	}
}

// isUnavailable tells an outage from a refusal that would last.
func isUnavailable(err error) bool {
	refusal, answered := errors.AsType[*naive.Refusal](err)
	return answered && refusal.Status == http.StatusServiceUnavailable
}

// try reports whether a call succeeded, on a server that still exists.
func (tr *traffic) try(call func(*naive.Client) error) bool {
	client := tr.server.Load()
	if client == nil {
		return false
	}
	err := call(client)
	if tr.server.Load() != client {
		return false
	}
	if err != nil && !isUnavailable(err) {
		tr.t.Error(err)
	}
	return err == nil
}

func (tr *traffic) persist(ctx context.Context, call func(*naive.Client) error) {
	for ctx.Err() == nil && !tr.try(call) && !tr.t.Failed() {
		time.Sleep(50 * time.Millisecond)
	}
}

// sendBatch mixes events of this moment with ones for sealed slots, sealed days and days that have no slots.
func (tr *traffic) sendBatch(ctx context.Context) {
	tr.lock.Lock()
	now := time.Now()
	events := tr.burst(20, now.Add(-time.Minute), now)
	late := tr.founded.Add(-pick(tr.dice, 15*time.Minute, 3*day, 40*day))
	events = append(events, tr.burst(10, late, late.Add(5*time.Minute))...)
	for i := range events {
		if e := &events[i]; e.ID == "" { // without one, a repeated request would be new events
			tr.serial++
			e.ID = fmt.Sprint("e", tr.serial)
		}
	}
	unstamped := tr.event(tr.article(now), time.Time{})
	unstamped.Arrived = now
	events = append(events, unstamped)
	pause := time.Duration(tr.IntN(200)) * time.Millisecond
	tr.lock.Unlock()

	tr.persist(ctx, func(client *naive.Client) error { return client.Post(ctx, tr.Domain, events) })
	tr.lock.Lock()
	tr.Add(events...)
	tr.lock.Unlock()
	tr.acknowledged.Add(1)
	time.Sleep(pause)
}

func (tr *traffic) editPage(ctx context.Context) {
	tr.lock.Lock()
	article := tr.skewed(20)
	metas := tr.metas(article)
	tr.lock.Unlock()
	tr.persist(ctx, func(client *naive.Client) error {
		return client.Edit(ctx, &naive.Site{Domain: tr.Domain}, tr.page(article), metas)
	})
	tr.lock.Lock()
	tr.Edit(tr.page(article), metas)
	tr.lock.Unlock()
	time.Sleep(300 * time.Millisecond)
}

// read fails the test if a report is ever lower than one that came before the trouble.
func (tr *traffic) read(ctx context.Context) {
	tr.try(func(client *naive.Client) error {
		floor := tr.floor.Load()
		answer, err := client.Ask(ctx, tr.everything())
		if isUnavailable(err) {
			tr.refused.Add(1)
		} else if err == nil && answer.Totals.PageViews < floor {
			tr.t.Errorf("a report has %d views, after one that had %d", answer.Totals.PageViews, floor)
		}
		return err
	})
	time.Sleep(100 * time.Millisecond)
}
