package public

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"

	"byline/internal/model"
	"byline/internal/safehttp"
)

var proxies = safehttp.Networks{netip.MustParsePrefix("10.0.0.0/8")}

func TestOnlyTheSitesOwnDomains(t *testing.T) {
	r := newRig(t, Config{})
	for url, want := range map[string]int{
		"https://www.example.com/a": 202, "http://blog.example.com:8000/a": 202, "https://xn--bcher-kva.example/a": 202,
		"https://notexample.com/a": 403, "https://example.com.evil.example/": 403, "https://example.com@evil.example/": 403,
		"https://other.example/a": 403, "file:///a.html": 400, "": 400,
	} {
		if got := r.track(object{"url": url}); got.Code != want || (len(got.Events) == 1) != (want == 202) {
			t.Errorf("%q gave %d and %d events, want %d", url, got.Code, len(got.Events), want)
		}
	}
	if got := r.track(object{"site": "unknown.example"}); got.Code != http.StatusNotFound {
		t.Errorf("an unknown site gave %d", got.Code)
	}
	if got := r.track(object{"url": "https://copy.example/a", "canonical": "https://example.com/a"}); got.Code != http.StatusForbidden {
		t.Errorf("a copy of a page on another domain gave %d", got.Code)
	}
	r.counted(Foreign, "5")
	if tally := r.Meter.Events(r.site).Tally(); tally.Accepted != 3 || tally.Rejected != 7 {
		t.Errorf("the site's tally is %+v", tally)
	}
}

func TestClocks(t *testing.T) {
	const year = 365 * 24 * time.Hour
	r := newRig(t, Config{})
	for _, c := range []struct {
		name           string
		ts, sent, want time.Duration // from now
		remembered     bool
	}{
		{"a right clock", -7 * time.Second, -2 * time.Second, -7 * time.Second, false},
		{"a little off", -25 * time.Second, -20 * time.Second, -25 * time.Second, true},
		{"a year fast", year - 5*time.Second, year, -5 * time.Second, true},
		{"a year slow", -year - 5*time.Second, -year, -5 * time.Second, true},
		{"put back before sending", year, 0, 0, true},
	} {
		event := r.one(r.track(object{"ts": noon.Add(c.ts).UnixMilli(), "sent": noon.Add(c.sent).UnixMilli()}))
		if event.Millis != noon.Add(c.want).UnixMilli() || event.Restamped != c.remembered {
			t.Errorf("%s: at %v, restamped %v", c.name, time.UnixMilli(event.Millis).Sub(noon), event.Restamped)
		}
	}
	if event := r.one(r.track(object{"ts": noon.Add(-year).UnixMilli(), "sent": nil})); event.Millis != noon.UnixMilli() {
		t.Errorf("an old time with no time of sending was kept: %v", time.UnixMilli(event.Millis))
	}
	if got := r.track(object{"ts": noon.Add(-2 * time.Hour).UnixMilli()}); got.Code != http.StatusBadRequest || len(got.Events) != 0 {
		t.Errorf("history gave %d", got.Code)
	}
	r.counted(TooOld, "1")
}

func TestEngagedTimeIsCapped(t *testing.T) {
	r := newRig(t, Config{})
	for secs, want := range map[float64]uint32{10: 10, 60: 60, 5000: 60} {
		if event := r.one(r.track(object{"action": "heartbeat", "engaged_secs": secs})); event.EngagedSecs != want {
			t.Errorf("%v seconds became %d", secs, event.EngagedSecs)
		}
	}
	for _, secs := range []float64{1_750_000_000, 1 << 32, 1e300, -5} {
		if got := r.track(object{"action": "heartbeat", "engaged_secs": secs}); got.Code != http.StatusBadRequest {
			t.Errorf("%v seconds gave %d", secs, got.Code)
		}
	}
	r.counted(Capped, "1")
	r.counted(Malformed, "4")
}

func TestAnIdAloneIsNoIdentity(t *testing.T) {
	r := newRig(t, Config{})
	first, again := r.one(r.track(nil)), r.one(r.track(object{"sent": noon.UnixMilli() + 3000}))
	other := r.one(r.track(object{"visitor": "v2", "url": "https://example.com/b"}))
	if first.Key != again.Key || first.Millis != again.Millis || first.Key == other.Key {
		t.Errorf("the keys are %x, %x and %x", first.Key, again.Key, other.Key)
	}
}

func TestDevicesAndBots(t *testing.T) {
	r := newRig(t, Config{})
	for _, c := range []struct {
		agent  string
		touch  bool
		device string
	}{{safari, true, "tablet"}, {safari, false, ""}, {chrome, true, ""}} {
		if event := r.one(r.track(object{"touch": c.touch}, "User-Agent", c.agent)); event.Device != c.device {
			t.Errorf("%s with touch %v is %q", c.agent, c.touch, event.Device)
		}
	}
	if got := r.track(nil, "User-Agent", chrome+" Chrome-Lighthouse"); got.Code != http.StatusAccepted || len(got.Events) != 0 {
		t.Errorf("Lighthouse gave %d and %d events", got.Code, len(got.Events))
	}
}

