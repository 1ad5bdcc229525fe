// Package naive is the oracle of the tests: it answers Byline's questions by plain counting, and
// compares a server's answers with its own. It must import nothing of the product.
package naive

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Event is an event as it is sent, beside the keys that reports should list it under.
type Event struct {
	ID          string    `json:"id,omitempty"`
	Time        time.Time `json:"ts,omitzero"`
	Action      string    `json:"action,omitempty"`
	URL         string    `json:"url"`
	Referrer    string    `json:"referrer,omitempty"`
	Visitor     string    `json:"visitor,omitempty"`
	Returning   *bool     `json:"returning,omitempty"`
	Device      string    `json:"device,omitempty"`
	UserAgent   string    `json:"user_agent,omitempty"`
	IP          string    `json:"ip,omitempty"`
	Country     string    `json:"country,omitempty"`
	Segment     string    `json:"segment,omitempty"`
	EngagedSecs int64     `json:"engaged_secs,omitempty"`
	Metas       *Metas    `json:"metas,omitempty"`

	// Arrived is the server's time for an event that is sent with none.
	Arrived time.Time `json:"-"`
	Want    Keys      `json:"-"`
}

// Keys are what the rules should make of an event. The zero value suits an event whose URL is
// spelled as its key, and which has no referrer, campaign or user agent.
type Keys struct {
	Page, Referrer, Channel, Campaign, Device string
	Bot                                       bool
}

// Metas describes an article. Aliases are spelled as page keys.
type Metas struct {
	Title    string    `json:"title,omitempty"`
	Authors  []string  `json:"authors,omitempty"`
	Section  string    `json:"section,omitempty"`
	Tags     []string  `json:"tags,omitempty"`
	PubDate  time.Time `json:"pub_date,omitzero"`
	PageType string    `json:"page_type,omitempty"`
	Aliases  []string  `json:"aliases,omitempty"`
}

// Site is all that one site was told. It is not safe for concurrent use.
type Site struct {
	Domain string
	Zone   *time.Location

	events []Event
	edits  map[string]Metas
	facts  []fact // nil until counted
	metas  map[string]Metas
}

// Add records events that the server acknowledged, in the order of their arrival, repeats included.
func (s *Site) Add(events ...Event) { s.events, s.facts = append(s.events, events...), nil }

// Edit records a PUT /pages.
func (s *Site) Edit(page string, metas Metas) {
	if s.edits == nil {
		s.edits = map[string]Metas{}
	}
	s.edits[page], s.facts = metas, nil
}

// Forget drops the events that an erasure or an undone import removed.
func (s *Site) Forget(removed func(Event) bool) {
	s.events, s.facts = slices.DeleteFunc(s.events, removed), nil
}

// fact is a counted event.
type fact struct {
	time    time.Time
	visitor string
	Figures
	keys  map[string][]string
	metas Metas
}

func (e Event) page() string    { return cmp.Or(e.Want.Page, e.URL) }
func (e Event) when() time.Time { return cmp.Or(e.Time, e.Arrived) }

func (e Event) reader() string {
	if e.Visitor == "" && e.IP != "" {
		return "at " + e.IP + " with " + e.UserAgent
	}
	return e.Visitor
}

func (s *Site) counted() []fact {
	if s.facts != nil {
		return s.facts
	}
	events := s.distinct()
	s.describe(events)
	articleOf := map[string]string{}
	for page, metas := range s.metas {
		for _, alias := range metas.Aliases {
			articleOf[alias] = page
		}
	}
	s.facts = []fact{}
	for _, e := range events {
		page := cmp.Or(articleOf[e.page()], e.page())
		f := fact{time: e.when(), visitor: e.reader(), metas: s.metas[page]}
		switch e.Action {
		case "", "pageview":
			f.PageViews = 1
		case "heartbeat":
			f.EngagedSecs = e.EngagedSecs
		case "conversion":
			f.Conversions = 1
		default:
			continue
		}
		f.keys = s.keys(e, page)
		s.facts = append(s.facts, f)
	}
	return s.facts
}

// distinct drops bots and repeats.
func (s *Site) distinct() (events []Event) {
	type identity struct {
		id, visitor, url, action string
		millis                   int64
	}
	seen := map[identity]bool{}
	for _, e := range s.events {
		same := identity{e.ID, e.reader(), e.URL, cmp.Or(e.Action, "pageview"), e.Time.UnixMilli()}
		if !e.Want.Bot && (e.ID == "" || !seen[same]) {
			events = append(events, e)
		}
		seen[same] = true
	}
	return events
}

// describe takes each field from the latest event that states it, unless an editor has spoken.
func (s *Site) describe(events []Event) {
	s.metas = map[string]Metas{}
	stating := slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return e.Metas == nil })
	slices.SortStableFunc(stating, func(a, b Event) int { return a.when().Compare(b.when()) })
	for _, e := range stating {
		said, known := *e.Metas, s.metas[e.page()]
		s.metas[e.page()] = Metas{
			Title: cmp.Or(said.Title, known.Title), Section: cmp.Or(said.Section, known.Section),
			PubDate: cmp.Or(said.PubDate, known.PubDate), PageType: cmp.Or(said.PageType, known.PageType),
			Authors: either(said.Authors, known.Authors), Tags: either(said.Tags, known.Tags),
			Aliases: either(said.Aliases, known.Aliases),
		}
	}
	maps.Copy(s.metas, s.edits)
}

func either(first, second []string) []string {
	if len(first) > 0 {
		return first
	}
	return second
}

func (s *Site) keys(e Event, page string) map[string][]string {
	visitorType := "unknown"
	if e.Returning != nil {
		visitorType = map[bool]string{true: "returning", false: "new"}[*e.Returning]
	}
	keys := map[string][]string{"author": s.metas[page].Authors, "tag": s.metas[page].Tags}
	for thing, key := range map[string]string{
		"site": s.Domain, "page": page, "section": s.metas[page].Section, "page_type": s.metas[page].PageType,
		"referrer": e.Want.Referrer, "channel": cmp.Or(e.Want.Channel, "direct"), "campaign": e.Want.Campaign,
		"country": e.Country, "device": cmp.Or(e.Device, e.Want.Device, "other"), "visitor_type": visitorType, "segment": e.Segment,
	} {
		if key != "" {
			keys[thing] = []string{key}
		}
	}
	return keys
}
