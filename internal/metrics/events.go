package metrics

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"byline/internal/model"
	"byline/internal/rules"
)

// Anyone can send the tracker's endpoint a new reason with each request.
const (
	keptReasons    = 10
	maxReasonBytes = 300
)

// Tally is what became of a site's events on this process, since it started.
type Tally struct {
	Accepted int64 `json:"accepted"`
	Skipped  int64 `json:"skipped"`
	Rejected int64 `json:"rejected"`
	// Reasons are the latest distinct ones, newest first.
	Reasons []Reason `json:"reasons,omitempty"`
}

// Reason is why events were not counted.
type Reason struct {
	Outcome string    `json:"outcome"` // skipped or rejected
	Text    string    `json:"text"`
	Count   int64     `json:"count"`
	Latest  time.Time `json:"latest"`
}

// Events counts one site's events.
type Events struct {
	accepted, skipped, rejected prometheus.Counter

	lock  sync.Mutex
	tally Tally
}

// Events returns a site's counters.
func (m *Meter) Events(site model.Site) *Events {
	events, known := m.sites.Load(site.ID)
	if !known {
		events, _ = m.sites.LoadOrStore(site.ID, &Events{
			accepted: m.events.WithLabelValues(site.Domain, "accepted"),
			skipped:  m.events.WithLabelValues(site.Domain, "skipped"),
			rejected: m.events.WithLabelValues(site.Domain, "rejected"),
		})
	}
	return events.(*Events)
}

// Rejected returns how many bad events all sites have sent.
func (m *Meter) Rejected() (total int64) {
	for _, events := range m.sites.Range {
		total += events.(*Events).Tally().Rejected
	}
	return total
}

// Accept counts events that are durable.
func (e *Events) Accept(count int) {
	e.accepted.Add(float64(count))
	e.lock.Lock()
	defer e.lock.Unlock()
	e.tally.Accepted += int64(count)
}

// Skip counts an event that is left out on purpose, such as a bot's.
func (e *Events) Skip(reason string) {
	e.skipped.Inc()
	e.note(&e.tally.Skipped, "skipped", reason)
}

// Reject counts a bad event.
func (e *Events) Reject(reason error) {
	e.rejected.Inc()
	e.note(&e.tally.Rejected, "rejected", reason.Error())
}

func (e *Events) note(total *int64, outcome, text string) {
	text = rules.Text(text, maxReasonBytes)
	e.lock.Lock()
	defer e.lock.Unlock()
	*total++
	reasons := e.tally.Reasons
	at := slices.IndexFunc(reasons, func(r Reason) bool { return r.Text == text && r.Outcome == outcome })
	if at < 0 {
		at = min(len(reasons), keptReasons-1)
		reasons = append(reasons[:at], Reason{Outcome: outcome, Text: strings.Clone(text)})
	}
	reason := reasons[at]
	reason.Count, reason.Latest = reason.Count+1, time.Now().UTC()
	copy(reasons[1:at+1], reasons)
	reasons[0], e.tally.Reasons = reason, reasons
}

// Tally returns the counts so far.
func (e *Events) Tally() Tally {
	e.lock.Lock()
	defer e.lock.Unlock()
	tally := e.tally
	tally.Reasons = slices.Clone(tally.Reasons)
	return tally
}
