package format_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"byline/ingest/format"
)

// Each layout takes a number, a time, a path, a referrer and an agent.
var layouts = []struct{ name, header, time, record string }{
	{"json", "", time.RFC3339, `{"id":"e%d","ts":"%s","action":"pageview","url":"https://example.com%s","referrer":"%s","visitor":"3f3f9c2a","user_agent":"%s"}`},
	{"json+metas", "", time.RFC3339, `{"id":"e%d","ts":"%s","action":"pageview","url":"https://example.com%s","referrer":"%s","visitor":"3f3f9c2a","user_agent":"%s",` +
		`"metas":{"title":"Why the tides turn twice a day","authors":["Sam Roe"],"section":"Science","tags":["sea","moon","physics"],"pub_date":"2025-03-01T06:00:00Z"}}`},
	{"csv", "id,ts,action,url,referrer,visitor,user_agent\n", time.RFC3339, `e%d,%s,pageview,https://example.com%s,%s,3f3f9c2a,"%s"`},
	{"csv+written-dates", "id,ts,action,url,referrer,visitor,user_agent\n", "1/2/2006 3:04:05 PM", `e%d,%s,pageview,https://example.com%s,%s,3f3f9c2a,"%s"`},
	{"log", "", "02/Jan/2006:15:04:05 -0700", `203.0.113.7 - u%d [%s] "GET %s HTTP/2.0" 200 5120 "%s" "%s"`},
	{"caddy", "", time.RFC3339, `{"level":"info","size":%d,"ts":"%s","logger":"http.log.access","msg":"handled request","request":{"remote_ip":"203.0.113.7",` +
		`"remote_port":"50001","client_ip":"203.0.113.7","proto":"HTTP/2.0","method":"GET","host":"example.com","uri":"%s","headers":{"Referer":["%s"],` +
		`"User-Agent":["%s"],"Accept":["text/html"],"Accept-Encoding":["gzip, br"]},"tls":{"resumed":false,"version":772,"proto":"h2"}},"duration":0.0009,` +
		`"status":200,"resp_headers":{"Server":["Caddy"],"Content-Type":["text/html; charset=utf-8"]}}`},
	{"parsely", "", time.DateTime, `{"apikey":"example.com","event_id":"0x%032d","ts_action":"%s","action":"pageview","url":"https://example.com%s","referrer":"%s",` +
		`"visitor_site_id":"3f3f9c2a","user_agent":"%s","session_id":2` + strings.Repeat(`,"unused_column":"its value","unused_empty_column":null`, 55) + `}`},
}

// BenchmarkReadFile times one record.
func BenchmarkReadFile(b *testing.B) {
	const records = 50_000
	for _, layout := range layouts {
		b.Run(layout.name, func(b *testing.B) {
			file := bytes.NewBufferString(layout.header)
			for n := range records {
				ts := at("2025-03-14T00:00:00Z").Add(time.Duration(n) * time.Second).Format(layout.time)
				fmt.Fprintf(file, layout.record+"\n", n, ts, "/science/2025/03/why-the-tides-turn", "https://www.google.com/", browser)
			}
			b.SetBytes(int64(file.Len()))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := format.ReadFile(bytes.NewReader(file.Bytes()), options, func(r *format.Record) error { return r.Err }); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
		})
	}
}
