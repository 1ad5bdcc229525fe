// Package safehttp makes requests to URLs that others chose, without opening the operator's network to them.
package safehttp

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"syscall"
	"time"
)

const (
	// requestTimeout covers a whole exchange, so that a server cannot hold a caller by dripping bytes.
	requestTimeout = 15 * time.Second
	maxHeaderBytes = 64 << 10 // several times what web servers allow themselves
	maxIdleConns   = 64       // callers talk to few hosts at a time
)

// ErrPrivate is in the chain of the error for a refused address.
var ErrPrivate = errors.New("the address is private: list its network in --allow-private to permit it")

// Config holds the operator's exceptions.
type Config struct {
	AllowPrivate Networks `env:"BYLINE_ALLOW_PRIVATE" placeholder:"CIDR" help:"Private networks that the crawler and webhooks may reach."`
}

// Client returns a client that connects only to public and allowed addresses. It follows no redirect,
// and uses no proxy, which would hide the address from the check.
func (c Config) Client() *http.Client {
	// Control sees the address after the name is resolved, so a changing DNS answer gains nothing.
	dialer := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if target, err := netip.ParseAddrPort(address); err != nil || !c.Permits(target.Addr()) {
			return ErrPrivate
		}
		return nil
	}}
	return &http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: dialer.DialContext, ForceAttemptHTTP2: true, TLSHandshakeTimeout: requestTimeout,
			MaxResponseHeaderBytes: maxHeaderBytes, MaxIdleConns: maxIdleConns, IdleConnTimeout: time.Minute,
		},
	}
}

// Permits reports whether a client may connect to an address.
func (c Config) Permits(address netip.Addr) bool {
	return Public(address) || c.AllowPrivate.Contain(address)
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	// special lists what is not on the internet, beyond what package netip knows.
	special = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),        // this host
		netip.MustParsePrefix("100.64.0.0/10"),    // carriers' NAT and overlay networks
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent
		netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
		netip.MustParsePrefix("198.18.0.0/15"),    // benchmarking
		netip.MustParsePrefix("240.0.0.0/4"),      // reserved
		netip.MustParsePrefix("2001::/23"),        // protocol assignments, Teredo among them
		netip.MustParsePrefix("2002::/16"),        // 6to4, which can wrap any IPv4 address
	}
)

// Public reports whether an address belongs to the internet, rather than to a machine or a private network.
func Public(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && (address.Is4() || globalIPv6.Contains(address)) &&
		!slices.ContainsFunc(special, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}
