package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"byline/internal/naive"
)

const (
	sendEvery = 100 * time.Millisecond
	// Events this old go to daily documents, whose index is one a month.
	historyAge = 40 * 24 * time.Hour
)

// traffic sends events as a careful client does, and keeps the naive count of those that were acknowledged.
type traffic struct {
	t              *testing.T
	collector, api naive.Client
	sites          []*naive.Site
	ids            atomic.Int64
	acknowledged   atomic.Int64 // requests
}

// events has page views and heartbeats, of now and of long ago, and some whose time the server supplies.
func (tr *traffic) events(site *naive.Site, count int) []naive.Event {
	events := make([]naive.Event, count)
	for i := range events {
		id, now := tr.ids.Add(1), time.Now().Truncate(time.Millisecond)
		event := naive.Event{ID: fmt.Sprint(id), Time: now, URL: fmt.Sprintf("https://%s/%d", site.Domain, id%17), Visitor: fmt.Sprint(id % 101)}
		switch id % 10 {
		case 0:
			event.Time = now.Add(-historyAge)
		case 1:
			event.Time, event.Arrived = time.Time{}, now
		case 2, 3:
			event.Action, event.EngagedSecs = "heartbeat", id%7+1
		}
		events[i] = event
	}
	return events
}

// during keeps every site busy from before a fault until after it. A request that fails is sent again,
// and one that was acknowledged never is.
func (tr *traffic) during(fault func()) {
	ctx, stop := context.WithCancel(tr.t.Context())
	var senders sync.WaitGroup
	defer senders.Wait()
	defer stop()
	for _, site := range tr.sites {
		senders.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(sendEvery) {
				events := tr.events(site, 20)
				for tr.collector.Post(context.Background(), site.Domain, events) != nil {
					if time.Sleep(sendEvery); tr.t.Failed() {
						return
					}
				}
				site.Add(events...)
				tr.acknowledged.Add(1)
			}
		})
	}
	tr.awaitMore()
	fault()
	tr.awaitMore()
}

func (tr *traffic) awaitMore() {
	enough := tr.acknowledged.Load() + 3*int64(len(tr.sites))
	eventually(tr.t, "more events are acknowledged", func() bool { return tr.acknowledged.Load() >= enough })
}

func everything(site *naive.Site) naive.Question {
	now := time.Now().UTC()
	return naive.Question{
		Sites: []*naive.Site{site}, Report: "top", Thing: "page",
		From: now.Add(-2 * historyAge).Format(time.DateOnly), To: now.AddDate(0, 0, 1).Format(time.DateOnly),
	}
}

// completeThrough returns how fresh a site's reports say that they are.
func (tr *traffic) completeThrough(site *naive.Site) (time.Time, error) {
	var answer struct {
		CompleteThrough time.Time `json:"complete_through"`
	}
	body, err := tr.api.Do(tr.t.Context(), http.MethodGet, everything(site).Path(), nil)
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer.CompleteThrough, err
}

// catchesUp waits, with no sync or other help, until reports say that they are complete and match the count.
func (tr *traffic) catchesUp(sites ...*naive.Site) {
	tr.t.Helper()
	sent := time.Now()
	for _, site := range sites {
		for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(250 * time.Millisecond) {
			through, err := tr.completeThrough(site)
			if err == nil && through.Before(sent) {
				err = fmt.Errorf("reports are complete only through %s", through)
			}
			if err == nil {
				if _, err = tr.api.Check(tr.t.Context(), time.Now(), everything(site)); err == nil {
					break
				}
			}
			if time.Now().After(deadline) {
				tr.t.Fatalf("%s did not catch up: %v", site.Domain, err)
			}
		}
	}
}

// exact wants the count right after a sync.
func (tr *traffic) exact(sites ...*naive.Site) {
	tr.t.Helper()
	ctx, cancel := context.WithTimeout(tr.t.Context(), 3*time.Minute)
	defer cancel()
	for _, site := range sites {
		must(tr.t, tr.api.Sync(ctx, site))
		_, err := tr.api.Check(ctx, time.Now(), everything(site))
		must(tr.t, err)
	}
}
