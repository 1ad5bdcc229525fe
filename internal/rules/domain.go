package rules

import (
	"strings"

	"golang.org/x/net/idna"

	"byline/internal/model"
)

const (
	maxHostBytes = 253 // the DNS's limit
	// maxQuotedBytes is how much of a bad value an error repeats.
	maxQuotedBytes = 100
)

// hostProfile maps names as browsers do, which allow underscores and hyphens anywhere.
var hostProfile = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))

// Domain returns a site's one spelling: lower case, in punycode, without scheme, port, www. or trailing dot.
func Domain(text string) (string, error) {
	parts := splitURL(text)
	host, ok := canonicalHost(parts.authority)
	if !ok || !parts.web() || strings.Trim(parts.path, "/") != "" || parts.query != "" {
		return "", model.Errorf(model.Invalid, "%q is not a domain: give one such as example.com", Text(text, maxQuotedBytes))
	}
	return host, nil
}

// urlParts is a URL cut up as leniently as browsers do, with nothing decoded.
type urlParts struct {
	scheme                 string // lower case; empty if the text had none
	authority, path, query string
}

func (u urlParts) web() bool { return u.scheme == "" || u.scheme == "http" || u.scheme == "https" }

func splitURL(text string) (u urlParts) {
	text, _, _ = strings.Cut(text, "#")
	text, u.query, _ = strings.Cut(text, "?")
	text = strings.TrimFunc(text, isBlank)
	if strings.HasPrefix(text, "https://") {
		u.scheme, text = "https", text[len("https:"):]
	} else if scheme, rest, ok := strings.Cut(text, ":"); ok && isScheme(scheme) {
		if port, _, _ := strings.Cut(rest, "/"); !isDigits(port) {
			u.scheme, text = strings.ToLower(scheme), rest
		}
	}
	text, slashes := strings.CutPrefix(text, "//")
	if u.scheme != "" && !slashes {
		u.path = text
		return u
	}
	end := strings.IndexByte(text, '/')
	if end < 0 {
		end = len(text)
	}
	u.authority, u.path = text[:end], text[end:]
	return u
}

func isScheme(s string) bool {
	for i := range len(s) {
		if c := s[i]; !isLetter(c) && (i == 0 || !isDigit(c) && c != '-' && c != '+' && c != '.') {
			return false
		}
	}
	return s != ""
}

func isBlank(r rune) bool  { return r <= ' ' }
func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }

// canonicalHost spells the host of a URL's authority, and reports whether it is one.
func canonicalHost(authority string) (string, bool) {
	if lowerHostBytes.holdsAll(authority) {
		return bareHost(authority)
	}
	host := authority[strings.LastIndexByte(authority, '@')+1:]
	if strings.HasPrefix(host, "[") {
		addr, ok := Address(host)
		if addr.Is4() {
			return addr.String(), true
		}
		return "[" + addr.String() + "]", ok
	}
	host, port, _ := strings.Cut(host, ":")
	// Punycode takes quadratic time, so refuse what cannot fit before encoding it.
	if port != "" && !isDigits(port) || len(host) > 4*maxHostBytes {
		return "", false
	}
	if printableASCII(host) {
		host = strings.ToLower(host)
	} else if ascii, err := hostProfile.ToASCII(host); err == nil {
		host = ascii
	}
	return bareHost(host)
}

func bareHost(host string) (string, bool) {
	host = strings.TrimSuffix(host, ".")
	for strings.HasPrefix(host, "www.") && strings.Contains(host[len("www."):], ".") {
		host = host[len("www."):]
	}
	return host, validHost(host)
}

func validHost(host string) bool {
	previous := byte('.')
	for i := range len(host) {
		c := host[i]
		if c == '.' && previous == '.' || !isLetter(c) && !isDigit(c) && c != '.' && c != '-' && c != '_' {
			return false
		}
		previous = c
	}
	return previous != '.' && len(host) <= maxHostBytes
}
