package lifecycle_test

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"byline/api"
	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/engine"
	"byline/internal/naive"
	"byline/internal/status"
	"byline/tiering"
)

func (in *installation) has(index string) bool {
	in.t.Helper()
	return slices.ContainsFunc(in.shards(), func(shard map[string]string) bool { return shard["index"] == index })
}

func TestIndicesFollowThePolicyFor120Days(t *testing.T) {
	t.Parallel()
	in := install(t)
	kathmandu := in.addSite("east.example", "Asia/Kathmandu", "east")
	in.addSite("west.example", "America/Los_Angeles", "west")
	lookalikes := []string{"v1_shared-raw-2020.01.01t00", "v1_shared-raw-2020.01.01t00-copy"}
	nodesUsed := map[string]bool{}
	for _, days := range []int{0, 9, 40, 120} {
		in.SetTime(start.Add(time.Duration(days) * day))
		for _, site := range in.sites {
			in.send(site, in.Now().Add(-6*time.Minute), in.Now())
		}
		if days == 120 {
			in.send(kathmandu, start.Add(-60*day))
		}
		in.checkReports()
		if days == 40 {
			before := in.shards()
			in.says("tier --dry-run", "past its retention of 35d")
			if len(in.shards()) != len(before) {
				t.Errorf("a dry run changed %v into %v", before, in.shards())
			}
		}
		var runs sync.WaitGroup
		for range 2 {
			runs.Go(func() {
				if output, ok := in.try(t.Context(), "tier --no-merge"); !ok {
					t.Errorf("after %d days: %s", days, output)
				}
			})
		}
		runs.Wait()
		for node := range in.checkTiers() {
			nodesUsed[node] = true
		}
		in.checkReports()
		in.says("tier --no-merge --dry-run", "Every index is as the policy says.")
	}
	if nodes := in.cat("nodes", "name"); len(nodesUsed) != len(nodes) {
		t.Errorf("only %v of %v were used", nodesUsed, nodes)
	}
	for _, ahead := range []string{"raw-2027.07.08t13", "5min-2027.07.09"} {
		if !in.has("v1_shared-" + ahead) {
			t.Errorf("%s was not created ahead: %v", ahead, in.shards())
		}
	}

	t.Log("late events for a cold month, and for a day whose finer grains have expired")
	in.send(kathmandu, start.Add(-59*day), start.Add(9*day))
	in.checkReports()
	in.checkTiers()

	now := answerOf[status.Status](in, "status")
	var tiers status.Usage
	for _, tier := range now.Tiers {
		tiers.Shards, tiers.Bytes = tiers.Shards+tier.Shards, tiers.Bytes+tier.Bytes
	}
	if east, west := now.Customers[0], now.Customers[1]; tiers.Shards != len(in.shards()) || east.Name != "east" || west.Bytes == 0 || east.Bytes+west.Bytes > tiers.Bytes {
		t.Errorf("the status of %d shards is %+v", len(in.shards()), now)
	}

	t.Log("indices that Byline did not create are left alone")
	for _, name := range lookalikes {
		in.Must(in.Indices.Do(t.Context(), http.MethodPut, "/"+in.Prefix+name, engine.Object{"settings": engine.Object{"number_of_replicas": 0}}, nil))
	}
	in.byline("tier --no-merge")
	if !in.has(lookalikes[0]) || !in.has(lookalikes[1]) {
		t.Errorf("a lookalike was deleted: %v", in.shards())
	}
}