func TestForwardedAddresses(t *testing.T) {
	r := newRig(t, Config{TrustedProxies: proxies})
	for _, c := range []struct{ peer, header, want string }{
		{"10.0.0.1:1", "203.0.113.7:50001", "203.0.113.7"},
		{"10.0.0.1:1", "2001:db8::7", "2001:db8::7"},
		{"10.0.0.1:1", "[2001:db8::7]:443", "2001:db8::7"},
		{"10.0.0.1:1", "198.51.100.1, ::ffff:203.0.113.7, 10.0.0.2", "203.0.113.7"},
		{"10.0.0.1:1", `for=198.51.100.1, For="[2001:db8::7]:443";proto=https`, "2001:db8::7"},
		{"10.0.0.1:1", "198.51.100.1, unknown", "10.0.0.1"},
		{"192.0.2.9:1", "203.0.113.7", "192.0.2.9"},
	} {
		got := r.one(r.track(object{"visitor": nil}, "Peer", c.peer, "X-Forwarded-For", c.header))
		want := r.one(r.track(object{"visitor": nil}, "Peer", net.JoinHostPort(c.want, "2")))
		stranger := r.one(r.track(object{"visitor": nil}, "Peer", "198.51.100.1:2"))
		if got.Visitor != want.Visitor || got.Visitor == stranger.Visitor {
			t.Errorf("%q from %s is not taken for %s", c.header, c.peer, c.want)
		}
	}
}

func TestAProxyThatHidesAddresses(t *testing.T) {
	visitors := func(r *rig) int {
		seen := map[uint64]bool{}
		for i := range censusSize {
			seen[r.one(r.track(object{"visitor": nil}, "Peer", "10.0.0.1:1", "X-Forwarded-For", "::ffff:127.0.0.1", "X-Real-IP", fmt.Sprint("203.0.113.", i%2))).Visitor] = true
		}
		return len(seen)
	}
	if r := newRig(t, Config{TrustedProxies: proxies}); visitors(r) != 1 || !strings.Contains(r.logged.String(), "--address-header") {
		t.Errorf("with the wrong header, the log has %q", r.logged.String())
	}
	if r := newRig(t, Config{TrustedProxies: proxies, AddressHeader: "X-Real-IP"}); visitors(r) != 2 || r.logged.Len() > 0 {
		t.Errorf("with the right header, the log has %q", r.logged.String())
	}
}

func TestCountries(t *testing.T) {
	tree, err := mmdbwriter.New(mmdbwriter.Options{IncludeReservedNetworks: true})
	check(t, err)
	for network, record := range map[string]mmdbtype.Map{
		"203.0.113.0/24":  {"country": mmdbtype.Map{"iso_code": mmdbtype.String("NP")}},
		"198.51.100.0/24": {"country": mmdbtype.String("Peru"), "country_code": mmdbtype.String("PE")},
	} {
		_, parsed, _ := net.ParseCIDR(network)
		check(t, tree.Insert(parsed, record))
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "countries.mmdb"))
	check(t, err)
	defer file.Close()
	_, err = tree.WriteTo(file)
	check(t, err)

	r := newRig(t, Config{TrustedProxies: proxies, CountryHeader: "CF-IPCountry", Geoip: file.Name()})
	for _, c := range []struct{ peer, header, want string }{
		{"10.0.0.1:1", "de", "DE"}, {"10.0.0.1:1", "XX", "NP"}, {"10.0.0.1:1", "T1", "NP"}, {"198.51.100.4:1", "DE", "PE"}, {"192.0.2.1:1", "DE", ""},
	} {
		if event := r.one(r.track(object{"country": "FR"}, "Peer", c.peer, "CF-IPCountry", c.header, "X-Forwarded-For", "203.0.113.5")); event.Country != c.want {
			t.Errorf("%s from %s gave %q, want %q", c.header, c.peer, event.Country, c.want)
		}
	}
	if _, err := openCountries(os.DevNull); err == nil || !strings.Contains(err.Error(), "--geoip") {
		t.Errorf("an empty database gave %v", err)
	}
}

func TestCookielessIdsLastALocalDay(t *testing.T) {
	r := newRig(t, Config{})
	at := func(offset time.Duration, headers ...string) model.Event {
		r.now = noon.Add(offset)
		return r.one(r.track(object{"visitor": nil}, headers...))
	}
	const midnight = 6*time.Hour + 30*time.Minute // in Kolkata
	first := at(0)
	if first.Source != "tracker-cookieless" || r.one(r.track(nil)).Source != "tracker" {
		t.Errorf("the source is %q", first.Source)
	}
	if at(midnight-time.Second).Visitor != first.Visitor || at(midnight).Visitor == first.Visitor || at(0, "User-Agent", safari).Visitor == first.Visitor {
		t.Error("an id must be one browser's, until midnight")
	}
	if retried := at(0, "User-Agent", safari); retried.Key != first.Key {
		t.Error("a retry must be the same event, whatever id it is given")
	}
}

