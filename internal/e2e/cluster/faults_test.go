package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/zeebo/xxh3"

	"byline/internal/catalog"
	"byline/internal/ledger"
	"byline/internal/naive"
	"byline/internal/store"
	"byline/internal/store/cassandrastore"
	"byline/internal/testenv"
)

const partitions = 2

// installation is a collector, an API node and two workers, each of which has two busy sites.
type installation struct {
	*traffic
	settings
	workers [2]*node
	// troubled shares its partition with another site.
	troubled *naive.Site
	ledger   string
}

func (in *installation) openStore() store.Store {
	s, err := cassandrastore.Open(in.t.Context(), cassandrastore.Config{Hosts: testenv.Cassandra(in.t), Keyspace: in.settings["CASSANDRA_KEYSPACE"]})
	must(in.t, err)
	in.t.Cleanup(func() { s.Close() })
	return s
}

func install(t *testing.T) *installation {
	in := &installation{settings: clustered(t)}
	in.settings["KAFKA_PARTITIONS"], in.settings["KAFKA_SESSION_TIMEOUT"] = fmt.Sprint(partitions), "3s"
	collector, api := in.start(t, "collector"), in.start(t, "api")
	in.workers = [2]*node{in.start(t, "worker"), in.start(t, "worker")}
	in.traffic = &traffic{t: t, collector: collector.client(), api: api.client()}

	sites := catalog.New(in.openStore(), nil, time.Now)
	var byPartition [partitions][]*naive.Site
	for n := 0; len(in.sites) < 2*partitions; n++ {
		site, err := in.api.AddSite(t.Context(), fmt.Sprintf("site%d.example", n), "UTC", "")
		must(t, err)
		stored, err := sites.Site(t.Context(), site.Domain)
		must(t, err)
		if sharing := &byPartition[xxh3.HashString(stored.ID)%partitions]; len(*sharing) < 2 {
			if *sharing, in.sites = append(*sharing, site), append(in.sites, site); len(*sharing) == 2 {
				in.troubled, in.ledger = site, ledger.Partition(stored.ID)
			}
		}
	}
	awaitShares(in.workers[:]...)
	return in
}

// Each fault strikes under load. After each, every acknowledged event is counted once, without help.
func TestFaults(t *testing.T) {
	in := install(t)
	for _, step := range []struct {
		name  string
		fault func()
	}{
		{"nothing", func() {}},
		{"a worker is killed", func() {
			in.workers[0].kill()
			awaitShares(in.workers[1])
		}},
		{"a worker is added", func() {
			in.workers[0] = in.start(t, "worker")
			awaitShares(in.workers[:]...)
		}},
		{"a worker sleeps past its time-out", in.pauseOneWorker},
		{"every worker sleeps", in.pauseAllWorkers},
		{"Kafka is killed", in.killKafka},
		{"Cassandra is killed", func() { in.kill("cassandra") }},
		{"a search node is killed", func() { in.kill(testenv.Nodes(t)[0].Name) }},
		{"bulks are refused, or their replies lost", in.spoilBulks},
	} {
		t.Log(step.name)
		began := time.Now()
		in.during(step.fault)
		ended := time.Now()
		in.catchesUp(in.sites...)
		t.Logf("  lasted %.1f s; caught up %.1f s later, at %d events", ended.Sub(began).Seconds(), time.Since(ended).Seconds(), in.ids.Load())
	}
	t.Log("a site is in trouble while it imports")
	in.troubleOneSite()
	in.exact(in.sites...)
}

func (in *installation) pauseOneWorker() {
	in.workers[1].signal(syscall.SIGSTOP)
	awaitShares(in.workers[0])
	taken := time.Now()
	for _, site := range in.sites { // the other worker has written what the sleeper thinks is its own
		eventually(in.t, "reports move on", func() bool {
			through, err := in.completeThrough(site)
			return err == nil && through.After(taken)
		})
	}
	in.workers[1].signal(syscall.SIGCONT)
	awaitShares(in.workers[:]...)
}

func (in *installation) pauseAllWorkers() {
	for _, worker := range in.workers {
		worker.signal(syscall.SIGSTOP)
		defer worker.signal(syscall.SIGCONT)
	}
	for _, site := range in.sites {
		must(in.t, in.collector.Post(in.t.Context(), site.Domain, []naive.Event{{URL: "https://" + site.Domain, Action: "unreported"}}))
	}
	waitingSince := time.Now()
	for time.Since(waitingSince) < 2*time.Second { // longer than any answer is reused
		in.awaitMore()
	}
	for _, site := range in.sites {
		through, err := in.completeThrough(site)
		if must(in.t, err); through.After(waitingSince) {
			in.t.Errorf("events have waited since %s, but %s is said to be complete through %s", waitingSince, site.Domain, through)
		}
	}
}

