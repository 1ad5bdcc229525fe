package public

import (
	"math"
	"net/http"
	"testing"
	"time"

	"byline/internal/model"
	"byline/internal/rules"
)

// fuzz checks that no request fails the server, or gets an event past the rules.
func fuzz(f *testing.F, maxEngagedSecs uint32, maxAge time.Duration, send func(r *rig, input string) reply, seeds ...string) {
	r := newRig(f, Config{TrustedProxies: proxies, AddressRate: math.MaxInt32})
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		r.limits.readers.Purge()
		r.described.Purge()
		got := send(r, input)
		if got.Code >= 500 || got.Code >= 400 && len(got.Events) > 0 {
			t.Fatalf("got %d %s, and %d events", got.Code, got.Body, len(got.Events))
		}
		for _, event := range got.Events {
			link, err := rules.Of(r.site.Current()).Link(event.URL)
			age := noon.Sub(time.UnixMilli(event.Millis))
			own := model.WithinDomains(link.Host, append([]string{"other.example"}, r.site.Current().Domains...))
			if err != nil || !own || age < -maxSkew || age > maxAge || event.EngagedSecs > maxEngagedSecs {
				t.Fatalf("took %+v of %+v", event, event.Visit)
			}
		}
		for _, description := range got.Descriptions {
			if description.Trust != model.TrustTracker || description.Metas.Aliases != nil {
				t.Fatalf("took %+v", description)
			}
		}
	})
}

func posted(path string) func(*rig, string) reply {
	return func(r *rig, body string) reply { return r.do(http.MethodPost, path, body) }
}

func FuzzTracker(f *testing.F) {
	fuzz(f, 60, maxWebAge, posted("/collect"), trackerBody(0, true), trackerBody(0, false))
}

func FuzzPlausible(f *testing.F) {
	fuzz(f, 1800, 0, posted("/api/event"), plausibleBody(0), `{"name":"engagement","url":"http://example.com/","e":5000,"p":"{\"segment\":\"a\"}"}`)
}

func FuzzMobile(f *testing.F) {
	fuzz(f, 3600, defaultMobileMaxAge, posted("/mobileproxy"), mobileBody(0, 2),
		encode(object{"a": 1, "events": []any{queued(noon, object{"metadata": object{"link": "/b", "tags": "a,b", "pub_date_tmsp": 1}})}}))
}

func FuzzPixel(f *testing.F) {
	fuzz(f, 3600, maxWebAge, func(r *rig, query string) reply { return r.do(http.MethodGet, "/plogger/?"+query, "") },
		pixelQuery(noon), pixelQuery(noon, "action", "heartbeat", "inc", "9", "u", "", "ampid", "a"), pixelQuery(noon, "metadata", `{"link":"/b","authors":["A"]}`))
}

func FuzzForwarded(f *testing.F) {
	fuzz(f, 0, 0, func(r *rig, header string) reply {
		return r.track(object{"visitor": nil}, "Peer", "10.0.0.1:1", "X-Forwarded-For", header)
	}, "203.0.113.7:50001, 10.0.0.2", `for="[2001:db8::7]:443";by=x`)
}
