package query

import (
	"context"
	"testing"

	"byline/internal/fair"
	"byline/internal/model"
)

// begins reports whether a turn starts without waiting.
func begins(t *testing.T, g *gate, customer string, wanted *turn) bool {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range 64 { // with both ready, enter picks either
		*wanted = turn{heavy: wanted.heavy}
		if g.enter(ctx, customer, wanted) == nil {
			return true
		}
	}
	return false
}

func TestACustomerAloneHasEverySlotAndThenSharesThem(t *testing.T) {
	g := newGate(4, &fair.Turns{})
	busy := []*turn{{heavy: true}, {heavy: true}, {heavy: true}, {heavy: true}}
	for _, running := range busy {
		if !begins(t, &g, "noisy", running) || running.gentle {
			t.Fatal("a customer alone was held back")
		}
	}
	if begins(t, &g, "noisy", &turn{}) {
		t.Fatal("a fifth question began")
	}
	if !begins(t, &g, "quiet", &turn{}) {
		t.Fatal("another customer had to wait")
	}
	for _, running := range busy {
		g.leave(running)
	}
	heavy := &turn{heavy: true}
	if !begins(t, &g, "noisy", heavy) || !heavy.gentle || begins(t, &g, "noisy", &turn{heavy: true}) {
		t.Fatal("beside another customer, heavy questions must run gently and one at a time")
	}
}

func TestAFullQueueIsBusy(t *testing.T) {
	g := newGate(1, &fair.Turns{})
	g.customers["noisy"] = &asker{taken: 1, queue: make([]*turn, maxQueued)}
	if err := g.enter(t.Context(), "noisy", &turn{}); model.CodeOf(err) != model.Busy {
		t.Fatalf("got %v", err)
	}
}
