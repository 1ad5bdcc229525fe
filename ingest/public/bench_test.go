package public

import (
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"byline/api"
	"byline/internal/eventlog/pebblelog"
)

func article(i int) string {
	return fmt.Sprintf("https://example.com/politics/2027/03/story-%d", i%500)
}

func trackerBody(i int, view bool) string {
	event := object{
		"site": "example.com", "id": fmt.Sprint("e", i), "ts": noon.UnixMilli(), "sent": noon.UnixMilli(), "url": article(i),
		"referrer": "https://www.google.com/", "visitor": fmt.Sprint("v", i), "returning": true, "action": "heartbeat", "engaged_secs": 10,
	}
	if view {
		event["action"], event["engaged_secs"], event["head"] = "pageview", nil, [][]string{
			{"title", "A story of the day | Example"}, {"canonical", article(i)}, {"og:title", "A story of the day"}, {"og:type", "article"},
			{"ld", `{"@type":"NewsArticle","headline":"A story of the day","author":[{"name":"Ada"}],"articleSection":"Politics","keywords":["a","b"],"datePublished":"2027-03-15T08:00:00Z"}`},
		}
	}
	return encode(event)
}

func plausibleBody(i int) string {
	return encode(object{"n": "pageview", "u": article(i), "d": "example.com", "r": "https://www.google.com/", "v": 3})
}

func mobileBody(i, count int) string {
	var events []any
	for n := range count {
		events = append(events, queued(noon, object{"url": article(i + n), "data": object{"ts": noon.UnixMilli(), "parsely_site_uuid": fmt.Sprint("v", i)}}))
	}
	return encode(object{"events": events})
}

func nativeBody(i, count int) (lines string) {
	for n := range count {
		lines += encode(object{
			"id": fmt.Sprint("e", i), "ts": noon.UnixMilli(), "url": article(i + n), "referrer": "https://www.google.com/", "visitor": fmt.Sprint("v", i), "user_agent": chrome,
		}) + "\n"
	}
	return lines
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkCollectors measures a request from the router to the log's flush on disk, and then also over
// loopback, where the CPU time includes the client's.
func BenchmarkCollectors(b *testing.B) {
	const native = "/api/v1/sites/example.com/events"
	for _, c := range []struct {
		name    string
		request func(i int) (target, body string)
	}{
		{"native", func(i int) (string, string) { return native, nativeBody(i, 1) }},
		{"tracker-heartbeat", func(i int) (string, string) { return "/collect", trackerBody(i, false) }},
		{"tracker-view", func(i int) (string, string) { return "/collect", trackerBody(i, true) }},
		{"pixel", func(i int) (string, string) {
			return "/plogger/?" + pixelQuery(noon, "url", article(i), "u", fmt.Sprint("v", i)), ""
		}},
		{"plausible", func(i int) (string, string) { return "/api/event", plausibleBody(i) }},
		{"native-20", func(i int) (string, string) { return native, nativeBody(i, 20) }},
		{"mobile-20", func(i int) (string, string) { return "/mobileproxy", mobileBody(i, 20) }},
	} {
		requests := make([][2]string, 10_000)
		for i := range requests {
			requests[i][0], requests[i][1] = c.request(i)
		}
		b.Run(c.name+"/handler", func(b *testing.B) { measure(b, requests, false) })
		b.Run(c.name+"/http", func(b *testing.B) { measure(b, requests, true) })
	}
}

func measure(b *testing.B, requests [][2]string, overHTTP bool) {
	const connections = 128
	log, err := pebblelog.Open(b.TempDir(), pebblelog.Options{Logger: slog.New(slog.DiscardHandler)})
	check(b, err)
	defer log.Close()
	r := &rig{TB: b, log: &recorder{}, now: noon}
	r.start(Config{AddressRate: math.MaxInt32}, log)
	api.Mount(r.router, api.Deps{Catalog: r.Catalog, Collector: r.Collector, AdminToken: "token", Logger: r.Logger, Meter: r.Meter})
	server := httptest.NewServer(r.router)
	defer server.Close()
	server.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = connections

	var sent atomic.Int64
	b.SetParallelism(max(1, connections/runtime.GOMAXPROCS(0)))
	b.ResetTimer()
	began := cpuTime()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			next, method := requests[int(sent.Add(1))%len(requests)], http.MethodPost
			if next[1] == "" {
				method = http.MethodGet
			}
			request, _ := http.NewRequest(method, server.URL+next[0], strings.NewReader(next[1])) // the URLs are good
			request.Header, request.RemoteAddr = http.Header{"User-Agent": {chrome}, "Authorization": {"Bearer token"}}, "203.0.113.7:1"
			answer := httptest.NewRecorder()
			if !overHTTP {
				r.router.ServeHTTP(answer, request)
			} else if response, err := server.Client().Do(request); err != nil {
				b.Error(err)
			} else {
				_, _ = io.Copy(io.Discard, response.Body)
				response.Body.Close()
				answer.Code = response.StatusCode
			}
			if answer.Code/100 != 2 {
				b.Errorf("got %d %s", answer.Code, answer.Body)
				return
			}
		}
	})
	b.ReportMetric(float64((cpuTime()-began).Microseconds())/float64(b.N), "cpu-µs/op")
}
