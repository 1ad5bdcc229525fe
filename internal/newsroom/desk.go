// Package newsroom works out the figures that take more than one report: who is reading now, today
// against a normal day, comparisons, output and percentiles. The dashboard and the REST API both ask it.
//
// A newsroom's screens all ask the same, and package query shares the answers to equal questions.
// So the questions behind live figures name no instant that differs from one request to the next.
package newsroom

import (
	"time"

	"byline/internal/model"
	"byline/internal/query"
)

// Desk answers a newsroom's questions.
type Desk struct{ *query.Service }

// Now returns the time on the clock of the first of the sites.
func (d Desk) Now(sites []model.Site) time.Time {
	calendar := sites[0].Calendar()
	return d.Clock().In(calendar.Zone)
}

// reached returns the end of the part of an answer's range that has happened and is counted.
func reached(summary query.Summary) time.Time {
	if summary.CompleteThrough.Before(summary.To) {
		return summary.CompleteThrough
	}
	return summary.To
}

func between(q query.Question, from, to string) query.Question {
	q.From, q.To = from, to
	return q
}

func instant(t time.Time) string { return t.Format(time.RFC3339Nano) }
