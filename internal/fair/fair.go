// Package fair keeps one customer's heavy work from filling the machine while another waits for reports.
package fair

import (
	"context"
	"maps"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// AskingFor is how long after a question a customer counts as asking.
const AskingFor = 30 * time.Second

// Turns are shared by a node's questions and builds. The zero value is ready to use.
type Turns struct {
	lock      sync.Mutex
	asked     map[string]time.Time
	customers map[string]*semaphore.Weighted
}

// Asked notes that a customer has a question.
func (t *Turns) Asked(customerID string) {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.asked == nil {
		t.asked, t.customers = map[string]time.Time{}, map[string]*semaphore.Weighted{}
	}
	t.asked[customerID] = time.Now()
}

// Others returns how many customers are asking besides one.
func (t *Turns) Others(customerID string) int {
	t.lock.Lock()
	defer t.lock.Unlock()
	maps.DeleteFunc(t.asked, func(_ string, at time.Time) bool { return time.Since(at) > AskingFor })
	if _, asking := t.asked[customerID]; asking {
		return len(t.asked) - 1
	}
	return len(t.asked)
}

// Do runs a piece of a customer's work. While others are asking, its heavy searches and writes
// take turns on half the cores. Each turn is followed by as long a rest, for the refreshes and merges that it causes.
func (t *Turns) Do(ctx context.Context, customerID string, heavy bool, work func() error) error {
	if heavy && t.Others(customerID) > 0 {
		turns := t.of(customerID)
		if err := turns.Acquire(ctx, 1); err != nil {
			return err
		}
		defer func(began time.Time) { time.AfterFunc(time.Since(began), func() { turns.Release(1) }) }(time.Now())
	}
	return work()
}

func (t *Turns) of(customerID string) *semaphore.Weighted {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.customers[customerID] == nil {
		t.customers[customerID] = semaphore.NewWeighted(int64(max(1, runtime.GOMAXPROCS(0)/2)))
	}
	return t.customers[customerID]
}
