package upkeep_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/archive"
	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/model"
	"byline/internal/naive"
	"byline/internal/store"
	"byline/internal/upkeep"
)

func (n node) check(site *naive.Site) (findings upkeep.Findings) {
	n.t.Helper()
	n.Call(http.MethodPost, "/api/v1/sites/"+site.Domain+"/check", nil, &findings)
	return findings
}

// tamper changes the index that holds a grain at a time.
func (n node) tamper(site model.Site, grain layout.Grain, at time.Time, change func(alias string) error) {
	n.t.Helper()
	index := layout.IndexOf(site.Current(), layout.PeriodOf(grain, at.UnixMilli(), model.Date(at)))
	token, err := n.Indices.Ensure(n.t.Context(), index)
	n.Must(err)
	n.Must(change(index.Alias(n.Prefix, token)))
	n.Must(n.Indices.Refresh(n.t.Context(), index.Alias(n.Prefix, token)))
}

func (n node) lose(site model.Site, grain layout.Grain, kind string, at time.Time) {
	n.t.Helper()
	n.tamper(site, grain, at, func(alias string) error {
		return n.Indices.Purge(n.t.Context(), alias, engine.Object{"term": engine.Object{layout.ScopeField: layout.Scope(site.Serving, grain, kind)}})
	})
}

func TestCheckRepairsTheIndices(t *testing.T) {
	t.Parallel()
	n := start(t)
	site := n.addSite("news.example", "")
	var events []naive.Event
	for i := range 400 { // enough for every projection
		for _, event := range visit(site, fmt.Sprint("reader ", i), longAgo.Add(time.Duration(i)*time.Minute), "") {
			event.URL = fmt.Sprint("https://news.example/é/", i)
			events = append(events, event)
		}
	}
	n.send(site, append(events, visit(site, "ada", recently, "")...)...)
	n.SetTime(now.Add(20 * time.Minute)) // seals the hour
	n.syncAndCompare(site)
	record := n.record(site)
	if findings := n.check(site); findings.Days < 2 || findings.Changing+len(findings.Repaired)+len(findings.Damaged) > 0 {
		t.Fatalf("sound indices: %+v", findings)
	}
	plant := func(at time.Time, fields string) {
		n.tamper(record, layout.Day, at, func(alias string) error {
			var bulk engine.Bulk
			bulk.Put([]byte(model.NewID()), 1, fmt.Appendf(nil, `{"scope": %q, "ts": %d, %s}`, layout.Scope(record.Serving, layout.Day, "section"), at.UnixMilli(), fields))
			return n.Indices.Write(t.Context(), alias, &bulk)
		})
	}
	const figures = `"visitor_count": 400, "metrics": {"$all/page_views": 400, "$all/engaged_secs": 4000}`
	for _, harm := range []struct {
		wanted string
		do     func()
	}{
		{"2026-01-10: 1day/author had 0 documents", func() { n.lose(record, layout.Day, "author", longAgo) }},
		{"2026-03-20: raw/detail had 0", func() { n.lose(record, layout.Raw, "detail", recently) }},
		{"2026-03-20: 5min/site had 0", func() { n.lose(record, layout.Slot, "site", recently) }},
		{"2026-03-20: 1hour/site had 0", func() { n.lose(record, layout.Hour, "site", recently) }},
		{"2026-01-25: 1day/section had 1 documents", func() { plant(longAgo.AddDate(0, 0, 15), figures) }},
		{"2026-01-10: the keys of metas.section differed", func() {
			n.lose(record, layout.Day, "section", longAgo)
			plant(longAgo, `"metas": {"section": "Stale"}, `+figures)
		}},
	} {
		harm.do()
		wantText(t, n.run("check"), "repaired "+harm.wanted)
	}
	n.compare(site)
	if findings := n.check(site); len(findings.Repaired) > 0 {
		t.Fatalf("repaired indices: %+v", findings)
	}

	n.lose(record, layout.Day, "site", longAgo)
	n.Restart(apptest.With(func(config *app.Config) { config.CheckEvery = 50 * time.Millisecond }))
	eventually(t, "the background check repairs it", func() bool {
		return !strings.Contains(n.scrape(), `byline_checked_days_total{outcome="repaired"} 0`)
	})
	n.syncAndCompare(site)
}

func TestADamagedBlockIsNeverReadAsZero(t *testing.T) {
	t.Parallel()
	n := start(t)
	site := n.addSite("news.example", "")
	for i, visitor := range []string{"before", "lost", "after"} {
		n.send(site, visit(site, visitor, longAgo.AddDate(0, 0, 2*i), "")...)
	}
	n.syncAndCompare(site)
	record := n.record(site)
	blocks, err := n.Collector.Archive(t.Context(), n.Store, record)
	n.Must(err)
	days, err := blocks.Days(t.Context())
	n.Must(err)
	ref := archive.BlockRef(record.ID, days[1].Blocks[0].BlockID)
	stored, err := n.Store.Get(t.Context(), []store.Ref{ref})
	n.Must(err)
	stored[0][len(stored[0])/2] ^= 1
	n.Must(n.Store.Write(t.Context(), 1, []store.Row{{Ref: ref, Value: stored[0]}}))

	for _, command := range [][]string{{"check"}, {"export"}, {"backup", t.TempDir()}, {"rebuild"}} {
		printed, ok := n.try(command...)
		if wantText(t, printed, ref.Key, "2026-01-12", "checksum"); ok {
			t.Errorf("%s succeeded: %s", command[0], printed)
		}
	}
	n.compare(site) // the documents were built before the damage

	t.Log("late events for that day and an earlier one")
	n.send(site, visit(site, "late", longAgo.AddDate(0, 0, 2), "")...)
	n.send(site, visit(site, "late", longAgo, "")...)
	wantText(t, n.api().Sync(t.Context(), site), "status 503", ref.Key)
	eventually(t, "the earlier day catches up", func() bool { return n.api().CheckAll(t.Context(), site, "2026-01-09", "2026-01-10") == nil })

	t.Log("an erasure names the block, and takes effect on the other days")
	printed, _ := n.try("erase", "--site", site.Domain, "--visitor", "before")
	wantText(t, printed, ref.Key)
	site.Forget(func(e naive.Event) bool { return e.Visitor == "before" })
	eventually(t, "the visitor is gone", func() bool { return n.api().CheckAll(t.Context(), site, "2026-01-09", "2026-01-10") == nil })

	apptest.DeleteIndices(t, n.Prefix)
	eventually(t, "the other days are built again", func() bool {
		return n.api().CheckAll(t.Context(), site, "2026-01-09", "2026-01-10") == nil && n.api().CheckAll(t.Context(), site, "2026-01-14", "2026-01-20") == nil
	})
	wantText(t, n.api().CheckAll(t.Context(), site, "2026-01-01", "2026-01-20"), "status 503", "2026-01-12")

	wantText(t, n.run("check", "--discard-damaged"), "discarded block "+ref.Key)
	site.Forget(func(e naive.Event) bool { return e.Visitor == "lost" })
	n.compare(site)
}
