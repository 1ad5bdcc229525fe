package fair

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestHeavyWorkTakesTurnsOnlyWhileAnotherCustomerAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns Turns
		expect := func(when, customer string, heavy bool, want time.Duration) {
			t.Helper()
			var pieces sync.WaitGroup
			began := time.Now()
			for range 3 * max(1, runtime.GOMAXPROCS(0)/2) {
				pieces.Go(func() {
					if err := turns.Do(t.Context(), customer, heavy, func() error { time.Sleep(time.Second); return nil }); err != nil {
						t.Error(err)
					}
				})
			}
			if pieces.Wait(); time.Since(began) != want {
				t.Errorf("%s: the work took %v, not %v", when, time.Since(began), want)
			}
		}
		turns.Asked("large")
		expect("alone", "large", true, time.Second)
		turns.Asked("small")
		turns.Asked("large")
		turns.Asked("large")
		expect("beside another", "large", true, 5*time.Second)
		expect("light work", "large", false, time.Second)
		time.Sleep(AskingFor)
		expect("once the other has gone", "large", true, time.Second)
	})
}
