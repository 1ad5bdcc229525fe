package model

import (
	"slices"
	"strings"
	"time"
)

// SharedNamespace holds the indices of every customer that is not isolated.
const SharedNamespace = "shared"

// Customer owns sites, keys and users.
type Customer struct {
	ID      string    `json:"id"` // random; never reused
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	// Namespace is where new sites of this customer put their documents.
	Namespace string `json:"namespace"`
	// VisitorSalt keys the hash of visitor ids, so that they merge across this customer's sites only.
	VisitorSalt []byte `json:"visitor_salt"`
	// WrappedKey encrypts the customer's events, and is itself encrypted by the master key.
	WrappedKey []byte `json:"wrapped_key,omitempty"`
	// RetentionDays limits how long events are kept at all. 0 is for ever.
	RetentionDays int `json:"retention_days,omitempty"`
}

// FirstKeptDay returns the earliest UTC day whose events the customer's retention keeps.
func (c Customer) FirstKeptDay(nowMillis int64) Day {
	if c.RetentionDays == 0 {
		return 0
	}
	return UTCDay(nowMillis) - Day(c.RetentionDays)
}

// Site is one publication.
type Site struct {
	ID         string    `json:"id"`     // random; never reused, so a removed site's data cannot return
	Domain     string    `json:"domain"` // as rules.Domain spells it
	CustomerID string    `json:"customer_id"`
	Created    time.Time `json:"created"`
	// Generations, oldest first, all follow the archive. Reports come from the one named by Serving.
	Generations []Generation `json:"generations"`
	Serving     string       `json:"serving"`
	// Removed sites have no generations, and stay listed until their writer has deleted their data.
	Removed bool `json:"removed,omitempty"`
}

// Generation is one way to turn a site's archive into documents. It never changes.
type Generation struct {
	ID        string `json:"id"`      // random
	Version   int    `json:"version"` // of the indices
	Namespace string `json:"namespace"`
	Timezone  string `json:"timezone"`
	Rules     int    `json:"rules"`
	// Domains are the hosts that serve the site, its own first.
	Domains []string `json:"domains"`
	// FoldPathCase makes /News and /news one page.
	FoldPathCase bool `json:"fold_path_case,omitempty"`
}

// Generation finds one of the site's generations.
func (s Site) Generation(id string) (Generation, bool) {
	for _, generation := range s.Generations {
		if generation.ID == id {
			return generation, true
		}
	}
	return Generation{}, false
}

// Current returns the generation that reports come from.
func (s Site) Current() Generation {
	generation, _ := s.Generation(s.Serving)
	return generation
}

// Calendar returns the local days of the generation that reports come from.
func (s Site) Calendar() Calendar { return s.Current().Calendar() }

// Calendar returns the generation's local days.
func (g Generation) Calendar() Calendar {
	calendar, _ := NewCalendar(g.Timezone) // checked when the generation was made
	return calendar
}

// WithinDomains reports whether host is one of domains or a subdomain of one.
func WithinDomains(host string, domains []string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool {
		rest, ok := strings.CutSuffix(host, domain)
		return ok && (rest == "" || strings.HasSuffix(rest, "."))
	})
}
