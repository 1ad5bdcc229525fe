package crawler

import (
	"time"

	"golang.org/x/time/rate"
)

// candidate is a page that was read while it was due.
type candidate struct {
	page, url string
	views     int
}

// queue holds one site's candidates. The most read go first, so made-up URLs cannot hold up a story.
type queue struct {
	waiting  map[string]*candidate
	draining bool

	pace       *rate.Limiter
	complained time.Time
}

func (q *queue) offer(offered candidate) {
	if known := q.waiting[offered.page]; known != nil {
		known.views += offered.views
		return
	}
	if len(q.waiting) >= maxQueued {
		for page, other := range q.waiting { // a random one
			if other.views > offered.views {
				return
			}
			delete(q.waiting, page)
			break
		}
	}
	q.waiting[offered.page] = &offered
}

func (q *queue) mostRead() (best candidate, found bool) {
	for _, c := range q.waiting {
		if c.views > best.views {
			best, found = *c, true
		}
	}
	return best, found
}
