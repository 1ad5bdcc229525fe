package public

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"byline/ingest"
	"byline/ingest/metadata"
	"byline/internal/catalog"
	"byline/internal/eventlog"
	"byline/internal/model"
	"byline/internal/rules"
)

// The outcomes of an event. One that is Capped is also Accepted.
const (
	Accepted    = "accepted"
	Bot         = "bot"
	Capped      = "capped"
	Malformed   = "malformed"
	UnknownSite = "unknown_site"
	Foreign     = "foreign_domain"
	TooOld      = "too_old"
	RateLimited = "rate_limited"
)

// A tracker's retries end within a quarter of an hour, unless its device sleeps between them.
const maxWebAge = time.Hour

// dialect is what differs between collectors, beyond their syntax.
type dialect struct {
	// source is the model.Visit.Source of its events, with model.RotatingSuffix where the id is a day's.
	source string
	// maxEngagedSecs is the most that the real client reports at once.
	maxEngagedSecs int64
	maxAge         time.Duration
	// terse clients do not repeat a view's canonical URL or referrer on its later events.
	terse bool
}

// hit is an event as a keyless client states it. Nothing in it is trusted.
type hit struct {
	model.Submission
	// sent is the client's clock when it sent the event, on which Time is too. Zero means Time is final.
	sent time.Time
	// tags or else head describe the page.
	tags []metadata.Tag
	head metadata.Head
	// unaddressed forbids using the reader's address for a country or an id.
	unaddressed bool
}

// refusal is an event's own fault, or its sender's. Other errors are the server's.
type refusal struct {
	outcome string
	error
}

func (r refusal) Unwrap() error { return r.error }

func refuse(outcome string, code model.Code, format string, args ...any) error {
	return refusal{outcome, model.Errorf(code, format, args...)}
}

// refused returns the outcome of an event that err refuses, or "".
func refused(err error) string {
	r, _ := errors.AsType[refusal](err)
	return r.outcome
}

// intake applies the rules to one request's hits.
type intake struct {
	*Collectors
	dialect
	ctx    context.Context
	sender sender
	now    time.Time

	batches           []*siteBatch
	charged, accepted int
	describes         []uint64
}

type siteBatch struct {
	*ingest.Batch
	site     model.Site
	source   string
	accepted int
}

func (c *Collectors) begin(r *http.Request, d dialect) *intake {
	return &intake{Collectors: c, dialect: d, ctx: r.Context(), sender: c.senderOf(r), now: c.Collector.Now()}
}

func (in *intake) count(outcome string, events int) {
	in.outcomes.WithLabelValues(in.source, outcome).Add(float64(events))
}

// malformed counts a request or an event that could not be translated.
func (in *intake) malformed(err error) error {
	in.count(Malformed, 1)
	return refusal{Malformed, err}
}

// add takes a hit, and leaves in its head the canonical link that it was counted under, if any.
// The outcome is empty if the error is the server's. Nothing is durable before flush.
func (in *intake) add(h *hit) (outcome string, err error) {
	site, link, err := in.locate(h)
	if err == nil {
		outcome, err = in.admit(h, site, link)
	}
	switch outcome = cmp.Or(outcome, refused(err)); outcome {
	case "", Accepted:
		return outcome, err
	case UnknownSite:
	case Bot:
		in.Meter.Events(site).Skip(Bot)
	default:
		in.Meter.Events(site).Reject(err)
	}
	in.count(outcome, 1)
	return outcome, err
}

func (in *intake) admit(h *hit, site model.Site, link rules.Link) (outcome string, err error) {
	if in.charged++; !in.limits.allow(site.ID, in.sender.address, h.Visitor, in.charged == 1) {
		return "", refuse(RateLimited, model.Busy, "too many events from one reader or address: if this is a proxy, see --trusted-proxies and --address-rate")
	}
	if err := in.settleTime(h); err != nil {
		return "", err
	}
	calendar := site.Calendar()
	source := in.source
	if !h.unaddressed {
		h.Country = in.sender.country
		if h.Visitor == "" {
			if h.Visitor, err = in.dailyID(calendar.DayOf(cmp.Or(h.Time, in.now).UnixMilli())); err != nil {
				return "", err
			}
			source += model.RotatingSuffix
		}
	}
	page := in.settlePage(h, site, link, calendar.Zone)
	capped := h.EngagedSecs > in.maxEngagedSecs && h.EngagedSecs <= model.DayMillis/1000 // the batch refuses more
	if capped {
		h.EngagedSecs = in.maxEngagedSecs
	}

	batch, err := in.batch(site, source)
	if err != nil {
		return "", err
	}
	switch skipped, err := batch.Add(0, &h.Submission); {
	case err != nil:
		return "", refusal{Malformed, err}
	case skipped != "":
		return Bot, nil
	}
	if capped {
		in.count(Capped, 1)
	}
	if h.Metas != nil {
		in.describes = append(in.describes, page)
	}
	in.accepted++
	batch.accepted++
	return Accepted, nil
}

