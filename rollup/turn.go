package rollup

import (
	"fmt"
	"sync"
	"time"

	"byline/internal/layout"
	"byline/internal/model"
)

// A turn starts no more days after this long, so that sealing and other sites get theirs.
const turnLength = 10 * time.Second

// turn shares one round's days among its builds, and gathers what they did.
type turn struct {
	start time.Time

	lock  sync.Mutex
	days  []model.Day // still to build, oldest first
	built map[model.Day]error
	used  map[layout.Period]string
}

// next returns the newest day that is left. Days from firstUnsealed on are never put off.
func (t *turn) next(firstUnsealed model.Day) (day model.Day, more bool) {
	t.lock.Lock()
	defer t.lock.Unlock()
	if len(t.days) == 0 {
		return 0, false
	}
	day = t.days[len(t.days)-1]
	if day < firstUnsealed && len(t.built) > 0 && time.Since(t.start) > turnLength {
		return 0, false
	}
	t.days = t.days[:len(t.days)-1]
	return day, true
}

func (t *turn) end(day model.Day, failure error) {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.built[day] = failure
}

func (t *turn) use(indices map[layout.Period]string) error {
	t.lock.Lock()
	defer t.lock.Unlock()
	for period, token := range indices {
		if other, used := t.used[period]; used && other != token {
			return fmt.Errorf("the index of %s was lost during a build", period)
		}
		t.used[period] = token
	}
	return nil
}