// ask returns the status of a request to the collector, and its Retry-After.
func (in *installation) ask(method, path, body string) (int, string) {
	request, err := http.NewRequestWithContext(in.t.Context(), method, in.collector.URL+path, strings.NewReader(body))
	must(in.t, err)
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := http.DefaultClient.Do(request)
	must(in.t, err)
	defer response.Body.Close()
	return response.StatusCode, response.Header.Get("Retry-After")
}

func (in *installation) killKafka() {
	kafka, site := testenv.Server(in.t, "kafka"), in.sites[0]
	kafka.Kill()
	killed, before := time.Now(), in.acknowledged.Load()
	// A refused event may still arrive, so this one has an action that reports leave out.
	status, retryAfter := in.ask(http.MethodPost, "/api/v1/sites/"+site.Domain+"/events", `{"url": "https://`+site.Domain+`", "action": "unreported"}`)
	if status != http.StatusServiceUnavailable || retryAfter == "" {
		in.t.Errorf("without Kafka, the collector answered %d with Retry-After %q", status, retryAfter)
	}
	eventually(in.t, "the collector is not ready", func() bool {
		status, _ := in.ask(http.MethodGet, "/readyz", "")
		return status == http.StatusServiceUnavailable
	})
	if through, err := in.completeThrough(site); err != nil || through.After(killed) {
		in.t.Errorf("without Kafka since %s, a report is complete through %s: %v", killed, through, err)
	}
	if extra := in.acknowledged.Load() - before; extra > int64(len(in.sites)) { // each site may have had one on its way back
		in.t.Errorf("without Kafka, %d requests were acknowledged", extra)
	}
	kafka.Start()
}

// kill restarts a server that collectors do not need.
func (in *installation) kill(name string) {
	server := testenv.Server(in.t, name)
	server.Kill()
	in.awaitMore()
	server.Start()
}

func (in *installation) spoilBulks() {
	proxy := newBulkProxy(in.t)
	for i, worker := range in.workers {
		worker.stop()
		in.workers[i] = in.start(in.t, "worker", "--search", proxy.URL)
	}
	awaitShares(in.workers[:]...)
	for _, fault := range []int64{http.StatusTooManyRequests, http.StatusForbidden, loseReplies} {
		proxy.fault.Store(fault)
		enough := proxy.struck.Load() + 8*int64(len(in.sites)) // more than one write's retries
		eventually(in.t, "bulks are spoilt", func() bool { return proxy.struck.Load() >= enough })
	}
	proxy.fault.Store(0)
}

// troubleOneSite damages a site's ledger, so that its live events and its import pile up in front of its neighbour's.
func (in *installation) troubleOneSite() {
	ctx, s, troubled := in.t.Context(), in.openStore(), in.troubled
	swapHead := func(head []byte) []byte {
		for {
			version, old, err := s.Load(ctx, in.ledger, ledger.HeadKey)
			must(in.t, err)
			if err := s.Swap(ctx, in.ledger, version, map[string][]byte{ledger.HeadKey: head}); !errors.Is(err, store.ErrConflict) {
				must(in.t, err)
				return old[0]
			}
		}
	}
	sound := swapHead([]byte("damaged"))
	history := in.events(troubled, 20_000)
	var file bytes.Buffer
	for i := range history {
		history[i].Time = time.Now().Add(-historyAge - time.Hour).Truncate(time.Millisecond)
		must(in.t, json.NewEncoder(&file).Encode(history[i]))
	}
	_, err := in.collector.Do(ctx, http.MethodPost, "/imports?allow_overlap=true&site="+troubled.Domain, file.Bytes())
	must(in.t, err)
	troubled.Add(history...)
	in.during(func() {})

	in.exact(slices.DeleteFunc(slices.Clone(in.sites), func(site *naive.Site) bool { return site == troubled })...)
	short, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	if in.api.Sync(short, troubled) == nil {
		in.t.Fatal("the damaged site is not stuck")
	}
	swapHead(sound)
	in.catchesUp(troubled)
}
