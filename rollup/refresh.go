package rollup

import (
	"context"
	"sync"
	"time"

	"byline/internal/engine"
)

// Each refresh leaves a segment to merge, so an index is refreshed at most this often.
const refreshGap = 200 * time.Millisecond

// refresher lets all who wait for an index share one refresh.
type refresher struct {
	engine *engine.Client
	lock   sync.Mutex
	// next has an entry for each alias being refreshed: the refresh after that one, once someone needs it.
	next map[string]*refresh
}

type refresh struct {
	wanted chan struct{} // signalled once someone will wait no longer
	done   chan struct{}
	err    error
}

// refresh returns once all that was written to the indices before the call is searchable.
// Until patience is closed it only hopes for the refreshes of others. With nil it has none.
func (r *refresher) refresh(ctx context.Context, aliases []string, patience <-chan struct{}) error {
	var awaited []*refresh
	r.lock.Lock()
	for _, alias := range aliases {
		next, running := r.next[alias]
		if !running {
			go r.run(alias)
		}
		if next == nil {
			next = &refresh{wanted: make(chan struct{}, 1), done: make(chan struct{})}
			r.next[alias] = next
		}
		awaited = append(awaited, next)
	}
	r.lock.Unlock()
	insist := func() {
		for _, one := range awaited {
			signal(one.wanted)
		}
	}
	defer insist() // so that none is left waiting
	if patience == nil {
		insist()
	}
	for len(awaited) > 0 {
		select {
		case <-awaited[0].done:
			if err := awaited[0].err; err != nil {
				return err
			}
			awaited = awaited[1:]
		case <-patience:
			patience = nil
			insist()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (r *refresher) run(alias string) {
	for {
		r.lock.Lock()
		next := r.next[alias]
		if next == nil {
			delete(r.next, alias)
			r.lock.Unlock()
			return
		}
		r.lock.Unlock()
		<-next.wanted
		r.lock.Lock()
		r.next[alias] = nil
		r.lock.Unlock()
		began := time.Now()
		next.err = r.engine.Refresh(context.Background(), alias)
		close(next.done)
		time.Sleep(refreshGap - time.Since(began))
	}
}
