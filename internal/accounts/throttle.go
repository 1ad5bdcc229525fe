package accounts

import (
	"hash/maphash"
	"sync"
	"time"
)

// throttle allows each key a burst of tries, and then one in a period. Keys share a fixed number
// of counters, so a flood of new keys can neither grow it nor push another key's count out.
type throttle struct {
	burst  int64
	period int64 // in milliseconds
	seed   maphash.Seed

	mu sync.Mutex
	// paidOff is when all of a counter's tries are forgotten.
	paidOff [1 << 15]int64
}

func newThrottle(burst int64, period time.Duration) *throttle {
	return &throttle{burst: burst, period: period.Milliseconds(), seed: maphash.MakeSeed()}
}

func (t *throttle) counter(key string) *int64 {
	return &t.paidOff[maphash.String(t.seed, key)%uint64(len(t.paidOff))]
}

func (t *throttle) take(key string, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	counter := t.counter(key)
	next := max(*counter, now.UnixMilli()) + t.period
	if next-now.UnixMilli() > t.burst*t.period {
		return false
	}
	*counter = next
	return true
}

func (t *throttle) refund(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*t.counter(key) -= t.period
}
