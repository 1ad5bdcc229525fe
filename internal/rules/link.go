package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"byline/internal/model"
)

// Link is what a page's URL says.
type Link struct {
	Page string // the page's key
	Host string // as Domain spells it
	// The campaign tags. Source and Medium are in lower case.
	Campaign, Source, Medium string
}

// Link reads a page's URL. A bare "/path" belongs to the site's own domain, and "host/path" needs no scheme.
func (s Site) Link(url string) (Link, error) {
	parts := splitURL(url)
	if !parts.web() {
		return Link{}, model.Errorf(model.Invalid, "url %q is not an http or https address", Text(url, maxQuotedBytes))
	}
	if parts.scheme == "" && parts.authority == "" && parts.path != "" && len(s.Domains) > 0 {
		parts.authority = s.Domains[0]
	}
	host, ok := canonicalHost(parts.authority)
	if ok && parts.scheme == "" {
		// Without a scheme, any word or e-mail address would pass for a host.
		ok = !strings.Contains(parts.authority, "@") && (strings.Contains(host, ".") || slices.Contains(s.Domains, host))
	}
	if !ok {
		return Link{}, model.Errorf(model.Invalid, "url %q has no valid host", Text(url, maxQuotedBytes))
	}
	link := Link{Host: host}
	link.Page = joined(url, "https://", host, s.canonicalPath(parts.path), link.readQuery(parts.query))
	if len(link.Page) > MaxPageBytes {
		// The cut can disturb the order of parameters, so the short key is made canonical in its turn.
		short, err := s.Link(shorten(link.Page))
		link.Page = short.Page
		return link, err
	}
	return link, nil
}

// HostOf returns the host in a page's key.
func HostOf(page string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(page, "https://"), "/")
	return host
}

// joined concatenates a key's parts. Most keys are the start of their URL, and then need no copy.
func joined(url, scheme, host, path, query string) string {
	rest := url
	for _, part := range [...]string{scheme, host, path, query} {
		var ok bool
		if rest, ok = strings.CutPrefix(rest, part); !ok {
			return scheme + host + path + query
		}
	}
	return url[:len(url)-len(rest)]
}

// shorten cuts a key to MaxPageBytes, and ends it with a hash of the whole so that pages stay apart.
func shorten(page string) string {
	suffix := fmt.Sprintf("~%016x", xxh3.HashString(page))
	head := truncate(page, MaxPageBytes-len(suffix))
	if i := strings.LastIndexByte(head, '%'); i > len(head)-len("%00") {
		head = head[:i]
	}
	return head + suffix
}

func (s Site) canonicalPath(path string) string {
	path = respell(path, pathSpelling, s.FoldPathCase)
	if strings.Contains(path, ";") {
		path = withoutSession(path)
	}
	if strings.Contains(path, ".") && strings.Contains(path, "/.") { // one byte is far quicker to find
		path = withoutDotSegments(path)
	}
	path = strings.TrimRight(path, "/")
	if rest, ok := strings.CutSuffix(path, " "); ok {
		return rest + "%20" // a key that ended in a space would lose it when typed
	}
	if path == "" {
		return "/"
	}
	return path
}

// withoutSession drops the session id that Java servers append to paths.
func withoutSession(path string) string {
	path, _, _ = strings.Cut(path, ";jsessionid=")
	path, _, _ = strings.Cut(path, ";JSESSIONID=")
	return path
}

// withoutDotSegments resolves "." and "..". Unlike path.Clean it keeps empty segments, as browsers do.
func withoutDotSegments(path string) string {
	var kept []string
	for segment := range strings.SplitSeq(path[1:], "/") {
		switch segment {
		case ".":
		case "..":
			kept = kept[:max(len(kept)-1, 0)]
		default:
			kept = append(kept, segment)
		}
	}
	return "/" + strings.Join(kept, "/")
}
