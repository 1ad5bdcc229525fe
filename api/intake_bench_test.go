package api_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"

	"byline/api"
	"byline/ingest"
	"byline/ingest/format"
	"byline/internal/catalog"
	"byline/internal/client"
	"byline/internal/eventlog"
	"byline/internal/eventlog/pebblelog"
	"byline/internal/metrics"
	"byline/internal/model"
	"byline/internal/store/pebblestore"
	"byline/internal/vault"
	"byline/internal/workload"
)

const benchSite = "news.example"

// intake serves the API on a real log whose records are thrown away, to time all up to the acknowledgement.
func intake(b *testing.B) *client.Client {
	rows := must(pebblestore.Open(b.TempDir(), pebblestore.Options{}))(b)
	log := must(pebblelog.Open(b.TempDir(), pebblelog.Options{}))(b)
	records := catalog.New(rows, must(vault.New(""))(b), time.Now)
	go func() { _ = log.Consume(b.Context(), discard{}) }()
	router := chi.NewRouter()
	deps := api.Deps{Catalog: records, Collector: ingest.NewCollector(log, records, time.Now), Store: rows, Log: log, Logger: slog.Default(), Clock: time.Now}
	deps.Meter = metrics.New()
	api.Mount(router, deps)
	server := httptest.NewServer(router)
	b.Cleanup(func() { server.Close(); log.Close(); rows.Close() })
	site := must(records.AddSite(b.Context(), catalog.NewSite{Domain: benchSite}))(b)
	_, key, err := records.AddKey(b.Context(), catalog.Write, site.CustomerID, site.ID)
	if err != nil {
		b.Fatal(err)
	}
	return client.New(server.URL, key)
}

type discard struct{}

func (discard) Own(ctx context.Context, _ func(string) bool)                  { <-ctx.Done() }
func (discard) Handle(context.Context, eventlog.Lane, string, [][]byte) error { return nil }

// traffic returns some 150,000 events of a newsroom.
func traffic() (events []model.Submission) {
	noon := time.Date(2025, 3, 3, 17, 0, 0, 0, time.UTC)
	for event := range workload.Newsroom(benchSite, 1).Events(noon, noon.Add(150*time.Minute)) {
		events = append(events, event.Submission)
	}
	return events
}

// measure reports the CPU time of client and server together, which other work on the machine disturbs least.
func measure(b *testing.B, eventsPerOp int, run func()) {
	cpu := func() int64 {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	b.ReportAllocs()
	b.ResetTimer()
	before := cpu()
	run()
	events := float64(b.N * eventsPerOp)
	b.ReportMetric(float64(cpu()-before)/events, "cpu-ns/event")
	b.ReportMetric(events/b.Elapsed().Seconds(), "events/s")
}

func BenchmarkPostEvents(b *testing.B) {
	events := traffic()
	for _, size := range []int{1, 1000} {
		var bodies [][]byte
		for some := range slices.Chunk(events[:100_000], size) {
			bodies = append(bodies, nativeFile(some))
		}
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			server := intake(b)
			b.SetParallelism(32)
			measure(b, size, func() {
				b.RunParallel(func(more *testing.PB) {
					for i := 0; more.Next(); i++ {
						call := client.Request{Method: http.MethodPost, Path: client.Path("sites", benchSite, "events"), Body: bytes.NewReader(bodies[i%len(bodies)])}
						if err := server.Do(b.Context(), call, nil); err != nil {
							b.Error(err)
						}
					}
				})
			})
		})
	}
}

