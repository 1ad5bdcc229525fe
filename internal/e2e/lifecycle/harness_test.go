// Package lifecycle_test drives tiering and rebuilds through the command line, on the real engine.
package lifecycle_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"byline/internal/apptest"
	"byline/internal/cli"
	"byline/internal/naive"
)

const (
	day = 24 * time.Hour
	// Far longer than anything takes, even on a busy machine.
	patience = 5 * time.Minute
)

// start is ten minutes into an hour, so that the events before it share that hour's index.
var start = time.Date(2027, 3, 10, 12, 10, 30, 0, time.UTC)

type installation struct {
	*apptest.Server
	t      *testing.T
	api    naive.Client
	sites  []*naive.Site
	oldest time.Time
	sent   int
}

func install(t *testing.T, options ...apptest.Option) *installation {
	t.Helper()
	server := apptest.StartAt(t, start, options...)
	return &installation{Server: server, t: t, api: naive.Client{URL: server.URL, Token: server.AdminToken}, oldest: start}
}

func (in *installation) addSite(domain, zone, customer string) *naive.Site {
	in.t.Helper()
	site, err := in.api.AddSite(in.t.Context(), domain, zone, customer)
	in.Must(err)
	in.sites = append(in.sites, site)
	return site
}

// send gives a site a few readers in the seconds before each of some times.
func (in *installation) send(site *naive.Site, times ...time.Time) {
	in.t.Helper()
	var events []naive.Event
	for _, at := range times {
		if at.Before(in.oldest) {
			in.oldest = at
		}
		for i := range 12 {
			in.sent++
			events = append(events, naive.Event{
				ID: fmt.Sprint(in.sent), Time: at.Add(-time.Duration(i) * time.Second), Visitor: fmt.Sprint("reader", in.sent%7),
				URL:    fmt.Sprintf("https://%s/story-%d", site.Domain, in.sent%5),
				Action: []string{"pageview", "pageview", "heartbeat", "conversion"}[i%4], EngagedSecs: []int64{0, 0, 10, 0}[i%4],
			})
		}
	}
	in.Must(in.api.Send(in.t.Context(), site, events...))
}

func (in *installation) sync() {
	in.t.Helper()
	in.Must(in.api.Sync(in.t.Context(), in.sites...))
}

// daily asks for all of a site's days.
func (in *installation) daily(site *naive.Site) naive.Question {
	from, to := in.oldest.Add(-day).Format(time.DateOnly), in.Now().In(site.Zone).Format(time.DateOnly)
	return naive.Question{Sites: []*naive.Site{site}, Report: "timeline", Interval: "day", From: from, To: to}
}

func (in *installation) compareReports() error {
	for _, site := range in.sites {
		top := in.daily(site)
		top.Report, top.Thing, top.Interval = "top", "page", ""
		for _, question := range []naive.Question{in.daily(site), top} {
			if _, err := in.api.Check(in.t.Context(), in.Now(), question); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *installation) checkReports() {
	in.t.Helper()
	in.sync()
	in.Must(in.compareReports())
}

// try runs a command, and returns all that it printed.
func (in *installation) try(ctx context.Context, command string) (output string, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var printed strings.Builder
	args := append(strings.Fields(command), "--url", in.api.URL, "--token", in.api.Token)
	ok = cli.Run(ctx, args, &cli.Console{Out: &printed, Err: &printed}) == 0
	return printed.String(), ok
}

func (in *installation) byline(command string) string {
	in.t.Helper()
	output, ok := in.try(in.t.Context(), command)
	if !ok {
		in.t.Fatalf("byline %s: %s", command, output)
	}
	return output
}

func (in *installation) says(command, want string) {
	in.t.Helper()
	if output := in.byline(command); !strings.Contains(output, want) {
		in.t.Errorf("byline %s does not say %q:\n%s", command, want, output)
	}
}

func (in *installation) refuses(command, cause string) {
	in.t.Helper()
	if output, ok := in.try(in.t.Context(), command); ok || !strings.Contains(output, cause) {
		in.t.Errorf("byline %s should fail for %q, but says:\n%s", command, cause, output)
	}
}

func answerOf[T any](in *installation, command string) (answer T) {
	in.t.Helper()
	in.Must(json.Unmarshal([]byte(in.byline(command+" --json")), &answer))
	return answer
}

// cat returns one of the engine's own listings, with the prefix taken off the names of indices.
func (in *installation) cat(listing, columns string) (rows []map[string]string) {
	in.t.Helper()
	in.Must(in.Indices.Do(in.t.Context(), http.MethodGet, "/_cat/"+listing+"?format=json&bytes=b&h="+columns, nil, &rows))
	for _, row := range rows {
		row["index"] = strings.TrimPrefix(row["index"], in.Prefix)
	}
	return rows
}

func (in *installation) shards() []map[string]string {
	in.t.Helper()
	return in.cat("shards/"+in.Prefix+"v*", "index,state,node")
}

// families returns the versions and namespaces that have indices, such as "v1_acme v1_shared".
func (in *installation) families() string {
	in.t.Helper()
	var families []string
	for _, shard := range in.shards() {
		family, _, _ := strings.Cut(shard["index"], "-")
		families = append(families, family)
	}
	slices.Sort(families)
	return strings.Join(slices.Compact(families), " ")
}

// checkTiers holds the engine's shard listing against the default policy, as the manual states it.
// Nodes are named after their tiers. An engine that lacks a tier's node must use its hot one, or its only one.
func (in *installation) checkTiers() (nodesUsed map[string]bool) {
	in.t.Helper()
	nodes, nodesUsed := map[string]bool{}, map[string]bool{}
	for _, node := range in.cat("nodes", "name") {
		nodes[node["name"]] = true
	}
	for _, shard := range in.shards() {
		want, expired := tierFor(shard["index"], in.Now())
		if !nodes[want] {
			want = "hot"
		}
		if nodesUsed[shard["node"]] = true; expired || shard["state"] != "STARTED" || len(nodes) > 1 && shard["node"] != want {
			in.t.Errorf("on %s, %v should be on %s; expired: %t", in.Now().Format(time.DateOnly), shard, want, expired)
		}
	}
	return nodesUsed
}

func tierFor(index string, now time.Time) (tier string, expired bool) {
	parts := strings.Split(index, "-")
	since := func(layout string) time.Duration {
		began, _ := time.Parse(layout, parts[2])
		return now.Sub(began)
	}
	switch {
	case parts[1] == "raw":
		return "raw", since("2006.01.02t15") > 49*time.Hour
	case parts[1] == "5min" && since("2006.01.02") >= 8*day:
		return "warm", since("2006.01.02") > 37*day
	case parts[1] == "1day" && since("2006.01") > 122*day:
		return "cold", false
	case parts[1] == "1day" && since("2006.01") > 32*day:
		return "warm", false
	}
	return "hot", false
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}
