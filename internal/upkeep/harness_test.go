package upkeep_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/cli"
	"byline/internal/model"
	"byline/internal/naive"
)

// With the clock at now, events at these times have raw and 5-minute documents, or only daily ones.
var (
	now       = time.Date(2026, time.March, 20, 12, 50, 0, 0, time.UTC)
	recently  = now.Add(-30 * time.Minute)
	longAgo   = time.Date(2026, time.January, 10, 9, 0, 0, 0, time.UTC)
	masterKey = strings.Repeat("0123456789abcdef", 2)
)

// node is a server with the ways in that users have.
type node struct {
	*apptest.Server
	t *testing.T
}

func start(t *testing.T, options ...apptest.Option) node {
	t.Helper()
	return node{apptest.StartAt(t, now, options...), t}
}

func withKey(key string) apptest.Option {
	return apptest.With(func(config *app.Config) { config.MasterKey = key })
}

func (n node) api() naive.Client { return naive.Client{URL: n.URL, Token: n.AdminToken} }

// try runs a command line, and returns all that it printed.
func (n node) try(args ...string) (printed string, ok bool) {
	var out bytes.Buffer
	status := cli.Run(n.t.Context(), append(args, "--url", n.URL, "--token", n.AdminToken), &cli.Console{Out: &out, Err: &out})
	return out.String(), status == 0
}

func (n node) run(args ...string) string {
	n.t.Helper()
	printed, ok := n.try(args...)
	if !ok {
		n.t.Fatalf("byline %s: %s", strings.Join(args, " "), printed)
	}
	return printed
}

func (n node) addSite(domain, customer string) *naive.Site {
	n.t.Helper()
	site, err := n.api().AddSite(n.t.Context(), domain, "Europe/Berlin", customer)
	n.Must(err)
	return site
}

func (n node) record(site *naive.Site) model.Site {
	n.t.Helper()
	record, err := n.Catalog.Site(n.t.Context(), site.Domain)
	n.Must(err)
	return record
}

func (n node) send(site *naive.Site, events ...naive.Event) {
	n.t.Helper()
	n.Must(n.api().Send(n.t.Context(), site, events...))
}

// compare checks the reports as they are, with no sync.
func (n node) compare(site *naive.Site) {
	n.t.Helper()
	n.Must(n.api().CheckAll(n.t.Context(), site, "2026-01-01", "2026-03-21"))
}

func (n node) syncAndCompare(sites ...*naive.Site) {
	n.t.Helper()
	for _, site := range sites {
		n.Must(n.api().Sync(n.t.Context(), site))
		n.compare(site)
	}
}

// visit returns a page view and a heartbeat. The archive keeps the trace, and no report shows it.
func visit(site *naive.Site, visitor string, at time.Time, trace string) []naive.Event {
	view := naive.Event{
		ID: rand.Text(), Time: at, URL: fmt.Sprintf("https://%s/%d", site.Domain, len(visitor)), Visitor: visitor, Device: "mobile", Country: "DE",
		UserAgent: "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0 " + trace,
		Metas:     &naive.Metas{Title: "A story", Section: "News", Authors: []string{"Desk"}},
	}
	beat := view
	beat.Action, beat.EngagedSecs, beat.Time = "heartbeat", 10, at.Add(10*time.Second)
	return []naive.Event{view, beat}
}

// newTrace returns text that no compressor can shorten, and that no rule takes for a bot's.
func newTrace() string {
	random := make([]byte, 24)
	_, _ = rand.Read(random) // never fails
	return fmt.Sprintf("%x", random)
}

// onDisk reports whether a file below dir holds a third of the trace, which a block's end may cut.
func onDisk(t *testing.T, dir, trace string) (found bool) {
	t.Helper()
	for vanished := true; vanished && !found; { // its content has moved to a file that the walk may have missed
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			for start := 0; start+len(trace)/3 <= len(trace); start += len(trace) / 3 {
				found = found || bytes.Contains(content, []byte(trace[start:start+len(trace)/3]))
			}
			return err
		})
		if vanished = os.IsNotExist(err); err != nil && !vanished {
			t.Fatal(err)
		}
	}
	return found
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !happened(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func wantText(t *testing.T, got any, wanted ...string) {
	t.Helper()
	for _, text := range wanted {
		if !strings.Contains(fmt.Sprint(got), text) {
			t.Fatalf("want %q in: %v", text, got)
		}
	}
}
