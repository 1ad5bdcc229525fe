package importer

import (
	"slices"
	"strings"
	"sync"
	"time"

	"byline/ingest"
	"byline/ingest/format"
	"byline/internal/model"
	"byline/internal/rules"
)

const (
	// MaxListedRejections keeps a body of short bad lines from earning an answer many times its size.
	MaxListedRejections = 1000
	// Anyone can put a made-up host in a web server's log.
	maxSkipReasons = 100
	previewLines   = 20
)

// Outcome says what became of a file's lines.
type Outcome struct {
	// ID is empty if the options were refused, and nothing was read.
	ID     string `json:"id"`
	Format string `json:"format,omitempty"`
	// NewSite is the site that was added for the file, or in a dry run would be.
	NewSite string `json:"new_site,omitempty"`
	Counts
	// Rejections are the first of the bad lines.
	Rejections []Rejection `json:"rejections"`
	// Preview has the first lines of a dry run, with one for each reason to skip.
	Preview []Reading `json:"preview,omitempty"`

	mu sync.Mutex
}

// Counts are numbers of lines. Imported includes events that the site had already, which still count once.
type Counts struct {
	Imported int64 `json:"imported"`
	// Pages counts an export's lines that only describe a page.
	Pages       int64            `json:"pages"`
	Skipped     int64            `json:"skipped"`
	Rejected    int64            `json:"rejected"`
	Sites       map[string]int64 `json:"sites"` // of Imported
	SkipReasons map[string]int64 `json:"skip_reasons"`
	// Private counts the imported events whose visitor is known only by a private address.
	Private int64 `json:"private_addresses,omitempty"`
}

// NewCounts returns zeros.
func NewCounts() Counts { return Counts{Sites: map[string]int64{}, SkipReasons: map[string]int64{}} }

// Add adds another file's counts.
func (c *Counts) Add(more Counts) {
	c.Imported, c.Pages, c.Rejected = c.Imported+more.Imported, c.Pages+more.Pages, c.Rejected+more.Rejected
	c.Private += more.Private
	for site, events := range more.Sites {
		c.Sites[site] += events
	}
	for reason, lines := range more.SkipReasons {
		c.skip(reason, lines)
	}
}

func (c *Counts) skip(reason string, lines int64) {
	if len(c.SkipReasons) >= maxSkipReasons && c.SkipReasons[reason] == 0 && strings.HasPrefix(reason, skipOtherSite) {
		reason = "further sites"
	}
	c.Skipped += lines
	c.SkipReasons[reason] += lines
}

// Rejection is a bad line.
type Rejection struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

// Reading is how a line was read. It leaves out what identifies the reader.
type Reading struct {
	Line     int          `json:"line"`
	Skipped  string       `json:"skipped,omitempty"`
	Rejected string       `json:"rejected,omitempty"`
	Site     string       `json:"site,omitempty"`
	Time     time.Time    `json:"ts,omitzero"`
	Action   string       `json:"action,omitempty"`
	URL      string       `json:"url,omitempty"`
	Referrer string       `json:"referrer,omitempty"`
	Metas    *model.Metas `json:"metas,omitempty"`
}

func newOutcome() *Outcome {
	return &Outcome{Counts: NewCounts(), Rejections: []Rejection{}}
}

// count notes records whose fate is known. They come in any order, and the site may have no ID.
func (r *run) count(site model.Site, records ...format.Record) {
	o := r.outcome
	o.mu.Lock()
	defer o.mu.Unlock()
	events, pages := o.Imported, o.Pages
	for i := range records {
		record := &records[i]
		o.add(record)
		if r.DryRun && (record.Skip == "" || o.SkipReasons[record.Skip] == 1) { // a log's first lines may all be assets
			o.Preview = keepFirst(o.Preview, previewLines, record, Reading.line, func(*format.Record) Reading { return reading(site.Domain, record) })
		}
	}
	if o.Imported > events || o.Pages > pages {
		o.Sites[site.Domain] += o.Imported - events
	}
	if r.DryRun || site.ID == "" {
		return
	}
	meter := r.Meter.Events(site)
	meter.Accept(int(o.Imported - events))
	for i := range records {
		if record := &records[i]; record.Err != nil {
			meter.Reject(record.Err)
		} else if record.Skip != "" {
			meter.Skip(record.Skip)
		}
	}
}

func (o *Outcome) add(record *format.Record) {
	switch {
	case record.Err != nil:
		o.Rejected++
		o.Rejections = keepFirst(o.Rejections, MaxListedRejections, record, Rejection.line, rejection)
	case record.Skip != "":
		o.skip(record.Skip, 1)
	case ingest.IsPageLine(&record.Submission):
		o.Pages++
	default:
		if o.Imported++; record.Submission.Visitor == "" && record.Submission.IP != "" {
			if address, _ := rules.Address(record.Submission.IP); address.IsPrivate() || address.IsLoopback() {
				o.Private++
			}
		}
	}
}

func (r Rejection) line() int { return r.Line }
func (r Reading) line() int   { return r.Line }

// keepFirst keeps a list of the records with the lowest line numbers, in order.
func keepFirst[T any](list []T, most int, record *format.Record, line func(T) int, show func(*format.Record) T) []T {
	if len(list) == most {
		if record.Line >= line(list[most-1]) {
			return list
		}
		list = list[:most-1]
	}
	at, _ := slices.BinarySearchFunc(list, record.Line, func(held T, number int) int { return line(held) - number })
	return slices.Insert(list, at, show(record))
}

func rejection(record *format.Record) Rejection { return Rejection{record.Line, record.Err.Error()} }

func reading(site string, record *format.Record) Reading {
	if record.Err != nil {
		return Reading{Line: record.Line, Rejected: record.Err.Error()}
	}
	s := &record.Submission
	return Reading{Line: record.Line, Skipped: record.Skip, Site: site, Time: s.Time, Action: s.Action, URL: s.URL, Referrer: s.Referrer, Metas: s.Metas}
}

// allBad fails for a file that has bad lines and no good one.
func (o *Outcome) allBad() error {
	if o.Imported+o.Pages+o.Skipped > 0 || o.Rejected == 0 {
		return nil
	}
	return model.Errorf(model.Invalid, "nothing usable: every line was rejected")
}
