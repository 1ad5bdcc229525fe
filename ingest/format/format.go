// Package format translates files and request bodies to submissions, streaming and in bounded memory.
// It only translates: validating values, filtering bots and hashing are the collector's work.
package format

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"
	"time"

	"byline/internal/model"
)

// The formats, as Options.Format takes them and ReadFile returns them.
const (
	JSON      = "json" // Byline's events: JSON Lines, an array, or pretty-printed objects
	CSV       = "csv"
	AccessLog = "log" // common, combined or virtual-host
	Caddy     = "caddy"
	Parsely   = "parsely"
)

const (
	// MaxRecordBytes limits one line, row or array element. Parse.ly's, the longest, take about 4 KB.
	MaxRecordBytes = 1 << 20
	// maxPreambleLines is how far detection looks past titles and damaged lines.
	maxPreambleLines = 100
)

// Record is one line, row or array element. With neither Skip nor Err, it is an event.
// A reader reuses the Record, but never its strings or Metas.
type Record struct {
	Line       int // from 1; in a JSON array, the element's position
	Submission model.Submission
	Skip       string // why it is routinely not an event
	Err        error  // why it is bad
	Format     string // the file's, as far as is known at this record
	Bytes      int    // the length of its text, which its strings may keep alive
	Canonical  string // the URL of the page that its own is a copy of, if the record names one
	Local      bool   // its time named no zone, and was read in Options.Zone
}

// Options supplies what a file may leave unsaid.
type Options struct {
	Domain    string         // the host of log lines that name none
	Zone      *time.Location // for times with no zone; nil is UTC
	DateOrder string         // "dmy" or "mdy"; without it, a date such as 01/02/2024 stops the file
	Format    string         // empty detects it
}

// ReadFile calls visit for each record of a file, which may be compressed, and returns the file's format.
// A bad record goes to visit. Only a fault of the whole file, or visit's own error, ends the reading.
func ReadFile(r io.Reader, opts Options, visit func(*Record) error) (format string, err error) {
	if opts.DateOrder != "" && opts.DateOrder != dayFirst && opts.DateOrder != monthFirst {
		return "", invalid("unknown date order %q: use dmy or mdy", opts.DateOrder)
	}
	in, err := open(r)
	if err != nil {
		return "", err
	}
	rd := reader{in: in, visit: visit, domain: opts.Domain, file: true, format: opts.Format}
	rd.calendar = calendar{zone: cmp.Or(opts.Zone, time.UTC), order: opts.DateOrder}
	err = rd.readFile()
	if in.err != nil && !rd.stopped {
		err = in.err // a cut file explains whatever else looked wrong
	}
	return rd.format, err
}

// ReadBody calls visit for each event of a request body: JSON Lines, one object or an array.
// Events need no time.
func ReadBody(body []byte, zone *time.Location, visit func(*Record) error) error {
	rd := reader{in: whole(body), visit: visit, format: JSON}
	rd.calendar.zone = cmp.Or(zone, time.UTC)
	return rd.readJSON()
}

// reader is the state of one file or body.
type reader struct {
	fields
	in      input
	visit   func(*Record) error
	domain  string
	format  string
	file    bool
	stopped bool // by visit
}

func (r *reader) readFile() error {
	switch cmp.Or(r.format, r.detect()) {
	case JSON, Caddy, Parsely:
		err := r.readJSON()
		r.format = cmp.Or(r.format, JSON)
		return err
	case CSV:
		r.format = CSV
		return r.readCSV()
	case AccessLog:
		r.format = AccessLog
		return r.readLog()
	case "":
		if len(bytes.TrimSpace(r.in.window())) == 0 {
			return nil
		}
		return invalid("unknown format: expected JSON events, an access log, or CSV with a header row that names url and ts")
	}
	return invalid("unknown format %q: use json, csv, log, caddy or parsely", r.format)
}

// detect names the format of the first line that has one. JSON stands for all its dialects.
func (r *reader) detect() string {
	head := r.in.preview()
	for range maxPreambleLines {
		rest := bytes.TrimSpace(head.window())
		if inner, ok := bytes.CutPrefix(rest, []byte("[")); ok {
			if rest = bytes.TrimSpace(inner); string(rest) == "]" {
				return JSON
			}
		}
		if bytes.HasPrefix(rest, []byte("{")) {
			return JSON
		}
		line, _ := head.line()
		if _, err := parseLogLine(string(line)); err == nil {
			return AccessLog
		}
		if _, ok := findHeader(string(line)); ok {
			return CSV
		}
	}
	return ""
}

// begin clears the record for the given line.
func (r *reader) begin(line int) {
	r.record = Record{Line: line}
}

// emit hands over the record, with err as its fault.
func (r *reader) emit(err error) error {
	record := &r.record
	if err == nil && record.Skip == "" {
		switch {
		case record.Submission.URL == "":
			err = invalid("url is missing")
		case r.file && record.Submission.Time.IsZero():
			err = invalid("ts is missing")
		}
	}
	if r.file && errors.Is(err, errAmbiguousDate) {
		// Going on would import only the days after the 12th.
		return invalid("line %d: %w; give --date-order dmy or --date-order mdy", record.Line, err)
	}
	if record.Err = err; err != nil {
		record.Submission, record.Skip = model.Submission{}, ""
	}
	record.Format = cmp.Or(r.format, JSON)
	err = r.visit(record)
	r.stopped = err != nil
	return err
}

// eachLine translates every line that is not blank.
func (r *reader) eachLine(translate func(line []byte) error) error {
	for len(r.in.window()) > 0 {
		r.begin(r.in.lines + 1)
		line, err := r.in.line()
		if err == nil {
			if line = bytes.TrimSpace(line); len(line) == 0 {
				continue
			}
			r.record.Bytes = len(line)
			err = translate(line)
		}
		if err := r.emit(err); err != nil {
			return err
		}
	}
	return nil
}

func invalid(format string, args ...any) error {
	return model.Errorf(model.Invalid, format, args...)
}

// excerpt shortens a bad value for an error message.
func excerpt(value string) string {
	const enough = 60
	if len(value) > enough {
		return strings.ToValidUTF8(value[:enough], "") + "…"
	}
	return value
}
