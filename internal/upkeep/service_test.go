package upkeep_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.yaml.in/yaml/v3"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/client"
	"byline/internal/naive"
)

func (n node) scrape() string {
	n.t.Helper()
	body, err := client.New(n.URL, n.AdminToken).Open(n.t.Context(), client.Request{Path: "/metrics"})
	n.Must(err)
	defer body.Close()
	text, err := io.ReadAll(body)
	n.Must(err)
	return string(text)
}

func TestAlertRulesAndTheManualNameRealMetrics(t *testing.T) {
	t.Parallel()
	n := start(t)
	site := n.addSite("news.example", "")
	n.send(site, visit(site, "ada", longAgo, "")...)
	wantText(t, n.api().Post(t.Context(), site.Domain, []naive.Event{{URL: "no URL"}}), "status 400")
	n.syncAndCompare(site)
	scraped := n.scrape()
	wantText(t, scraped, "\ngo_goroutines ", `byline_dirty_days{site="news.example"} 0`,
		`byline_events_total{outcome="accepted",site="news.example"} 2`, `byline_events_total{outcome="rejected",site="news.example"} 1`)

	text, err := os.ReadFile("../../docs/alerts.yml")
	n.Must(err)
	manual, err := os.ReadFile("../../docs/operations.md")
	n.Must(err)
	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	n.Must(yaml.Unmarshal(text, &file))
	selectors := regexp.MustCompile(`(byline_\w+)(?:\{(\w+)=(~?)"([^"]*)")?`)
	for _, rule := range file.Groups[0].Rules {
		wantText(t, string(manual), "`"+rule.Alert+"`")
		for _, selector := range selectors.FindAllStringSubmatch(rule.Expr, -1) {
			series := `(?m)^` + selector[1] + `[ {]`
			if label, isPattern, value := selector[2], selector[3] != "", selector[4]; isPattern {
				series += `.*\b` + label + `=`
			} else if label != "" {
				series += `.*\b` + label + `="` + value + `"`
			}
			if !regexp.MustCompile(series).MatchString(scraped) {
				t.Errorf("%s uses %s, which the server does not have", rule.Alert, selector[0])
			}
		}
	}
	for _, family := range regexp.MustCompile(`# TYPE (byline_\w+)`).FindAllStringSubmatch(scraped, -1) {
		if !bytes.Contains(manual, []byte(family[1])) {
			t.Errorf("operations.md lacks %s", family[1])
		}
	}
}

func TestLogsHoldNoSecretAndNoAddress(t *testing.T) {
	t.Parallel()
	const password, address, visitor, wrongKey = "engine-password", "203.0.113.77", "q7Zk2xWm9TbV4nHc8RdY3fLp", "byl_wrong_key"
	var logged bytes.Buffer // the handler writes under a lock, and it is read once the node has stopped
	n := start(t, withKey(masterKey), apptest.With(func(config *app.Config) {
		config.Logger = slog.New(slog.NewJSONHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug}))
		config.Search = []string{strings.Replace(config.Search[0], "://", "://byline:"+password+"@", 1)}
	}))
	site := n.addSite("news.example", "")
	key := strings.TrimSpace(n.run("key", "add", "--site", site.Domain, "--scope", "write"))
	event := fmt.Sprintf(`{"url": "https://news.example/", "ts": %d, "ip": %q, "visitor": %q}`, longAgo.Unix(), address, visitor)
	connection, err := net.Dial("tcp", strings.TrimPrefix(n.URL, "http://"))
	n.Must(err)
	defer connection.Close()
	traffic := func() {
		for _, token := range []string{key, wrongKey, n.AdminToken} {
			caller := naive.Client{URL: n.URL, Token: token}
			for _, body := range []string{event, strings.Replace(event, "https:", "", 1), event[:len(event)-1]} {
				_, _ = caller.Do(t.Context(), http.MethodPost, "/sites/news.example/events", []byte(body)) // most are refused
			}
			_, _ = caller.Do(t.Context(), http.MethodGet, "/sites/news.example/top/page?secret="+token+"&ip="+address, nil)
			ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond) // with no store, it waits for the log
			_, _ = caller.Do(ctx, http.MethodGet, "/sites/news.example/export?visitor="+visitor, nil)
			cancel()
		}
	}
	traffic()
	fmt.Fprint(connection, "not HTTP\r\n\r\n")
	n.run("erase", "--visitor", visitor)
	n.run("backup", t.TempDir())
	n.Must(n.Store.(io.Closer).Close()) // so that everything fails, and says why
	traffic()
	n.try("backup", t.TempDir())
	n.Stop()
	wantText(t, logged.String(), `"msg":"serving"`, `"msg":"a backup failed"`)
	for _, secret := range []string{password, address, visitor, wrongKey, key, n.AdminToken, masterKey, connection.LocalAddr().String()} {
		if strings.Contains(logged.String(), secret) {
			t.Errorf("the log holds %s:\n%s", secret, &logged)
		}
	}
	for _, plain := range []string{address, visitor, key, masterKey} {
		if onDisk(t, n.Data, plain) {
			t.Errorf("the data directory holds %s", plain)
		}
	}
}

