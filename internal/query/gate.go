package query

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"byline/internal/fair"
	"byline/internal/model"
)

const (
	// Fifty dashboards that open at once fit in the queue.
	maxQueued = 1000
	maxWait   = 10 * time.Second
)

// gate shares the slots. While several customers are asking, a heavy question takes its customer's whole
// share and one thread of the engine, so that the others' questions find a free one.
type gate struct {
	slots     int
	turns     *fair.Turns
	lock      sync.Mutex
	taken     int
	customers map[string]*asker
}

type asker struct {
	taken int
	queue []*turn
}

type turn struct {
	heavy, gentle bool
	asker         *asker
	slots         int // 0 while it waits
	begun         chan struct{}
}

func newGate(slots int, turns *fair.Turns) gate {
	return gate{slots: slots, turns: turns, customers: map[string]*asker{}}
}

func (g *gate) enter(ctx context.Context, customerID string, t *turn) error {
	busy := model.Errorf(model.Busy, "this customer has too many questions running: ask fewer at once, or raise --query-slots")
	g.turns.Asked(customerID)
	g.lock.Lock()
	if g.customers[customerID] == nil {
		g.customers[customerID] = &asker{}
	}
	t.asker, t.begun = g.customers[customerID], make(chan struct{})
	if len(t.asker.queue) >= maxQueued {
		g.lock.Unlock()
		return busy
	}
	t.asker.queue = append(t.asker.queue, t)
	g.grant()
	g.lock.Unlock()

	ctx, cancel := context.WithTimeoutCause(ctx, maxWait, busy)
	defer cancel()
	select {
	case <-t.begun:
		return nil
	case <-ctx.Done():
		g.leave(t)
		return context.Cause(ctx)
	}
}

func (g *gate) leave(t *turn) {
	g.lock.Lock()
	defer g.lock.Unlock()
	t.asker.queue = slices.DeleteFunc(t.asker.queue, func(waiting *turn) bool { return waiting == t })
	t.asker.taken, g.taken = t.asker.taken-t.slots, g.taken-t.slots
	g.grant()
}

// grant starts the questions that fit. A customer with none running may go over the total, up to twice it.
func (g *gate) grant() {
	maps.DeleteFunc(g.customers, func(_ string, c *asker) bool { return c.taken == 0 && len(c.queue) == 0 })
	for customerID, c := range g.customers {
		for len(c.queue) > 0 && g.taken < 2*g.slots {
			others := max(g.turns.Others(customerID), len(g.customers)-1) // an export may outlast its asking
			next, slots, share := c.queue[0], 1, max(1, g.slots/(1+others))
			gentle := next.heavy && others > 0
			if gentle {
				slots = share
			}
			if c.taken+slots > share {
				break
			}
			next.slots, next.gentle, c.queue = slots, gentle, c.queue[1:]
			c.taken, g.taken = c.taken+slots, g.taken+slots
			close(next.begun)
		}
	}
}
