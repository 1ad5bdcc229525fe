// Package fair keeps one customer's heavy work from filling the machine while another waits for reports.
package fair

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// AskingFor is how long after a question a customer counts as asking.
const AskingFor = 30 * time.Second

// Turns are shared by a node's questions and builds. The zero value is ready to use.
type Turns struct {
	lock sync.Mutex
	// The last two customers who asked are enough to know whether any other than a given one has.
	latest, before question
	customers      map[string]*semaphore.Weighted
}

type question struct {
	customerID string
	at         time.Time
}

// Asked notes that a customer has a question.
func (t *Turns) Asked(customerID string) {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.latest.customerID != customerID {
		t.before = t.latest
	}
	t.latest = question{customerID, time.Now()}
}

// Do runs a piece of a customer's work. While others are asking, its heavy searches and writes
// take turns on half the cores. Each turn is followed by as long a rest, for the refreshes and merges that it causes.
func (t *Turns) Do(ctx context.Context, customerID string, heavy bool, work func() error) error {
	if !heavy {
		return work()
	}
	if turns := t.of(customerID); turns != nil {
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
	other := t.latest
	if other.customerID == customerID {
		other = t.before
	}
	if time.Since(other.at) > AskingFor {
		return nil
	}
	if t.customers == nil {
		t.customers = map[string]*semaphore.Weighted{}
	}
	if t.customers[customerID] == nil {
		t.customers[customerID] = semaphore.NewWeighted(int64(max(1, runtime.GOMAXPROCS(0)/2)))
	}
	return t.customers[customerID]
}
