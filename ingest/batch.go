package ingest

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/dchest/siphash"
	"github.com/zeebo/xxh3"

	"byline/internal/eventlog"
	"byline/internal/model"
	"byline/internal/rules"
	"byline/internal/vault"
	"byline/internal/wire"
)

const (
	// A full batch fills about a third of a log record.
	batchEvents = 8192
	batchBytes  = 8 << 20
)

// Intake says how a batch's events arrive.
type Intake struct {
	Lane   eventlog.Lane
	Source string      // see model.Visit
	Trust  model.Trust // of the metadata on the events
	// File makes a record without an id identify itself by its content, so that importing it again
	// adds nothing. Otherwise every such record is a new event.
	File bool
}

// Batch turns one site's submissions into events. It is not safe for concurrent use.
type Batch struct {
	collector *Collector
	site      model.Site
	customer  model.Customer
	box       vault.Box
	rules     rules.Site
	intake    Intake

	delivery  model.Delivery
	bytes     int
	visits    map[uint64]*model.Visit // each visitor's latest, which has passed validation
	described map[string]int          // URL -> its latest description
	scratch   wire.Writer
}

// Begin starts a batch.
func (c *Collector) Begin(ctx context.Context, site model.Site, intake Intake) (*Batch, error) {
	customer, box, err := c.catalog.Owner(ctx, site)
	if err != nil {
		return nil, err
	}
	return &Batch{
		collector: c, site: site, customer: customer, box: box, rules: rules.Of(site.Current()), intake: intake,
		visits: map[uint64]*model.Visit{}, described: map[string]int{},
	}, nil
}

// Add takes the submission on a line. It returns why it was skipped ("bot"), or why it is bad.
// Nothing is durable before Flush.
func (b *Batch) Add(line int, s *model.Submission) (skipped string, err error) {
	event := model.Event{Millis: s.Time.UnixMilli()}
	if s.Time.IsZero() {
		event.Millis = b.collector.clock().UnixMilli()
	}
	if err := b.checkTime(event.Millis); err != nil {
		return "", err
	}
	if event.Action, event.EngagedSecs, err = checkAction(s); err != nil {
		return "", err
	}
	if event.Visit, err = b.visit(s); err != nil {
		return "", err
	}
	if event.Visit == nil {
		return "bot", nil
	}
	if err := b.identify(&event, s, line); err != nil {
		return "", err
	}
	if !s.Metas.Empty() {
		if err := b.describe(event.URL, s, event.Millis); err != nil {
			return "", err
		}
	}
	b.delivery.Events = append(b.delivery.Events, event)
	return "", nil
}

// Full reports whether it is time to Flush.
func (b *Batch) Full() bool { return len(b.delivery.Events) >= batchEvents || b.bytes >= batchBytes }

// Flush returns once all that was added is durable. The batch can then take more.
func (b *Batch) Flush(ctx context.Context) error {
	if len(b.delivery.Events) == 0 {
		return nil
	}
	err := b.collector.append(ctx, b.site, b.intake.Lane, b.box, b.delivery)
	b.delivery, b.bytes = model.Delivery{Events: b.delivery.Events[:0], Descriptions: b.delivery.Descriptions[:0]}, 0
	clear(b.visits)
	clear(b.described)
	return err
}

// visit returns nil for a bot.
func (b *Batch) visit(s *model.Submission) (*model.Visit, error) {
	visitor, err := b.visitor(s)
	if err != nil {
		return nil, err
	}
	sent := model.Visit{
		Visitor: visitor, Familiarity: s.Familiarity, URL: s.URL, Referrer: s.Referrer, UserAgent: s.UserAgent,
		Device: s.Device, Country: s.Country, Segment: s.Segment, Source: b.intake.Source,
	}
	if latest := b.visits[visitor]; latest != nil && *latest == sent {
		return latest, nil
	}
	visit, err := cleanVisit(b.rules, sent)
	if err != nil || b.collector.isBot(visit.UserAgent) {
		return nil, err
	}
	b.visits[visitor] = visit
	b.bytes += len(s.URL) + len(s.Referrer) + len(s.UserAgent)
	return visit, nil
}

