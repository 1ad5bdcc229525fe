// Package model holds Byline's vocabulary: events, pages, sites and the things that reports rank.
// It imports no driver.
package model

import (
	"strings"
	"time"
)

// The actions that reports count. Any other action is archived and not reported.
const (
	Pageview   = "pageview"
	Heartbeat  = "heartbeat"
	Conversion = "conversion"
)

// Familiarity says whether a reader has visited before.
type Familiarity uint8

// The values are stored in the archive.
const (
	UnknownReader Familiarity = iota
	NewReader
	ReturningReader
)

// String returns the reader's visitor_type key.
func (f Familiarity) String() string {
	return [...]string{"unknown", "new", "returning"}[f]
}

// Submission is an event as a client or a file states it. Every input format translates to it.
// It still holds the address and the plain visitor id, so it is never stored or logged.
type Submission struct {
	ID          string
	Time        time.Time // zero if the client gave none
	Corrected   bool      // Time depends on the server's clock, so a retry may carry another
	Action      string    // empty means Pageview
	URL         string
	Referrer    string
	Visitor     string
	Derived     bool // Visitor comes from the sender's address, so a retry may carry another
	Familiarity Familiarity
	Device      string
	Country     string
	Segment     string
	UserAgent   string
	IP          string
	EngagedSecs int64
	Metas       *Metas

	// An export carries these in place of ID and Visitor, as 16 hexadecimal digits.
	EventKey    string
	VisitorHash string
	// MetasFrom is the name of a lower trust than the submission's own, for its Metas.
	MetasFrom string

	// Site is the domain that the record itself names, in formats that mix sites.
	Site string
}

// Event is what the archive keeps.
type Event struct {
	Millis int64
	Key    uint64 // events with the same Millis and Key are one event
	// Line tells apart identical records of one file that carry no id. It is 0 for all others.
	Line        uint64
	Action      string
	EngagedSecs uint32
	// Restamped marks a time from the server's clock on an event that may be sent again.
	Restamped bool
	*Visit
}

// Visit is what a page view and its heartbeats have in common; they may share one value.
// URL, Referrer and UserAgent are classified on the way out, so that a better rule repairs history.
type Visit struct {
	Visitor     uint64 // keyed hash; 0 if nothing identified the reader
	Familiarity Familiarity
	URL         string
	Referrer    string
	UserAgent   string
	Device      string // only if the client stated it
	Country     string
	Segment     string
	// Source is the collector that brought the event, such as "api", or "format/import/file number".
	Source string
}

// RotatingSuffix ends the Source of a collector whose visitor ids change each day.
const RotatingSuffix = "-cookieless"

// Origin returns a Source less its file number: one collector, or one import.
func Origin(source string) string {
	origin, _, _ := strings.CutLast(source, "/")
	return origin
}
