package rollup

import (
	"context"
	"sync"
	"time"
)

// A finished build of history waits at most this long for others to share its refreshes.
const longestPatience = 30 * time.Second

// queue knows whether any build waits for a turn. While one does, the worker loses no time by putting
// refreshes off, and each then serves many sites.
type queue struct {
	lock    sync.Mutex
	waiting int
	busy    context.Context // ends when none waits
	empty   context.CancelFunc
}

func (q *queue) join() {
	q.lock.Lock()
	defer q.lock.Unlock()
	if q.waiting++; q.waiting == 1 {
		q.busy, q.empty = context.WithCancel(context.Background())
	}
}

func (q *queue) leave() {
	q.lock.Lock()
	defer q.lock.Unlock()
	if q.waiting--; q.waiting == 0 {
		q.empty()
	}
}

// patience returns a channel that is closed once none waits, or after longestPatience. It is for a build that has left.
func (q *queue) patience() (ended <-chan struct{}, stop func()) {
	q.lock.Lock()
	defer q.lock.Unlock()
	ctx, stop := context.WithTimeout(q.busy, longestPatience)
	return ctx.Done(), stop
}
