package upkeep_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"byline/internal/app"
	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/naive"
)

// documents counts those in all of the node's indices that match a query.
func (n node) documents(query engine.Object) int {
	n.t.Helper()
	var reply struct{ Count int }
	n.Must(n.Indices.Do(n.t.Context(), http.MethodPost, "/"+n.Prefix+"*/_count", engine.Object{"query": query}, &reply))
	return reply.Count
}

func (n node) documentsWith(field, prefix string) int {
	n.t.Helper()
	return n.documents(engine.Object{"prefix": engine.Object{field: prefix}})
}

func TestErasure(t *testing.T) {
	t.Parallel()
	n := start(t)
	news, sport, foreign := n.addSite("news.example", "acme"), n.addSite("sport.example", "acme"), n.addSite("foreign.example", "other")
	erased, kept := newTrace(), newTrace()
	var hers []naive.Event
	for _, at := range []time.Time{longAgo, recently, now.Add(5 * time.Minute)} { // the last from a fast clock
		hers = append(hers, visit(news, "ada, the first", at, erased)...)
		n.send(news, visit(news, "bob", at, kept)...)
	}
	for i := range hers {
		hers[i].Segment = "hers"
	}
	n.send(news, hers...)
	n.send(sport, visit(sport, "ada, the first", longAgo, erased)...)
	n.send(foreign, visit(foreign, "ada, the first", longAgo, kept)...)
	n.syncAndCompare(news)
	file := filepath.Join(t.TempDir(), "before.jsonl")
	n.Must(os.WriteFile(file, []byte(n.run("export", "--site", news.Domain)), 0o600))
	if !onDisk(t, n.Data, erased) || n.documentsWith("segment", "hers") == 0 {
		t.Fatal("the test cannot see what is stored")
	}

	n.run("erase", "--customer", "acme", "--visitor", "ada, the first")
	for _, site := range []*naive.Site{news, sport} {
		site.Forget(func(e naive.Event) bool { return e.Visitor == "ada, the first" })
	}
	wantGone := func() {
		t.Helper()
		n.compare(news)
		if export := n.run("export", "--site", news.Domain); strings.Contains(export, erased) || !strings.Contains(export, kept) {
			t.Fatalf("the export has: %s", export)
		}
		if count := n.documentsWith("segment", "hers"); count > 0 {
			t.Fatalf("%d documents remain", count)
		}
	}
	wantGone()
	n.compare(sport)
	n.syncAndCompare(foreign)
	eventually(t, "her events are off the disk", func() bool { return !onDisk(t, n.Data, erased) })
	if !onDisk(t, n.Data, kept) {
		t.Fatal("the test cannot see into compacted files")
	}

	n.Must(n.api().Post(t.Context(), news.Domain, hers))
	n.run("import", "--site", news.Domain, "--allow-overlap", file)
	wantGone()
	n.Restart()
	n.run("rebuild", "--site", news.Domain)
	wantGone()

	n.SetTime(now.Add(8 * time.Minute))
	n.send(news, visit(news, "ada, the first", n.Now(), kept)...) // what she does afterwards is new
	n.syncAndCompare(news)

	var exported struct {
		Hash string `json:"visitor_hash"`
	}
	n.Must(json.NewDecoder(strings.NewReader(n.run("export", "--site", news.Domain, "--visitor", "bob"))).Decode(&exported))
	n.run("erase", "--site", news.Domain, "--visitor-hash", exported.Hash)
	news.Forget(func(e naive.Event) bool { return e.Visitor == "bob" })
	n.compare(news)

	for _, bad := range [][]string{{}, {"--visitor", ""}, {"--visitor-hash", "0"}, {"--visitor", "a", "--customer", "acme"}} {
		if printed, ok := n.try(append([]string{"erase", "--site", news.Domain}, bad...)...); ok {
			t.Errorf("erase %q: %s", bad, printed)
		}
	}
}

func TestSiteRemoval(t *testing.T) {
	t.Parallel()
	n := start(t)
	removed, stays, trace := n.addSite("removed.example", ""), n.addSite("stays.example", ""), newTrace()
	events := visit(removed, "ada", longAgo, trace)
	events[0].URL += "/" + trace
	n.send(removed, events...)
	n.send(stays, visit(stays, "ada", longAgo, "")...)
	n.syncAndCompare(removed)
	scope := layout.ScopePrefix(n.record(removed).Serving)
	if !onDisk(t, n.Data, trace) || n.documentsWith(layout.ScopeField, scope) == 0 {
		t.Fatal("the test cannot see what is stored")
	}

	n.run("site", "remove", removed.Domain)
	for _, command := range [][]string{{"top", "page"}, {"export"}} {
		printed, _ := n.try(append(command, "--site", removed.Domain)...)
		wantText(t, printed, "there is no site")
	}
	n.syncAndCompare(n.addSite(removed.Domain, "")) // a namesake starts empty
	eventually(t, "the site is off the disk", func() bool { return !onDisk(t, n.Data, trace) })
	if count := n.documentsWith(layout.ScopeField, scope); count > 0 {
		t.Errorf("%d documents remain", count)
	}
	n.syncAndCompare(stays)
}