// flood returns how many events pass before the first refusal, up to most.
func (r *rig) flood(most int, fields func(i int) object, headers ...string) int {
	for i := range most {
		if got := r.track(fields(i), headers...); got.Code != http.StatusAccepted {
			if got.Code != http.StatusTooManyRequests || len(got.Events) != 0 {
				r.Fatalf("a refusal gave %d and %d events", got.Code, len(got.Events))
			}
			return i
		}
	}
	return most
}

func TestRateLimits(t *testing.T) {
	const most = 3000
	oneReader := func(int) object { return nil }
	manyReaders := func(i int) object { return object{"visitor": fmt.Sprint("r", i)} }
	cookieless := func(int) object { return object{"visitor": nil} }

	r := newRig(t, Config{})
	if passed := r.flood(most, oneReader); passed < readerBurst || passed == most {
		t.Errorf("%d of one reader's events passed", passed)
	}
	if r.flood(most, manyReaders) != most || r.flood(most, cookieless) != most || r.flood(1, oneReader, "Peer", "198.51.100.1:1") != 1 {
		t.Error("others were refused for that reader's flood")
	}

	r = newRig(t, Config{AddressRate: 1})
	if passed := r.flood(most, manyReaders, "Peer", "[2001:db8::1]:1"); passed < addressBurstSecs || passed == most {
		t.Errorf("%d events with made-up ids passed", passed)
	}
	if passed := r.flood(addressBurstSecs, manyReaders, "Peer", "[2001:db8::2]:1"); passed == addressBurstSecs {
		t.Error("another address of the same /64 has a budget of its own")
	}
	otherSite := func(int) object { return object{"site": "other.example", "url": "https://other.example/"} }
	if r.flood(1, otherSite, "Peer", "[2001:db8::1]:1") != 1 || r.flood(most, manyReaders, "Peer", "10.0.0.1:1") != most {
		t.Error("another site's readers, or those behind an unnamed proxy, were refused")
	}
}

func TestCanonicalURLsAndDescriptions(t *testing.T) {
	r := newRig(t, Config{})
	const opened, canonical = "https://example.com/a/amp?utm_campaign=spring+sale&x=1", "https://example.com/a"
	head := [][]string{{"og:title", "First"}, {"canonical", "/a"}}

	r.log.fail = model.Errorf(model.Unavailable, "down")
	if got := r.track(object{"url": opened, "head": head}); got.Code != http.StatusServiceUnavailable {
		t.Errorf("with the log down: %d", got.Code)
	}
	r.log.fail = nil
	got := r.track(object{"url": opened, "head": head})
	if url := r.one(got).URL; url != canonical+"?utm_campaign=spring+sale" || got.Body.String() != canonical {
		t.Errorf("counted at %s, and answered %q", url, got.Body)
	}
	if len(got.Descriptions) != 1 || got.Descriptions[0].Metas.Title != "First" || got.Descriptions[0].Trust != model.TrustTracker {
		t.Errorf("the descriptions are %+v", got.Descriptions)
	}
	if later := r.track(object{"url": opened, "canonical": canonical, "action": "heartbeat"}); r.one(later).URL != got.Events[0].URL || later.Body.String() != canonical {
		t.Errorf("the heartbeat was counted at %s", later.Events[0].URL)
	}
	if second := r.track(object{"head": head}); len(second.Descriptions) != 0 {
		t.Error("the page was described twice")
	}
	for _, link := range []string{"https://other.example/a", "/", "javascript:1"} {
		if url := r.one(r.track(object{"canonical": link})).URL; url != canonical {
			t.Errorf("the link %s moved the view to %s", link, url)
		}
	}
}

func TestBadRequests(t *testing.T) {
	r := newRig(t, Config{})
	for _, path := range []string{"/collect", "/api/event", "/mobileproxy"} {
		for body, want := range map[string]int{"": 400, "[1]": 400, `{"events":[x`: 400, strings.Repeat("[", 50_000): 400, strings.Repeat(" ", maxBatchBytes+1): 413} {
			if got := r.do(http.MethodPost, path, body); got.Code != want || got.Header().Get("Access-Control-Allow-Origin") != "*" {
				t.Errorf("%s with %.20q gave %d", path, body, got.Code)
			}
		}
		if got := r.do(http.MethodOptions, path, ""); got.Code != http.StatusNoContent {
			t.Errorf("the preflight of %s gave %d", path, got.Code)
		}
	}
}
