package cluster

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"byline/ingest/format"
	"byline/internal/naive"
	"byline/internal/testenv"
	"byline/internal/workload"
)

type request struct {
	domain string
	body   []byte
}

// madeUp returns requests with about so many events of the last minutes, shared equally among sites, in order of time.
func madeUp(sites []*naive.Site, events, perRequest int) (requests []request, count int) {
	const span, slicesOfTime = 4 * time.Minute, 24
	from, bodies, held := time.Now().Add(-span), make([][]byte, len(sites)), make([]int, len(sites))
	for range slicesOfTime {
		for i, site := range sites {
			newsroom := workload.Newsroom(site.Domain, 0.05)
			newsroom.Seed, newsroom.EventsPerDay = uint64(i+1), float64(events/len(sites))*float64(24*time.Hour/span)
			newsroom.LoyalReaders = events
			for event := range newsroom.Events(from, from.Add(span/slicesOfTime)) {
				bodies[i] = format.AppendEvent(bodies[i], &event.Submission)
				if held[i]++; held[i] == perRequest {
					requests, count = append(requests, request{site.Domain, bodies[i]}), count+perRequest
					bodies[i], held[i] = nil, 0
				}
			}
		}
		from = from.Add(span / slicesOfTime)
	}
	return requests, count
}

func addSites(b *testing.B, api naive.Client, count int) (sites []*naive.Site) {
	for n := range count {
		site, err := api.AddSite(b.Context(), fmt.Sprintf("site%d.example", n), "UTC", "")
		must(b, err)
		sites = append(sites, site)
	}
	return sites
}

// send spreads requests over 16 connections, one every gap at most.
func send(b *testing.B, collector naive.Client, requests []request, gap time.Duration) {
	http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = 64
	var next atomic.Int64
	var senders errgroup.Group
	began := time.Now()
	for range 16 {
		senders.Go(func() (err error) {
			for i := next.Add(1) - 1; int(i) < len(requests) && err == nil; i = next.Add(1) - 1 {
				time.Sleep(time.Until(began.Add(time.Duration(i) * gap)))
				_, err = collector.Do(b.Context(), http.MethodPost, "/sites/"+requests[i].domain+"/events", requests[i].body)
			}
			return err
		})
	}
	must(b, senders.Wait())
}

func syncAll(b *testing.B, api naive.Client, sites []*naive.Site) {
	var syncs errgroup.Group
	for _, site := range sites {
		syncs.Go(func() error { return api.Sync(b.Context(), site) })
	}
	must(b, syncs.Wait())
}

func stat(b *testing.B, pid int) procfs.ProcStat {
	process, err := procfs.NewProc(pid)
	must(b, err)
	stat, err := process.Stat()
	must(b, err)
	return stat
}

// BenchmarkCost sends live events, and waits until reports have them. It reports events a second, each part's
// processor time for an event, and the busiest worker's share of the workers' time. It needs Linux, and -benchtime 1x.
func BenchmarkCost(b *testing.B) {
	for _, load := range []struct {
		name                      string
		sites, events, perRequest int
		gap                       time.Duration
		workers                   []int
	}{
		{"one-site", 1, 300_000, 100, 0, []int{0, 1}},
		{"48-sites", 48, 48_000, 100, 0, []int{0, 1, 2, 4}},
		{"trickle", 12, 1_500, 1, 10 * time.Millisecond, []int{0, 1}},
	} {
		for _, workers := range load.workers {
			mode := map[bool]string{true: "embedded", false: fmt.Sprint("workers=", workers)}[workers == 0]
			b.Run(load.name+"/"+mode, func(b *testing.B) {
				front, parts := deploy(b, workers)
				sites := addSites(b, front, load.sites)
				warmUp, _ := madeUp(sites, 200*load.sites, 10) // makes the indices
				send(b, front, warmUp, 0)
				syncAll(b, front, sites)
				requests, events := madeUp(sites, load.events, load.perRequest)

				spent := map[string][]float64{}
				for part, pids := range parts {
					for _, pid := range pids {
						spent[part] = append(spent[part], -stat(b, pid).CPUTime())
					}
				}
				b.ResetTimer()
				send(b, front, requests, load.gap)
				syncAll(b, front, sites)
				b.ReportMetric(float64(events)/b.Elapsed().Seconds(), "events/s")
				for part, pids := range parts {
					var sum float64
					for i, pid := range pids {
						spent[part][i] += stat(b, pid).CPUTime()
						sum += spent[part][i]
					}
					if b.ReportMetric(1e6*sum/float64(events), part+"-µs/event"); part == "workers" {
						b.ReportMetric(100*slices.Max(spent[part])/sum, "%busiest")
					}
				}
			})
		}
	}
}

// deploy starts one embedded node, or else a node that collects and answers, and workers. It returns each part's processes.
func deploy(b *testing.B, workers int) (naive.Client, map[string][]int) {
	parts := map[string][]int{}
	for _, search := range testenv.Nodes(b) {
		parts["engine"] = append(parts["engine"], devServer(b, search.Name).PID())
	}
	if workers == 0 {
		only := embedded(b).start(b, "collector,worker,api")
		parts["byline"] = []int{only.cmd.Process.Pid}
		return only.client(), parts
	}
	shared := clustered(b)
	front := shared.start(b, "collector,api")
	parts["collector"], parts["kafka"], parts["cassandra"] = []int{front.cmd.Process.Pid}, []int{devServer(b, "kafka").PID()}, []int{devServer(b, "cassandra").PID()}
	var nodes []*node
	for i := range workers {
		nodes = append(nodes, shared.start(b, "worker"))
		parts["workers"] = append(parts["workers"], nodes[i].cmd.Process.Pid)
	}
	awaitShares(nodes...)
	return front.client(), parts
}

// BenchmarkMemoryWhileBulksAreRefused reports a worker's resident memory as the events that it cannot index grow eightfold.
func BenchmarkMemoryWhileBulksAreRefused(b *testing.B) {
	shared, proxy := clustered(b), newBulkProxy(b)
	proxy.fault.Store(http.StatusTooManyRequests)
	front, worker := shared.start(b, "collector,api").client(), shared.start(b, "worker", "--search", proxy.URL)
	sites := addSites(b, front, 1)
	total := 0
	for round := 1; round <= 8; round++ {
		requests, events := madeUp(sites, 150_000, 1000)
		send(b, front, requests, 20*time.Millisecond)
		if total += events; round&(round-1) == 0 {
			b.ReportMetric(float64(stat(b, worker.cmd.Process.Pid).ResidentMemory()>>20), fmt.Sprintf("MB-at-%07d-events", total))
		}
	}
	if proxy.struck.Load() == 0 {
		b.Fatal("no bulk was refused")
	}
}
