package rollup

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestABuildPutsOffItsRefreshOnlyWhileOthersWaitForATurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		waited := func() time.Duration {
			began := time.Now()
			ended, stop := q.patience()
			defer stop()
			<-ended
			return time.Since(began)
		}
		q.join()
		if q.leave(); waited() != 0 {
			t.Error("a lone build waited")
		}
		if q.join(); waited() != longestPatience {
			t.Error("a queue that never empties must not hold a build back for ever")
		}
		if time.AfterFunc(time.Second, q.leave); waited() != time.Second {
			t.Error("a build should wait just until the queue is empty")
		}
	})
}
