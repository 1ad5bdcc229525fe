package safehttp

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alecthomas/kong"
)

// The rule is tested as a pure function: none of these addresses is dialled.
func TestPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "203.0.113.7 172.32.0.1 100.128.0.1 2001:db8::7 ::ffff:203.0.113.7 64:ff9b::cb00:7107",
		false: `127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200
			168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1
			fe80::1%eth0 fd00:ec2::254 fec0::1 ff02::1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1::1 2002:a00:1::1%eth0 2001::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := Public(netip.MustParseAddr(address)); got != want {
				t.Errorf("Public(%s) = %v", address, got)
			}
		}
	}
}

func parse(t *testing.T, args ...string) (config Config, err error) {
	t.Helper()
	_, err = kong.Must(&config).Parse(args)
	return config, err
}

func TestExceptionsCoverOnlyTheirNetworks(t *testing.T) {
	config, err := parse(t, "--allow-private", "10.1.0.0/16, 192.168.0.9")
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{"10.1.2.3": true, "::ffff:192.168.0.9": true, "10.2.0.1": false, "192.168.0.8": false} {
		if got := config.Permits(netip.MustParseAddr(address)); got != want {
			t.Errorf("Permits(%s) = %v", address, got)
		}
	}
	if _, err := parse(t, "--allow-private", "intranet"); err == nil || !strings.Contains(err.Error(), `"intranet"`) {
		t.Errorf("a bad network gave %v", err)
	}
}

func TestClientChecksWhenItDials(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/again", http.StatusFound)
	}))
	defer server.Close()
	status := func(config Config) (int, error) {
		response, err := config.Client().Get(server.URL)
		if err != nil {
			return 0, err
		}
		return response.StatusCode, response.Body.Close()
	}
	if _, err := status(Config{}); !errors.Is(err, ErrPrivate) || requests.Load() != 0 {
		t.Errorf("by default: %v after %d requests", err, requests.Load())
	}
	allowed := Config{AllowPrivate: Networks{netip.MustParsePrefix("127.0.0.1/32")}}
	if code, err := status(allowed); err != nil || code != http.StatusFound || requests.Load() != 1 {
		t.Errorf("when allowed: %d, %v after %d requests", code, err, requests.Load())
	}
}