func TestRetention(t *testing.T) {
	t.Parallel()
	n := start(t)
	limited, unlimited, expired := n.addSite("limited.example", "acme"), n.addSite("unlimited.example", "other"), newTrace()
	days := int(now.Sub(longAgo)/(24*time.Hour)) - 1 // keeps the day after longAgo
	for _, site := range []*naive.Site{limited, unlimited} {
		n.send(site, slices.Concat(visit(site, "bob", longAgo.AddDate(0, 0, 1), ""), visit(site, "carol", longAgo.AddDate(0, 0, 5), ""))...)
	}
	old := visit(limited, "ada", longAgo, expired)
	n.send(limited, old...)
	n.send(unlimited, visit(unlimited, "ada", longAgo, "")...)
	n.syncAndCompare(limited)

	n.run("customer", "set", "acme", "--retention-days", fmt.Sprint(days))
	wantText(t, n.api().Post(t.Context(), limited.Domain, old), "retention")
	wantText(t, n.api().CheckAll(t.Context(), limited, "2026-01-10", "2026-01-20"), "retention")
	n.Must(n.api().CheckAll(t.Context(), limited, "2026-01-12", "2026-01-20"))
	if export := n.run("export", "--site", limited.Domain); strings.Contains(export, expired) || !strings.Contains(export, "2026-01-11") {
		t.Errorf("the export has: %s", export)
	}
	eventually(t, "the expired day is off the disk", func() bool { return !onDisk(t, n.Data, expired) })

	n.SetTime(now.AddDate(0, 0, 1))
	eventually(t, "the next day expires", func() bool { return !strings.Contains(n.run("export", "--site", limited.Domain), "2026-01-11") })
	eventually(t, "it leaves the indices", func() bool {
		n.Must(n.api().Sync(t.Context(), limited))
		return n.documents(engine.Object{"bool": engine.Object{"filter": []engine.Object{
			{"prefix": engine.Object{layout.ScopeField: layout.ScopePrefix(n.record(limited).Serving)}},
			{"range": engine.Object{layout.TimeField: engine.Object{"lt": longAgo.AddDate(0, 0, 3).UnixMilli()}}},
		}}}) == 0
	})
	n.run("customer", "set", "acme", "--retention-days", "0") // brings nothing back
	limited.Forget(func(e naive.Event) bool { return e.Visitor != "carol" })
	n.syncAndCompare(limited, unlimited)
}

func TestEncryption(t *testing.T) {
	t.Parallel()
	n := start(t)
	site, before, after := n.addSite("news.example", ""), newTrace(), newTrace()
	n.send(site, visit(site, "ada", longAgo, before)...)
	plain, sealed := t.TempDir(), t.TempDir()
	n.run("backup", plain)

	n.Restart(withKey(masterKey))
	later := n.addSite("later.example", "later")
	for _, site := range []*naive.Site{site, later} {
		n.send(site, visit(site, "bob", longAgo, after)...)
	}
	n.run("backup", sealed)
	n.syncAndCompare(site, later)
	if !onDisk(t, n.Data, before) {
		t.Fatal("the test cannot see what is stored")
	}
	if onDisk(t, n.Data, after) || onDisk(t, sealed, after) || onDisk(t, sealed, before) || !onDisk(t, plain, before) {
		t.Error("events are readable despite the key, or the test cannot read a backup")
	}

	_, own, err := n.Catalog.Owner(t.Context(), n.record(site))
	n.Must(err)
	_, another, err := n.Catalog.Owner(t.Context(), n.record(later))
	n.Must(err)
	_, err = another.Open(own.Seal([]byte("an event")))
	wantText(t, err, "another key")

	n.Stop()
	for key, wanted := range map[string]string{"": "set BYLINE_MASTER_KEY", masterKey + "x": "is not the key", "short": "at least 32"} {
		config := n.Config
		config.MasterKey = key
		_, err := app.Start(t.Context(), config)
		wantText(t, err, wanted)
	}
	n.Restart()
	n.compare(site)
}

// Here the indices stay because no tier run drops them, as they would for another customer's longer retention.
func TestRemovedEventsLeaveIndicesThatTheirSiteNoLongerReads(t *testing.T) {
	t.Parallel()
	n := start(t)
	site := n.addSite("news.example", "acme")
	send := func(visitor string, at time.Time) {
		events := visit(site, visitor, at, "")
		for i := range events {
			events[i].Segment = visitor
		}
		n.send(site, events...)
		n.Must(n.api().Sync(t.Context(), site))
	}
	send("erased", recently)
	n.SetTime(now.AddDate(0, 0, 40))
	send("expiring", n.Now().Add(-40*time.Hour))
	send("kept", n.Now().Add(-time.Hour))

	n.run("erase", "--site", site.Domain, "--visitor", "erased")
	eventually(t, "the erased visitor's fine grains are gone", func() bool { return n.documentsWith("segment", "erased") == 0 })
	n.run("customer", "set", "acme", "--retention-days", "1")
	eventually(t, "the expired day's raw documents are gone", func() bool { return n.documentsWith("segment", "expiring") == 0 })
	if n.documentsWith("segment", "kept") == 0 {
		t.Error("documents that are still needed went too")
	}
}
