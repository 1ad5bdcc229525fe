package lifecycle_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/engine"
	"byline/internal/naive"
	"byline/internal/status"
	"byline/internal/testenv"
	"byline/migrations/rebuild"
	"byline/tiering"
)

// valve stands between Byline and the engine, and holds up or spoils the writes to some indices.
type valve struct {
	hold, spoil atomic.Value // a part of the index's name, or ""
	held        atomic.Int64
}

func (v *valve) fit(t testing.TB, config *app.Config) {
	target, err := url.Parse(testenv.Search(t)[0])
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		writesTo := func(part *atomic.Value) bool {
			name, _ := part.Load().(string)
			return name != "" && strings.Contains(r.URL.Path, name) && strings.HasSuffix(r.URL.Path, "/_bulk")
		}
		if writesTo(&v.hold) {
			v.held.Add(1)
			http.Error(w, "held", http.StatusServiceUnavailable)
			return
		}
		if writesTo(&v.spoil) {
			body, _ := io.ReadAll(r.Body)
			body = bytes.ReplaceAll(body, []byte(`"$all/page_views":`), []byte(`"$all/page_views":1`))
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	config.Search = []string{server.URL}
}

// halfWay starts a job, and returns once it is stuck on its writes to an index, with its client gone.
func (v *valve) halfWay(in *installation, command, index string) {
	in.t.Helper()
	v.held.Store(0)
	v.hold.Store(index)
	ctx, kill := context.WithCancel(in.t.Context())
	var client sync.WaitGroup
	client.Go(func() {
		if output, ok := in.try(ctx, command); ok || !strings.Contains(output, "interrupted") {
			in.t.Errorf("byline %s did not wait for %s: %s", command, index, output)
		}
	})
	defer client.Wait()
	defer kill()
	eventually(in.t, "the job writes to "+index, func() bool { return v.held.Load() > 0 })
}

// newsroom sends one page view at a time to a site, and reads all of its history again and again.
type newsroom struct {
	paused       sync.RWMutex // while the server restarts or its clock jumps
	sent, synced atomic.Int64
	answers      atomic.Int64
	stop         func()
}

func (in *installation) openNewsroom(site *naive.Site) *newsroom {
	question := in.daily(site)
	question.To = start.Add(30 * day).Format(time.DateOnly)
	history, err := in.api.Ask(in.t.Context(), question)
	in.Must(err)
	room := &newsroom{}
	var (
		running sync.WaitGroup
		stopped atomic.Bool
	)
	repeat := func(pause time.Duration, turn func() error) {
		running.Go(func() {
			for ; !stopped.Load(); time.Sleep(pause) {
				room.paused.RLock()
				err := turn()
				room.paused.RUnlock()
				if err != nil {
					in.t.Errorf("in the newsroom: %v", err)
					return
				}
			}
		})
	}
	ctx := context.WithoutCancel(in.t.Context())
	repeat(200*time.Millisecond, func() error {
		n := room.sent.Add(1)
		err := in.api.Send(ctx, site, naive.Event{ID: fmt.Sprint("live", n), Time: in.Now(), URL: "https://" + site.Domain + "/live", Visitor: "reader1"})
		if err == nil {
			err = in.api.Sync(ctx, site)
		}
		room.synced.Store(n)
		return err
	})
	repeat(20*time.Millisecond, func() error {
		least := room.synced.Load()
		got, err := in.api.Ask(ctx, question)
		if err != nil {
			return err
		}
		room.answers.Add(1)
		live := got.Totals.PageViews - history.Totals.PageViews
		if most := room.sent.Load(); live < least || live > most || len(got.Rows) != len(history.Rows) {
			return fmt.Errorf("%d live views in %d rows, want %d to %d", live, len(got.Rows), least, most)
		}
		for i, row := range got.Rows {
			if row.Time.Before(start.Add(-day)) && row.Figures != history.Rows[i].Figures {
				return fmt.Errorf("%s changed from %+v to %+v", row.Time, history.Rows[i].Figures, row.Figures)
			}
		}
		return nil
	})
	room.stop = func() {
		stopped.Store(true)
		running.Wait()
	}
	in.t.Cleanup(room.stop)
	return room
}

func (r *newsroom) pause(meanwhile func()) {
	r.paused.Lock()
	defer r.paused.Unlock()
	meanwhile()
}

func (in *installation) checkServing(want string) {
	in.t.Helper()
	var serving []string
	for _, site := range answerOf[status.Status](in, "status").Sites {
		serving = append(serving, site.Indices)
	}
	if got := strings.Join(serving, " "); got != want {
		in.t.Errorf("the sites are served from %q, want %q", got, want)
	}
}

// checkAlias adds up the daily page views as Kibana would, through a stable alias.
func (in *installation) checkAlias(namespace string, want float64) {
	in.t.Helper()
	var reply struct {
		Aggregations struct{ Views struct{ Value float64 } }
	}
	in.Must(in.Indices.Do(in.t.Context(), http.MethodPost, "/"+in.Prefix+namespace+"-1day/_search", engine.Object{
		"size": 0, "query": engine.Object{"term": engine.Object{"kind": "site"}},
		"aggs": engine.Object{"views": engine.Object{"sum": engine.Object{"field": "metrics.$all/page_views"}}},
	}, &reply))
	if got := reply.Aggregations.Views.Value; got != want {
		in.t.Errorf("the alias of %s shows %v page views, want %v", namespace, got, want)
	}
}

func TestAReaderNeverNoticesTheLifecycle(t *testing.T) {
	t.Parallel()
	readThroughEveryJob(t)
}

func TestAReaderNeverNoticesTheLifecycleOnKafkaAndCassandra(t *testing.T) {
	t.Parallel()
	readThroughEveryJob(t, apptest.Cluster)
}

func readThroughEveryJob(t *testing.T, options ...apptest.Option) {
	var engine valve
	in := install(t, append(options, engine.fit, apptest.With(func(config *app.Config) { config.Cache = false }))...)
	acme, other := in.addSite("acme.example", "Europe/Berlin", "Acme"), in.addSite("other.example", "UTC", "other")
	in.send(acme, start.Add(-50*day), start.Add(-150*day), start)
	in.send(other, start.Add(-51*day))
	in.checkReports()
	room := in.openNewsroom(acme)
	restart := func() { room.pause(func() { in.Restart() }) }

	t.Log("tier moves, killed after the first")
	in.byline("policy 1day.warm=never 1day.cold=never")
	in.byline("tier --no-merge")
	in.byline("policy 1day.warm=default 1day.cold=default")
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	_ = tiering.NewKeeper(in.Catalog, in.Store, in.Indices, in.Clock, 1).Run(ctx, tiering.Options{NoMerge: true}, func(tiering.Step, int) { kill() })
	in.byline("tier --no-merge")
	in.checkTiers()

	t.Log("a rebuild, whose client and server are killed")
	engine.halfWay(in, "rebuild", "v2_shared-1day-2026.10")
	in.checkServing("v1_shared v1_shared")
	in.refuses("customer isolate acme", "in a job already")
	restart()
	var resumed rebuild.Report
	in.Call(http.MethodPost, "/api/v1/rebuilds", rebuild.Request{Action: rebuild.Rebuild}, &resumed)
	if jobs := answerOf[status.Status](in, "status").Rebuilds; len(jobs) != 1 || jobs[0].ID != resumed.ID {
		t.Errorf("asking again gave %+v, beside %+v", resumed, jobs)
	}
	engine.hold.Store("")
	in.await(resumed)
	in.checkServing("v2_shared v2_shared")
	in.checkAlias("shared", 18)
	in.checkTiers()

	t.Log("a rollback, after a late event that both versions took in")
	in.send(other, start.Add(-52*day))
	var rollback rebuild.Report
	in.Call(http.MethodPost, "/api/v1/rebuilds", rebuild.Request{Action: rebuild.Rollback}, &rollback)
	restart()
	in.byline("rebuild --rollback")
	in.says("rebuild --rollback", "rolled back already")
	in.checkServing("v1_shared v1_shared")
	in.checkAlias("shared", 24)

	t.Log("an isolation, whose client and server are killed")
	engine.halfWay(in, "customer isolate acme", "v1_acme-1day-2026.10")
	restart()
	engine.hold.Store("")
	in.byline("customer isolate acme")
	in.checkServing("v1_acme v1_shared")
	in.checkAlias("acme", 12)
	in.checkAlias("shared", 12)

	t.Log("dropping the old versions")
	room.pause(func() { in.SetTime(start.Add(time.Minute)) })
	in.byline("rebuild --drop")
	if families := in.families(); families != "v1_acme v1_shared" {
		t.Errorf("the indices of %s are left", families)
	}
	in.refuses("rebuild --rollback", "no earlier version")

	t.Log("sharing again")
	in.byline("customer share acme")
	in.checkServing("v1_shared v1_shared")
	in.checkAlias("shared", 24)

	room.stop()
	t.Logf("%d answers were read, during %d live events", room.answers.Load(), room.sent.Load())
	in.checkReports()
}

func (in *installation) await(job rebuild.Report) {
	in.t.Helper()
	eventually(in.t, "the job has ended", func() bool {
		in.Call(http.MethodGet, "/api/v1/rebuilds/"+job.ID, nil, &job)
		return job.State.Ended()
	})
	if job.State != rebuild.Done {
		in.t.Fatalf("the job ended as %+v", job)
	}
}

func TestSettingsApplyToHistoryAndABadBuildNeverServes(t *testing.T) {
	t.Parallel()
	var engine valve
	in := install(t, engine.fit)
	site := in.addSite("news.example", "UTC", "")
	evening := start.Add(-50*day + 8*time.Hour)
	in.send(site, evening, evening.Add(-8*time.Hour))
	in.checkReports()

	in.refuses("site set news.example", "what to change")
	in.refuses("site set news.example --timezone Mars/Olympus", "unknown time zone")
	in.refuses("customer isolate nobody", "no customer")
	in.says("site set news.example --timezone UTC --no-fold-path-case", "those settings already")

	in.byline("site set news.example --timezone Asia/Kolkata --other-domain amp.example --fold-path-case")
	var err error
	site.Zone, err = time.LoadLocation("Asia/Kolkata")
	in.Must(err)
	site.Add()
	in.checkReports()
	in.says("site list", "amp.example")
	in.checkAlias("shared", 12)
	if families := in.families(); families != "v1_shared" {
		t.Errorf("a change of settings made the indices of %s", families)
	}

	engine.spoil.Store("v2_shared")
	in.refuses("rebuild --site news.example", "hold 16 views, 30 engaged seconds and 3 conversions, but the archive holds 6 views")
	engine.halfWay(in, "rebuild", "v3_shared")
	in.says("rebuild --cancel", "Jobs cancelled: 1")
	in.checkServing("v1_shared")
	in.checkReports()

	t.Log("the old generation goes by itself, and so do the failed ones' indices")
	in.SetTime(start.Add(8 * day))
	eventually(t, "one generation is left", func() bool {
		in.byline("tier --no-merge")
		return in.families() == "v1_shared" && answerOf[status.Status](in, "status").Sites[0].Others == nil
	})
	in.checkReports()
}
