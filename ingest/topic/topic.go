// Package topic reads the events that customers' own producers write to Kafka, and writes
// archived events for their consumers.
package topic

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"byline/ingest"
	"byline/ingest/format"
	"byline/internal/catalog"
	"byline/internal/eventlog"
	"byline/internal/eventlog/kafkalog"
	"byline/internal/metrics"
	"byline/internal/model"
)

// Schema is the JSON Schema of a message. It may only grow: an incompatible one needs a new topic.
//
//go:embed event-v1.json
var Schema []byte

// Intake takes the messages of the public topic.
type Intake struct {
	Catalog   *catalog.Catalog
	Collector *ingest.Collector
	Meter     *metrics.Meter
	// RequireKeys takes a message only with a write key for its site.
	RequireKeys bool
}

// Accept returns once the messages' events are in the log, with the messages that it refused.
// Accepting a message again adds nothing to reports.
func (in Intake) Accept(ctx context.Context, messages []kafkalog.Message) (rejections []kafkalog.Rejection, err error) {
	r := &reading{Intake: in, zone: time.UTC, sites: map[string]*siteBatch{}}
	if r.view, err = in.Catalog.View(ctx); err != nil {
		return nil, err
	}
	for _, message := range messages {
		refusal, err := r.take(ctx, message)
		if err != nil {
			return nil, err
		}
		if refusal != nil {
			rejections = append(rejections, kafkalog.Rejection{Message: message, Reason: refusal.Error()})
		}
	}
	for _, site := range r.sites {
		if err := site.Flush(ctx); err != nil {
			return nil, err
		}
		site.meter.Accept(site.accepted)
	}
	return rejections, nil
}

// reading is one call of Accept.
type reading struct {
	Intake
	view   *catalog.View
	latest bool           // view was read during this call
	zone   *time.Location // of the last message's site
	sites  map[string]*siteBatch
}

type siteBatch struct {
	*ingest.Batch
	zone     *time.Location
	meter    *metrics.Events
	accepted int
}

// take adds a message's event to its site's batch. A refusal is the message's fault; an error is not.
func (r *reading) take(ctx context.Context, message kafkalog.Message) (refusal, err error) {
	event, refusal := parse(message.Value, r.zone)
	if refusal != nil {
		return refusal, nil
	}
	site, refusal := r.siteOf(&event, message.Secret)
	if refusal != nil && !r.latest { // the site or the key may be new
		if r.view, err = r.Catalog.Latest(ctx); err != nil {
			return nil, err
		}
		r.latest = true
		site, refusal = r.siteOf(&event, message.Secret)
	}
	if refusal != nil {
		return refusal, nil
	}
	batch, err := r.batchOf(ctx, site)
	if err != nil {
		return nil, err
	}
	if batch.zone.String() != r.zone.String() { // a time with no offset is the site's own
		r.zone = batch.zone
		return r.take(ctx, message)
	}

	if event.Time.IsZero() {
		event.Time, event.Corrected = message.Time, event.ID != "" // its producer may send it again, later
	}
	if event.ID == "" {
		event.ID = fmt.Sprintf("\x00%s@%d", message.Source, message.Time.UnixMilli())
	}
	switch skipped, refusal := batch.Add(0, &event); {
	case refusal != nil:
		batch.meter.Reject(refusal)
		return refusal, nil
	case skipped != "":
		batch.meter.Skip(skipped)
	default:
		batch.accepted++
	}
	return nil, nil
}

var errNotOneEvent = errors.New("a message must hold one event, as a JSON object")

func parse(value []byte, zone *time.Location) (event model.Submission, err error) {
	found := false
	err = format.ReadBody(value, zone, func(record *format.Record) error {
		if found {
			return errNotOneEvent
		}
		event, found = record.Submission, true
		return record.Err
	})
	if err == nil && !found {
		err = errNotOneEvent
	}
	return event, err
}

// siteOf finds the site that an event names, or else the one that its URL's host is, or is below.
func (r *reading) siteOf(event *model.Submission, secret string) (site model.Site, refusal error) {
	name, found := event.Site, false
	if name != "" {
		site, found = r.view.SiteNamed(name)
	} else if link, err := url.Parse(origin(event.URL)); err == nil && len(link.Host) <= maxHostBytes {
		name = link.Hostname()
		for host := name; host != "" && !found; _, host, _ = strings.Cut(host, ".") {
			site, found = r.view.SiteNamed(host)
		}
	}
	if !found {
		return site, fmt.Errorf("there is no site for %q: add it, or name another in the field site", name)
	}
	if r.RequireKeys {
		if key, known := r.view.KeyOf(secret); !known || key.Scope != catalog.Write || !key.Covers(site) {
			return site, fmt.Errorf("the header %s holds no write key for %s", kafkalog.SecretHeader, site.Domain)
		}
	}
	return site, nil
}

// maxHostBytes allows for the longest name in any script, and a port.
const maxHostBytes = 1024

// origin cuts off a URL's path, which may hold what url.Parse refuses and Byline takes.
func origin(link string) string {
	_, rest, _ := strings.Cut(link, "//")
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		rest = rest[:end]
	}
	return "//" + rest
}

func (r *reading) batchOf(ctx context.Context, site model.Site) (*siteBatch, error) {
	if batch := r.sites[site.ID]; batch != nil {
		return batch, nil
	}
	calendar := site.Calendar()
	batch, err := r.Collector.Begin(ctx, site, ingest.Intake{Lane: eventlog.Live, Source: "topic", Trust: model.TrustEvent})
	if err != nil {
		return nil, err
	}
	r.sites[site.ID] = &siteBatch{Batch: batch, zone: calendar.Zone, meter: r.Meter.Events(site)}
	return r.sites[site.ID], nil
}
