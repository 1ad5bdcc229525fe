package format

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/zeebo/xxh3"

	"byline/internal/model"
	"byline/internal/rules"
)

// The values of Record.Skip that do not come from rules.NotAPage.
const (
	skipFailed    = "failed request"
	skipRedirect  = "redirect"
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
	case q.status/100 != 2 && q.status != http.StatusNotModified:
		return skipFailed
	case strings.Contains(q.purpose, "prefetch"):
		return skipPrefetch
	}
	return rules.NotAPage(q.target, q.contentType)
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
	if !ok {
		// The server logged a host name or a hash in place of the address.
		if s.IP = ""; q.client != "" && q.client != "-" {
			s.Visitor = fmt.Sprintf("%016x", xxh3.HashString(q.client+" "+q.agent))
		}
	}
}