// locate finds a hit's site, and checks that its URL is on one of the site's domains.
func (in *intake) locate(h *hit) (site model.Site, link rules.Link, err error) {
	view, err := in.Catalog.View(in.ctx) // not Find: a stranger's misses must not cost reads
	if err != nil {
		return site, link, err
	}
	site, found := view.SiteNamed(h.Site)
	if !found {
		return site, link, refusal{UnknownSite, catalog.NoSuchSite(rules.Text(h.Site, rules.MaxNameBytes))}
	}
	siteRules := rules.Of(site.Current())
	if link, err = siteRules.Link(h.URL); err != nil {
		return site, link, refusal{Malformed, err}
	}
	if !model.WithinDomains(link.Host, siteRules.Domains) {
		return site, link, refuse(Foreign, model.Forbidden, "%s is not a domain of the site %s", link.Host, site.Domain)
	}
	return site, link, nil
}

// view is what a terse client says only on a page view.
type view struct{ canonical, referrer string }

// settlePage moves a hit to its canonical URL, and gives it metadata unless this node has passed
// some on for that page already: only the first description by a browser can count.
// It returns the page's key in the memory of descriptions.
func (in *intake) settlePage(h *hit, site model.Site, link rules.Link, zone *time.Location) uint64 {
	if h.tags != nil {
		h.head = metadata.Read(h.URL, h.tags, zone)
	}
	if in.terse {
		key := keyOf(site.ID, h.Visitor, link.Page)
		if h.Action == model.Pageview {
			in.views.Add(key, view{rules.Text(strings.Clone(h.head.Link), rules.MaxPageBytes), rules.Text(strings.Clone(h.Referrer), rules.MaxPageBytes)})
		} else if known, ok := in.views.Get(key); ok {
			h.head.Link, h.Referrer = cmp.Or(h.head.Link, known.canonical), cmp.Or(h.Referrer, known.referrer)
		}
	}
	h.URL, h.head.Link = metadata.Counted(rules.Of(site.Current()), h.URL, h.head.Link)
	page := keyOf(site.ID, site.Serving, cmp.Or(h.head.Link, link.Page))
	if !h.head.Empty() && !in.described.Contains(page) {
		h.Metas = &h.head.Metas
	}
	return page
}

func (in *intake) batch(site model.Site, source string) (*siteBatch, error) {
	for _, batch := range in.batches {
		if batch.site.ID == site.ID && batch.source == source {
			return batch, nil
		}
	}
	batch, err := in.Collector.Begin(in.ctx, site, ingest.Intake{Lane: eventlog.Live, Source: source, Trust: model.TrustTracker})
	if err != nil {
		return nil, err
	}
	in.batches = append(in.batches, &siteBatch{Batch: batch, site: site, source: source})
	return in.batches[len(in.batches)-1], nil
}

// flush returns once the accepted hits are durable.
func (in *intake) flush() error {
	// A browser that closes drops the connection, and its last event still counts.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(in.ctx), time.Minute)
	defer cancel()
	for _, batch := range in.batches {
		if err := batch.Flush(ctx); err != nil {
			return err
		}
		in.Meter.Events(batch.site).Accept(batch.accepted)
		in.count(Accepted, batch.accepted)
	}
	for _, page := range in.describes {
		in.described.Add(page, struct{}{})
	}
	return nil
}

// take is add and flush, for a request of one hit.
func (in *intake) take(h *hit) error {
	if _, err := in.add(h); err != nil {
		return err
	}
	return in.flush()
}
