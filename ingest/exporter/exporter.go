// Package exporter writes a site's events as JSON Lines that import back to the same reports,
// and keeps a copy of them by day in a folder or a bucket.
package exporter

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"io"
	"math"
	"strings"
	"time"

	"byline/ingest"
	"byline/ingest/format"
	"byline/internal/archive"
	"byline/internal/catalog"
	"byline/internal/model"
	"byline/internal/store"
)

const writeBytes = 256 << 10

// Part is what an export holds.
type Part string

// The parts. A day's events change less often than the metadata of its pages, so a copy keeps them apart.
const (
	All    Part = "all"
	Events Part = "events"
	Pages  Part = "pages"
)

// Selection narrows an export. Its zero value is everything.
type Selection struct {
	Part Part
	// From and Until are dates in the site's zone, both included, or instants, half-open.
	From, Until string
	Visitor     string // as it was sent
}

// Exporter reads archives.
type Exporter struct {
	Catalog   *catalog.Catalog
	Collector *ingest.Collector
	Store     store.Store
}

// source is the part of a site's archive that is selected, and that the customer's retention keeps.
type source struct {
	*archive.Archive
	customer model.Customer
	from, to int64
}

func (e *Exporter) open(ctx context.Context, site model.Site, selected Selection) (s source, err error) {
	calendar := site.Calendar()
	if s.to = math.MaxInt64; selected.From != "" {
		s.from, _, err = calendar.Bounds("from", selected.From)
	}
	if err == nil && selected.Until != "" {
		_, s.to, err = calendar.Bounds("until", selected.Until)
	}
	if err == nil && s.from >= s.to {
		err = model.Errorf(model.Invalid, "the range is empty: from must be before until")
	}
	if err == nil {
		s.customer, _, err = e.Catalog.Owner(ctx, site)
	}
	if err == nil {
		s.from = max(s.from, e.firstKeptDay(s.customer).UTC().UnixMilli())
		s.Archive, err = e.Collector.Archive(ctx, e.Store, site)
	}
	return s, err
}

func (e *Exporter) firstKeptDay(customer model.Customer) model.Day {
	return customer.FirstKeptDay(e.Collector.Now().UnixMilli())
}

// Export writes all that was acknowledged before the call, in time order and in bounded memory.
// A page's metadata is on its first event. Described pages that have no event follow, each on a line of its own.
func (e *Exporter) Export(ctx context.Context, w io.Writer, site model.Site, selected Selection) error {
	src, err := e.open(ctx, site, selected)
	if err != nil {
		return err
	}
	out, described := &lines{w: w, domain: site.Domain}, newDescribed(e.Store, site)
	var visitor uint64
	if selected.Visitor != "" {
		visitor = ingest.HashVisitor(src.customer, selected.Visitor)
	} else if selected.Part != Events {
		err = described.list(ctx)
	}
	if err == nil && selected.Part != Pages {
		err = src.Read(ctx, src.from, src.to, func(events []model.Event) error { return out.events(ctx, events, visitor, described) })
	}
	if err == nil {
		err = described.eachLeft(ctx, func(url string, about description) error {
			return out.add(&model.Submission{Time: e.Collector.Now(), Action: ingest.PageAction, URL: url, Metas: about.metas, MetasFrom: about.from})
		})
	}
	if err != nil {
		return err
	}
	return out.flush()
}

type lines struct {
	w       io.Writer
	domain  string
	pending []byte
}

// events writes those of one visitor, or for 0 all.
func (l *lines) events(ctx context.Context, events []model.Event, visitor uint64, described *described) error {
	firsts, err := described.take(ctx, events)
	for i := 0; i < len(events) && err == nil; i++ {
		if event := &events[i]; visitor == 0 || event.Visitor == visitor {
			s := submission(event)
			s.URL, s.Metas, s.MetasFrom = absolute(l.domain, s.URL), firsts[i].metas, firsts[i].from
			err = l.add(&s)
		}
	}
	return err
}

func (l *lines) add(s *model.Submission) error {
	if l.pending = format.AppendEvent(l.pending, s); len(l.pending) < writeBytes {
		return nil
	}
	return l.flush()
}

func (l *lines) flush() error {
	_, err := l.w.Write(l.pending)
	l.pending = l.pending[:0]
	return err
}

func submission(event *model.Event) model.Submission {
	s := model.Submission{
		Time: time.UnixMilli(event.Millis), Action: event.Action, EngagedSecs: int64(event.EngagedSecs), EventKey: hexadecimal(event.Key),
		URL: event.URL, Referrer: event.Referrer, UserAgent: event.UserAgent, Familiarity: event.Familiarity,
		Device: event.Device, Country: event.Country, Segment: event.Segment,
	}
	if event.Visitor != 0 {
		s.VisitorHash = hexadecimal(event.Visitor)
	}
	return s
}

// absolute gives a bare path its host, so that it is the same page in whichever site imports it.
func absolute(domain, url string) string {
	if strings.HasPrefix(url, "/") && !strings.HasPrefix(url, "//") {
		return "https://" + domain + url
	}
	return url
}

func hexadecimal(n uint64) string {
	return hex.EncodeToString(binary.BigEndian.AppendUint64(make([]byte, 0, 8), n))
}