// BenchmarkImport reads the same page views in each format.
func BenchmarkImport(b *testing.B) {
	var views []model.Submission
	for i, event := range traffic() {
		event.Action, event.EngagedSecs, event.Metas, event.Device = model.Pageview, 0, nil, ""
		event.IP = fmt.Sprintf("203.0.%d.%d", i/4>>8&255, i/4&255)
		event.UserAgent = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36"
		views = append(views, event)
	}
	for _, kind := range []struct {
		name  string
		write func([]model.Submission) []byte
	}{{format.JSON, nativeFile}, {format.CSV, csvFile}, {format.AccessLog, fileOf(logLine)}, {format.Caddy, fileOf(caddyLine)}, {format.Parsely, fileOf(parselyLine)}} {
		b.Run(kind.name, func(b *testing.B) {
			server, file := intake(b), kind.write(views)
			b.SetBytes(int64(len(file)))
			measure(b, len(views), func() {
				for range b.N {
					outcome := must(server.Import(b.Context(), bytes.NewReader(file), nil))(b)
					if outcome.Format != kind.name || outcome.Imported != int64(len(views)) {
						b.Fatalf("read as %s: %+v", outcome.Format, outcome.Counts)
					}
				}
			})
		})
	}
}

func nativeFile(events []model.Submission) (file []byte) {
	for i := range events {
		file = format.AppendEvent(file, &events[i])
	}
	return file
}

func csvFile(events []model.Submission) []byte {
	var file bytes.Buffer
	out := csv.NewWriter(&file)
	_ = out.Write([]string{"ts", "url", "referrer", "visitor", "country", "user_agent", "ip"})
	for _, s := range events {
		_ = out.Write([]string{s.Time.UTC().Format(time.RFC3339Nano), s.URL, s.Referrer, s.Visitor, s.Country, s.UserAgent, s.IP})
	}
	out.Flush()
	return file.Bytes()
}

func fileOf(line func(w io.Writer, s *model.Submission, path string)) func([]model.Submission) []byte {
	return func(events []model.Submission) []byte {
		var file bytes.Buffer
		for i := range events {
			_, path, _ := strings.Cut(events[i].URL, benchSite)
			line(&file, &events[i], path)
		}
		return file.Bytes()
	}
}

func logLine(w io.Writer, s *model.Submission, path string) {
	fmt.Fprintf(w, "%s - - [%s] \"GET %s HTTP/1.1\" 200 5120 %q %q\n", s.IP, s.Time.Format("02/Jan/2006:15:04:05 -0700"), path, s.Referrer, s.UserAgent)
}

func caddyLine(w io.Writer, s *model.Submission, path string) {
	fmt.Fprintf(w, `{"level":"info","ts":%.3f,"logger":"http.log.access","msg":"handled request","request":{"remote_ip":%q,"remote_port":"41342",`+
		`"client_ip":%[2]q,"proto":"HTTP/2.0","method":"GET","host":%q,"uri":%q,"headers":{"User-Agent":[%q],"Referer":[%q],"Accept":["text/html"],`+
		`"Accept-Encoding":["gzip, br"]},"tls":{"resumed":false,"version":772,"cipher_suite":4865,"proto":"h2"}},"bytes_read":0,"duration":0.0009,`+
		`"size":5120,"status":200,"resp_headers":{"Server":["Caddy"],"Content-Type":["text/html; charset=utf-8"]}}`+"\n",
		float64(s.Time.UnixMilli())/1000, s.IP, benchSite, path, s.UserAgent, s.Referrer)
}

// parselyLine has the size of a real one, most of whose 120 fields Byline does not need.
func parselyLine(w io.Writer, s *model.Submission, path string) {
	record := map[string]any{
		"apikey": benchSite, "action": s.Action, "event_id": s.Visitor + s.Time.String(), "ts_action": s.Time.UTC().Format(time.DateTime),
		"url": s.URL, "referrer": s.Referrer, "visitor_site_id": s.Visitor, "user_agent": s.UserAgent, "ip_country": s.Country,
		"session_id": 2, "metadata_title": path, "metadata_authors": []string{"Ada"}, "metadata_section": "News",
	}
	for i := len(record); i < 120; i++ {
		record["other_field_"+strconv.Itoa(i)] = []any{nil, 1440, "some text"}[i%3]
	}
	_ = json.NewEncoder(w).Encode(record)
}
