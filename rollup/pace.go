package rollup

import (
	"math/bits"
	"time"

	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/pages"
)

// A recompute reads a whole bucket, so changes wait for others to share it, unless someone waits for them.
const (
	recentWait = 2 * time.Second // the day that is not sealed yet, and the list of pages
	// A sealed day waits several times as long as it takes to build.
	lateWaitPerEvent, longestLateWait = 20 * time.Microsecond, 20 * time.Second
	// While an import runs, a day waits until the import has moved on from it.
	importQuiet   = 2 * time.Second
	importWait    = 10 * time.Minute
	importEndedIn = 5 * time.Second
	// A missing block may come back, as after a repair of Cassandra.
	damageWait = time.Minute
)

// pace decides when one generation's dirt is due.
type pace struct {
	days      map[model.Day]waiting
	listSince time.Time
}

type waiting struct {
	stale, changed    int64
	since, quietSince time.Time
}

func (p *pace) due(head *ledger.Head, progress *ledger.Progress, importing bool) (due work) {
	now, calendar, days := time.Now(), progress.Calendar(), map[model.Day]waiting{}
	for day, dirt := range progress.Unbuilt() {
		if dirt.Stale == 0 {
			continue
		}
		seen := p.days[day]
		if seen.stale != dirt.Stale {
			seen.stale, seen.since = dirt.Stale, now
		}
		if seen.changed != dirt.Changed || seen.quietSince.IsZero() {
			seen.changed, seen.quietSince = dirt.Changed, now
		}
		days[day] = seen
		events := head.EventsWithin(calendar.Start(day), calendar.Start(day+1))
		wait := min(recentWait+time.Duration(events)*lateWaitPerEvent, longestLateWait)
		switch {
		case importing && now.Sub(seen.quietSince) < importQuiet:
			wait = importWait
		case importing || calendar.Start(day+1) > progress.Sealed.Day:
			wait = recentWait
		}
		_, abandoned := progress.Building[day]
		ready := abandoned || dirt.Missing || dirt.Stale <= head.Hurried || now.Sub(seen.since) >= wait
		if ready && (dirt.Damage == "" || now.Sub(seen.quietSince) >= damageWait) {
			due.days = append(due.days, day)
		}
	}
	p.days = days

	list := progress.DirtyList.Merge(progress.BuildingList)
	wait := recentWait + (longestLateWait-recentWait)*time.Duration(bits.OnesCount64(list.Shards))/pages.Shards // each is read whole
	if importing {
		wait = longestLateWait
	}
	if due.list = list.Stale != 0 && (list.Missing || list.Stale <= head.Hurried || now.Sub(p.listSince) >= wait); due.list || list.Stale == 0 {
		p.listSince = now
	}
	return due
}
