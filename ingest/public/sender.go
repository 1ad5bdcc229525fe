package public

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oschwald/maxminddb-golang/v2"

	"byline/internal/rules"
	"byline/internal/safehttp"
)

// sender is who made a request, as far as the connection and trusted proxies tell.
type sender struct {
	address            netip.Addr
	country, userAgent string
}

// Address returns the address of a request's client.
func (c Config) Address(r *http.Request) netip.Addr {
	address, _ := c.client(r)
	return address
}

func (c Config) client(r *http.Request) (address netip.Addr, proxied bool) {
	address, _ = rules.Address(r.RemoteAddr)
	if !c.TrustedProxies.Contain(address) {
		return address, false
	}
	return forwarded(address, r.Header.Values(cmp.Or(c.AddressHeader, "X-Forwarded-For")), c.TrustedProxies), true
}

func (c *Collectors) senderOf(r *http.Request) sender {
	address, proxied := c.config.client(r)
	s := sender{address: address, userAgent: r.UserAgent()}
	if proxied {
		s.country = countryCode(r.Header.Get(c.config.CountryHeader))
	}
	if s.country == "" && c.countries != nil {
		s.country = c.countryOf(s.address)
	}
	if c.census.mostlyPrivate(s.address) {
		c.Logger.Warn("nearly all readers have private addresses, so cookieless visitors merge and countries are missing: " +
			"if there is a proxy, set --trusted-proxies, and --address-header unless it uses X-Forwarded-For")
	}
	return s
}

// forwarded returns the nearest hop that is not a trusted proxy. What is further left, the client wrote itself.
func forwarded(peer netip.Addr, lines []string, trusted safehttp.Networks) netip.Addr {
	for _, hop := range slices.Backward(strings.Split(strings.Join(lines, ","), ",")) {
		if _, rest, standard := strings.Cut(strings.ToLower(hop), "for="); standard { // RFC 7239
			hop, _, _ = strings.Cut(rest, ";")
		}
		address, ok := rules.Address(hop)
		if !ok {
			break
		}
		if peer = address; !trusted.Contain(peer) {
			break
		}
	}
	return peer
}

// countryCode drops the codes by which CDNs say "unknown" or "Tor".
func countryCode(text string) string {
	code := strings.ToUpper(strings.TrimSpace(text))
	if len(code) != 2 || strings.Trim(code, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" || code == "XX" || code == "ZZ" {
		return ""
	}
	return code
}

// openCountries reads the file whole: a mapped one would crash the process if an update overwrote it.
func openCountries(path string) (countries *maxminddb.Reader, err error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err == nil {
		countries, err = maxminddb.OpenBytes(content)
	}
	if err != nil {
		return nil, fmt.Errorf("--geoip %s is not a readable MaxMind-format database: %w", path, err)
	}
	return countries, nil
}

func (c *Collectors) countryOf(address netip.Addr) (code string) {
	record := c.countries.Lookup(address)
	// The first is where MaxMind and DB-IP keep it; the second, IPinfo and the compact free files.
	if record.DecodePath(&code, "country", "iso_code") != nil || code == "" {
		_ = record.DecodePath(&code, "country_code") // the country stays unknown
	}
	return countryCode(code)
}

// census notices a proxy that hides the readers' addresses.
type census struct {
	lock           sync.Mutex
	total, private int
	warned         time.Time
}

const censusSize = 100

// mostlyPrivate counts an address. It is true when a warning is due, at most once an hour.
func (c *census) mostlyPrivate(address netip.Addr) bool {
	private := !safehttp.Public(address)
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.total++; private {
		c.private++
	}
	if c.total < censusSize {
		return false
	}
	due := c.private >= censusSize*9/10 && time.Since(c.warned) > time.Hour
	if c.total, c.private = 0, 0; due {
		c.warned = time.Now()
	}
	return due
}