func (c *Collector) isBot(userAgent string) bool {
	bot, known := c.bots.Peek(userAgent)
	if !known {
		bot = rules.IsBot(userAgent)
		c.bots.Add(strings.Clone(userAgent), bot)
	}
	return bot
}

// HashVisitor returns what stands for a visitor's id in everything that is stored.
func HashVisitor(customer model.Customer, id string) uint64 {
	salt := customer.VisitorSalt
	return max(1, siphash.Hash(binary.LittleEndian.Uint64(salt), binary.LittleEndian.Uint64(salt[8:]), []byte(id)))
}

func (b *Batch) visitor(s *model.Submission) (uint64, error) {
	switch {
	case s.VisitorHash != "":
		return ParseHash("visitor_hash", s.VisitorHash)
	case s.Visitor != "":
		return HashVisitor(b.customer, s.Visitor), nil
	case s.IP != "":
		client := s.IP // a log may hold a host name or an anonymised address
		if address, ok := rules.Address(s.IP); ok {
			client = address.String()
		}
		return HashVisitor(b.customer, "\x00"+client+"\x00"+s.UserAgent), nil
	}
	return 0, nil
}

// ParseHash reads a hash as an export writes it.
func ParseHash(field, text string) (uint64, error) {
	hash, err := strconv.ParseUint(text, 16, 64)
	if err != nil {
		return 0, model.Errorf(model.Invalid, "%s must be up to 16 hexadecimal digits, as an export writes it", field)
	}
	return hash, nil
}

// identify sets the key by which copies of an event are recognised.
func (b *Batch) identify(event *model.Event, s *model.Submission, line int) (err error) {
	if s.EventKey != "" {
		event.Key, err = ParseHash("event_key", s.EventKey)
		return err
	}
	if s.ID == "" && !b.intake.File {
		event.Key = rand.Uint64()
		return nil
	}
	identity := b.scratch[:0]
	identity.Text(s.ID)
	identity.Text(event.URL)
	identity.Text(event.Action)
	if !s.Derived {
		identity.Hash(event.Visitor)
	}
	if s.ID == "" {
		event.Line = uint64(line)
		identity.Uint(uint64(event.EngagedSecs))
		identity.Len(int(event.Familiarity))
		identity.Texts([]string{event.Referrer, event.UserAgent, event.Device, event.Country, event.Segment})
	}
	event.Key, b.scratch = xxh3.Hash(identity), identity
	event.Restamped = s.ID != "" && (s.Time.IsZero() || s.Corrected)
	return nil
}

// describe adds a claim, unless it only repeats the batch's last about that URL.
func (b *Batch) describe(url string, s *model.Submission, millis int64) error {
	metas := s.Metas
	trust, err := trustOf(s, b.intake.Trust)
	if err != nil {
		return err
	}
	if at, known := b.described[url]; known && b.delivery.Descriptions[at].Trust == trust && b.delivery.Descriptions[at].Metas.Equal(metas) {
		b.delivery.Descriptions[at].Millis = max(b.delivery.Descriptions[at].Millis, millis)
		return nil
	}
	description, err := describe(b.rules, url, *metas, trust, millis)
	if err != nil {
		return err
	}
	b.described[url] = len(b.delivery.Descriptions)
	b.delivery.Descriptions = append(b.delivery.Descriptions, description)
	b.bytes += len(metas.Title) + rules.MaxNameBytes*(len(metas.Authors)+len(metas.Tags))/8 + maxURLBytes*len(metas.Aliases)/8
	return nil
}

// Rehearse starts a batch for a site that does not exist yet. It checks submissions, and must not be flushed.
func (c *Collector) Rehearse(site model.Site) *Batch {
	return &Batch{
		collector: c, site: site, customer: model.Customer{VisitorSalt: make([]byte, 16)}, rules: rules.Of(site.Current()),
		visits: map[uint64]*model.Visit{}, described: map[string]int{},
	}
}
