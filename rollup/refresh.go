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
	done chan struct{}
	err  error
}

// refresh returns once all that was written to the indices before the call is searchable.
func (r *refresher) refresh(ctx context.Context, aliases []string) error {
	var awaited []*refresh
	r.lock.Lock()
	for _, alias := range aliases {
		next, running := r.next[alias]
		if !running {
			go r.run(alias)
		}
		if next == nil {
			next = &refresh{done: make(chan struct{})}
			r.next[alias] = next
		}
		awaited = append(awaited, next)
	}
	r.lock.Unlock()
	for _, one := range awaited {
		select {
		case <-one.done:
			if one.err != nil {
				return one.err
			}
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
		if r.next[alias] = nil; next == nil {
			delete(r.next, alias)
			r.lock.Unlock()
			return
		}
		r.lock.Unlock()
		began := time.Now()
		next.err = r.engine.Refresh(context.Background(), alias)
		close(next.done)
		time.Sleep(refreshGap - time.Since(began))
	}
}