func TestShutdownFinishesTheRequestsUnderWay(t *testing.T) {
	t.Parallel()
	n := start(t)
	site, host := n.addSite("news.example", ""), strings.TrimPrefix(n.URL, "http://")
	site.Add(naive.Event{URL: "https://news.example/a", Time: longAgo})
	body := fmt.Sprintf(`{"url": "https://news.example/a", "ts": %d}`, longAgo.Unix())
	connection, err := net.Dial("tcp", host)
	n.Must(err)
	defer connection.Close()
	wantStatus := func(wanted int, answers *bufio.Reader) {
		t.Helper()
		response, err := http.ReadResponse(answers, nil)
		n.Must(err)
		if response.Body.Close(); response.StatusCode != wanted {
			t.Fatalf("got %s, want %d", response.Status, wanted)
		}
	}
	answers := bufio.NewReader(connection)
	fmt.Fprintf(connection, "POST /api/v1/sites/news.example/events HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n"+
		"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", host, n.AdminToken, len(body))
	wantStatus(http.StatusContinue, answers) // so its handler is running

	stopped := make(chan error)
	go func() { stopped <- n.Close() }()
	eventually(t, "new connections are refused", func() bool {
		late, err := net.Dial("tcp", host)
		return err != nil || late.Close() != nil
	})
	fmt.Fprint(connection, body)
	wantStatus(http.StatusAccepted, answers)
	n.Must(<-stopped)
	n.Restart()
	n.syncAndCompare(site)
}

// meteredDisk is the real disk, with as much free space as a test says.
type meteredDisk struct {
	vfs.FS
	free *atomic.Uint64
}

func (d meteredDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: d.free.Load(), TotalBytes: 1 << 40}, nil
}

func TestAFullDiskRefusesKeepsAndRecovers(t *testing.T) {
	t.Parallel()
	disk := meteredDisk{vfs.Default, new(atomic.Uint64)}
	disk.free.Store(1 << 39)
	n := start(t, apptest.With(func(config *app.Config) { config.FS = disk }))
	site, err := n.addSite("news.example", ""), error(nil)
	try := func() bool {
		err = n.api().Send(t.Context(), site, visit(site, "ada", longAgo, "")...)
		return err == nil
	}
	n.send(site, visit(site, "bob", longAgo, "")...)
	disk.free.Store(100 << 20)
	eventually(t, "events are refused", func() bool { return !try() })
	wantText(t, err, "status 503", "until there is room")
	wantText(t, n.scrape(), "byline_disk_free_bytes 1.048576e+08")
	n.run("backup", t.TempDir())
	n.Restart()
	eventually(t, "what was acknowledged is reported", func() bool { return n.api().CheckAll(t.Context(), site, "2026-01-01", "2026-01-31") == nil })
	if try() {
		t.Fatal("an event was accepted on a full disk")
	}
	disk.free.Store(1 << 39)
	eventually(t, "events are accepted", try)
	n.syncAndCompare(site)
}

func TestFloods(t *testing.T) {
	t.Parallel()
	const limit, flood = 200, 5000
	n := start(t, apptest.With(func(config *app.Config) { config.MaxNewPages = limit }))
	flooded, other := n.addSite("flooded.example", "flooded"), n.addSite("other.example", "other")
	n.send(flooded, visit(flooded, "ada", longAgo, "")...)
	n.syncAndCompare(flooded)
	top := func(thing string) naive.Answer {
		t.Helper()
		n.Must(n.api().Sync(t.Context(), flooded))
		answer, err := n.api().Ask(t.Context(), naive.Question{Sites: []*naive.Site{flooded}, Report: "top", Thing: thing, From: "2026-01-01", Limit: 10_000})
		n.Must(err)
		return answer
	}

	events := make([]naive.Event, flood)
	for i := range events {
		events[i] = naive.Event{Time: longAgo, URL: fmt.Sprint("https://flooded.example/made-up/", i), Visitor: fmt.Sprint(i % 50)}
	}
	n.send(flooded, events...)
	n.send(flooded, visit(flooded, "ada", longAgo, "")...)
	n.send(other, visit(other, "bob", longAgo, "")...)
	pages := top("page")
	if pages.Totals.PageViews != flood+2 || pages.Totals.Visitors != 51 || len(pages.Rows) > limit+1 {
		t.Errorf("%d pages, with totals %+v", len(pages.Rows), pages.Totals)
	}
	if known := pages.Rows[1]; known.Key != "https://flooded.example/3" || known.PageViews != 2 {
		t.Errorf("the page that was known before the flood: %+v", known)
	}
	for i := range events {
		events[i].URL, events[i].Segment = fmt.Sprint("https://flooded.example/3?utm_campaign=c", i), fmt.Sprint("s", i)
		events[i].Referrer = fmt.Sprintf("https://r%d.example/", i)
	}
	n.send(flooded, events...)
	for _, thing := range []string{"campaign", "referrer", "segment"} {
		if labels := top(thing); labels.Totals.PageViews != 2*flood+2 || len(labels.Rows) > limit {
			t.Errorf("%d keys of %s, with totals %+v", len(labels.Rows), thing, labels.Totals)
		}
	}
	n.syncAndCompare(other)

	before, err := n.Indices.Tokens(t.Context())
	n.Must(err)
	for years := 1; years < 2000; years *= 2 {
		for _, at := range []time.Time{now.AddDate(years, 0, 0), now.AddDate(0, 0, 1+years), now.AddDate(-26-years, 0, 0)} {
			wantText(t, n.api().Post(t.Context(), flooded.Domain, []naive.Event{{URL: "https://flooded.example/", Time: at}}), "status 400")
		}
	}
	top("page")
	if after, err := n.Indices.Tokens(t.Context()); err != nil || len(after) != len(before) {
		t.Errorf("there were %d indices, and now are %d (%v)", len(before), len(after), err)
	}
}
