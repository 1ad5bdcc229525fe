// Package rules is the one home of the rules for URLs, referrers, campaigns, devices and bots.
// Events and filters pass through the same ones. Everything here is pure and safe for concurrent use.
package rules

import (
	"net/netip"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"byline/internal/model"
)

// Version rises whenever a rule gives another key for the same input.
const Version = 1

const (
	// MaxPageBytes keeps page keys within what browsers and sitemaps accept as a URL.
	MaxPageBytes = 2048
	// MaxNameBytes caps every other key: a campaign, source, author, section, tag or segment.
	MaxNameBytes = 256
)

// Site holds what the rules need to know about a publication.
type Site struct {
	Domains      []string // as Domain spells them, the site's own first
	FoldPathCase bool
}

// Key returns the key under which reports list value, so that a filter matches what was counted.
func (s Site) Key(thing model.Thing, value string) (string, error) {
	switch thing {
	case model.Page:
		link, err := s.Link(value)
		return link.Page, err
	case model.Referrer:
		return s.named(value).name, nil
	case model.Country:
		return Text(strings.ToUpper(value), MaxNameBytes), nil
	case model.SiteThing:
		return Domain(value)
	default:
	}
	key := Text(value, MaxNameBytes)
	keys, fixed := model.Vocabulary[thing]
	if !fixed {
		return key, nil
	}
	if lower := strings.ToLower(key); slices.Contains(keys, lower) {
		return lower, nil
	}
	return "", model.Errorf(model.Invalid, "unknown %s %q: use one of %s", thing, key, strings.Join(keys, ", "))
}

// Text returns free text as it is stored: valid UTF-8 in NFC, trimmed, without control characters,
// and at most maxBytes long. Tabs, line breaks and no-break spaces become spaces.
func Text(s string, maxBytes int) string {
	if !printableASCII(s) {
		s = norm.NFC.String(strings.Map(visible, s))
	}
	return strings.TrimSpace(truncate(strings.TrimSpace(s), maxBytes))
}

func visible(r rune) rune {
	switch {
	case r == '\uFEFF' || r == '\u200B':
		return -1
	case r == '\u00A0': // a name copied from a web page would otherwise make a second row
		return ' '
	case !unicode.IsControl(r):
		return r
	case unicode.IsSpace(r):
		return ' '
	}
	return -1
}

func printableASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

// truncate cuts s to at most maxBytes, between runes.
func truncate(s string, maxBytes int) string {
	if len(s) <= maxBytes {
		return s
	}
	for maxBytes > 0 && !utf8.RuneStart(s[maxBytes]) {
		maxBytes--
	}
	return s[:max(maxBytes, 0)]
}

// Address reads a client's address as proxies and logs write it: with or without a port, brackets or a zone.
// An IPv4 address mapped into IPv6 comes back as IPv4.
func Address(text string) (netip.Addr, bool) {
	text = strings.Trim(text, " \t\"")
	if inner, ok := strings.CutPrefix(text, "["); ok {
		text, _, _ = strings.Cut(inner, "]")
	} else if host, port, _ := strings.Cut(text, ":"); isDigits(port) {
		text = host
	}
	addr, err := netip.ParseAddr(text)
	return addr.Unmap().WithZone(""), err == nil
}

func isDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

// words turns a list separated by white space into a set.
func words(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// Of returns the rules that a generation's documents follow.
func Of(generation model.Generation) Site {
	return Site{Domains: generation.Domains, FoldPathCase: generation.FoldPathCase}
}
