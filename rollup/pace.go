package rollup

import (
	"time"

	"byline/internal/ledger"
	"byline/internal/model"
)

// A recompute reads a whole bucket, so changes wait for others to share it, unless someone waits for them.
const (
	recentWait = 2 * time.Second  // the day that is not sealed yet, and the list of pages
	lateWait   = 20 * time.Second // a sealed day
	// While an import runs, a day waits until the import has moved on from it.
	importQuiet   = 2 * time.Second
	importWait    = 10 * time.Minute
	importEndedIn = 5 * time.Second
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

func (p *pace) due(progress *ledger.Progress, hurried int64, importing bool) (due work) {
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
		wait := lateWait
		switch {
		case importing && now.Sub(seen.quietSince) < importQuiet:
			wait = importWait
		case importing || calendar.Start(day+1) > progress.Sealed.Day:
			wait = recentWait
		}
		if _, abandoned := progress.Building[day]; abandoned || dirt.Missing || dirt.Stale <= hurried || now.Sub(seen.since) >= wait {
			due.days = append(due.days, day)
		}
	}
	p.days = days

	list, wait := progress.DirtyList.Merge(progress.BuildingList), recentWait
	if importing {
		wait = importWait
	}
	if due.list = list.Stale != 0 && (list.Missing || list.Stale <= hurried || now.Sub(p.listSince) >= wait); due.list || list.Stale == 0 {
		p.listSince = now
	}
	return due
}
