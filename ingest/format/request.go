package format

import (
	"cmp"
	"net/http"
	"strings"

	"byline/internal/model"
	"byline/internal/rules"
)

// The values of Record.Skip that do not come from rules.NotAPage.
const (
	skipFailed    = "failed request"
	skipRedirect  = "redirect"
	skipBot       = "bot"
	skipPrefetch  = "prefetch"
	skipNoRequest = "not a request"
	skipHeader    = "repeated header"
)

// request is what a web server logged. Any field but method, target and status may be empty.
type request struct {
	host, client, forwarded string
	method, target          string
	status                  int
	referrer, agent         string
	purpose, contentType    string
	logsAgent               bool // the format has a place for the agent
}

// fill makes record a page view, less its time, or says why the request was none.
func (q *request) fill(record *Record, domain string) {
	// A request may name its host, as one to a proxy does.
	if scheme, rest, ok := strings.Cut(q.target, "://"); ok && (scheme == "http" || scheme == "https") {
		host, path, _ := strings.Cut(rest, "/")
		q.host, q.target = host, "/"+path
	}
	s := &record.Submission
	s.Site = siteOf(q.host)
	if record.Skip = q.skip(); record.Skip != "" {
		return
	}
	s.URL = repaired(q.target)
	if host := cmp.Or(s.Site, domain); host != "" {
		s.URL = "https://" + host + s.URL
	}
	s.Referrer, s.UserAgent = repaired(q.referrer), repaired(q.agent)
	q.identify(s)
}

// siteOf returns a virtual host's domain, or "" for a catch-all such as "_", "localhost" or an address.
func siteOf(host string) string {
	if !strings.Contains(host, ".") {
		return ""
	}
	domain, err := rules.Domain(host)
	if err != nil || isDigits(domain[strings.LastIndexByte(domain, '.')+1:]) {
		return ""
	}
	return domain
}

func (q *request) skip() string {
	switch {
	case q.method != http.MethodGet || !strings.HasPrefix(q.target, "/"):
		return rules.NotContent
	case q.status/100 == 3 && q.status != http.StatusNotModified:
		return skipRedirect
	case q.status == http.StatusNoContent || q.status == http.StatusPartialContent:
		return rules.NotContent
	case q.status/100 != 2 && q.status != http.StatusNotModified:
		return skipFailed
	case strings.Contains(q.purpose, "prefetch"):
		return skipPrefetch
	}
	reason := rules.NotAPage(q.target, q.contentType)
	if reason == "" && q.logsAgent && q.agent == "" {
		return skipBot // every browser sends one
	}
	return reason
}

func (q *request) identify(s *model.Submission) {
	addr, ok := rules.Address(q.client)
	s.IP = q.client
	// Behind the site's own proxy, the reader is the last public address that was forwarded.
	for rest := q.forwarded; rest != "" && (!ok || addr.IsPrivate() || addr.IsLoopback()); {
		comma := strings.LastIndexByte(rest, ',')
		if hop, valid := rules.Address(rest[comma+1:]); valid {
			addr, ok, s.IP = hop, true, hop.String()
		}
		rest = rest[:max(comma, 0)]
	}
	if s.IP == "-" {
		s.IP = ""
	}
	s.IP = repaired(s.IP) // a host name or a hash tells readers apart as well as an address does
}