func TestMergesShrinkAnIndexAndExpungeErasedVisitors(t *testing.T) {
	t.Parallel()
	in := install(t)
	site := in.addSite("news.example", "UTC", "")
	var events []naive.Event
	for i := range 2000 {
		events = append(events, naive.Event{Time: start.Add(-50 * day), URL: fmt.Sprint("https://news.example/", i%20), Visitor: fmt.Sprint("reader", i)})
	}
	in.oldest = events[0].Time
	in.Must(in.api.Send(t.Context(), site, events...))
	in.checkReports()
	measure := func() (segments, deleted, bytes int) {
		for _, segment := range in.cat("segments/"+in.Prefix+"v1_shared-1day-2027.01", "index,docs.deleted,size") {
			gone, _ := strconv.Atoi(segment["docs.deleted"])
			size, _ := strconv.Atoi(segment["size"])
			segments, deleted, bytes = segments+1, deleted+gone, bytes+size
		}
		return segments, deleted, bytes
	}
	_, _, unmerged := measure()
	in.says("tier", "merge")
	segments, _, merged := measure()
	t.Logf("the month went from %d to %d bytes", unmerged, merged)
	if segments != 1 || merged > unmerged*9/10 {
		t.Errorf("%d segments are left, with %d of %d bytes", segments, merged, unmerged)
	}
	in.says("tier --dry-run", "Every index is as the policy says.")

	in.byline("erase --visitor reader7")
	site.Forget(func(event naive.Event) bool { return event.Visitor == "reader7" })
	in.checkReports()
	in.says("tier", "erased documents are still on disk")
	if segments, deleted, _ := measure(); segments != 1 || deleted != 0 {
		t.Errorf("%d deleted documents are left, in %d segments", deleted, segments)
	}
	in.checkReports()
}

func TestTheScheduleKeepsEachCustomersRetention(t *testing.T) {
	t.Parallel()
	if app.Defaults().TierEvery <= 0 {
		t.Error("nothing would delete expired indices by default")
	}
	in := install(t, apptest.With(func(config *app.Config) { config.TierEvery = time.Second }))
	patient, hasty := in.addSite("patient.example", "UTC", "patient"), in.addSite("hasty.example", "UTC", "hasty")
	in.byline("policy raw.keep=2h")
	in.byline("policy raw.keep=5h --customer patient")
	for command, cause := range map[string]string{
		"policy raw.keep=never": "each hour costs a shard", "policy raw.keep=2w": "such as 72h", "policy colour=red": "unknown setting",
		"policy replicas=-1": "use auto", "policy 5min.keep=4h": `customer "patient"`, "policy raw.keep": "write it like",
	} {
		in.refuses(command, cause)
	}
	want := tiering.DefaultPolicy.Settings()
	want["raw.keep"] = "2h"
	if got := answerOf[tiering.Settings](in, "policy --customer hasty"); !reflect.DeepEqual(got, want) {
		t.Errorf("the policy is %v, want %v", got, want)
	}
	in.send(patient, start)
	in.send(hasty, start)
	in.sync()

	in.SetTime(start.Add(4 * time.Hour))
	byMinute := func(site *naive.Site) error {
		question := naive.Question{Sites: []*naive.Site{site}, Report: "timeline", Interval: "minute", From: "2027-03-10T12:00:00Z", To: "2027-03-10T13:00:00Z"}
		_, err := in.api.Check(t.Context(), in.Now(), question)
		return err
	}
	eventually(t, "hasty's minutes have expired", func() bool { return byMinute(hasty) != nil })
	in.checkReports()
	if steps := answerOf[api.List[tiering.Step]](in, "tier --no-merge"); strings.Contains(fmt.Sprint(steps), "drop") {
		t.Errorf("an index that one customer keeps was dropped: %v", steps)
	}
	in.Must(byMinute(patient))

	in.byline("policy raw.keep=default --customer patient")
	eventually(t, "the schedule has dropped the raw index", func() bool { return !in.has("v1_shared-raw-2027.03.10t12") })
	in.checkReports()
}

func TestAnotherInstallationsIndicesAreNotDropped(t *testing.T) {
	t.Parallel()
	owner := install(t)
	owner.send(owner.addSite("news.example", "UTC", ""), start.Add(-50*day))
	owner.sync()
	stranger := install(t, apptest.With(func(config *app.Config) { config.Prefix = owner.Prefix }))
	stranger.says("tier", "another installation created it")
	if !owner.has("v1_shared-1day-2027.01") {
		t.Errorf("only %v are left", owner.shards())
	}
}
