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

// Site is one publication.
type Site struct {
	ID         string    `json:"id"`     // random; never reused, so a removed site's data cannot return
	Domain     string    `json:"domain"` // as rules.Domain spells it
	CustomerID string    `json:"customer_id"`
	Timezone   string    `json:"timezone"`
	Created    time.Time `json:"created"`
	// OtherDomains are further hosts that serve this site.
	OtherDomains []string `json:"other_domains,omitempty"`
	// FoldPathCase makes /News and /news one page.
	FoldPathCase bool `json:"fold_path_case,omitempty"`
}

// Domains returns every domain that serves the site, its own first.
func (s Site) Domains() []string {
	return append([]string{s.Domain}, s.OtherDomains...)
}

// WithinDomains reports whether host is one of domains or a subdomain of one.
func WithinDomains(host string, domains []string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool {
		rest, ok := strings.CutSuffix(host, domain)
		return ok && (rest == "" || strings.HasSuffix(rest, "."))
	})
}
