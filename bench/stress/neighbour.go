package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"byline/internal/localengine"
	"byline/internal/naive"
)

type neighbourCmd struct {
	Events int           `default:"500000" help:"In the noisy customer's 30 days of history."`
	Askers int           `default:"16" help:"How many of its questions are under way at all times."`
	Phase  time.Duration `default:"10s" help:"How long a calm or a noisy phase lasts."`
	Rounds int           `default:"3" help:"The phases take turns, so that other load on the machine falls on both."`
}

type neighbours struct {
	*neighbourCmd
	*server
	quiet, noisy traffic

	lock    sync.Mutex
	answers map[string]int
}

func (c *neighbourCmd) Run(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "byline-engine-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Chmod(dir, 0o755); err != nil { // under root, the engine runs as another user
		return err
	}
	search, err := localengine.Start(ctx, localengine.Config{DataDir: dir, HeapMB: 1024})
	if err != nil {
		return err
	}
	defer search.Close()
	n, enginePID := &neighbours{neighbourCmd: c, answers: map[string]int{}}, search.PID()
	if n.server, err = startServer(search.URL(), search.URL(), 0); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.close()) }()
	if n.quiet, err = n.publish(ctx, "quiet", c.Events/20); err != nil {
		return err
	}
	if n.noisy, err = n.publish(ctx, "noisy", c.Events); err != nil {
		return err
	}
	err = errors.Join(n.compare(ctx), n.abandonQuestions(ctx))
	if search.PID() != enginePID {
		err = errors.Join(err, errors.New("the engine died"))
	}
	return err
}

// publish gives a new customer a site with history. Half of its events are for a page of their own,
// so that no ranking can stop early.
func (n *neighbours) publish(ctx context.Context, customer string, events int) (traffic, error) {
	site, err := n.AddSite(ctx, customer+".example", "UTC", customer)
	made := newTraffic(site, 1, events/2, events/3)
	for ago := 3; ago < 30 && err == nil; ago++ {
		for batch := range slices.Chunk(made.events(events/27, n.now().Add(-time.Duration(ago)*day), time.Hour), 5000) {
			err = cmp.Or(err, patiently(ctx, func() error { return n.Post(ctx, site.Domain, batch) }))
		}
	}
	return made, cmp.Or(err, n.Post(ctx, site.Domain, made.events(1000, n.now(), time.Minute)), n.settle(ctx, site))
}

func (n *neighbours) settle(ctx context.Context, site *naive.Site) error {
	return patiently(ctx, func() error { return n.Sync(ctx, site) })
}

func (n *neighbours) compare(ctx context.Context) error {
	var calm, noisy []time.Duration
	if _, err := n.askQuietly(ctx); err != nil { // warms the engine up
		return err
	}
	for range n.Rounds {
		times, err := n.askQuietly(ctx)
		if calm = append(calm, times...); err != nil {
			return err
		}
		stop := n.makeNoise(ctx)
		times, err = n.askQuietly(ctx)
		stop()
		if noisy = append(noisy, times...); err == nil {
			err = n.settle(ctx, n.noisy.Site)
		}
		if err != nil {
			return err
		}
	}
	for i, times := range [][]time.Duration{calm, noisy} {
		fmt.Printf("%s: %d questions, median %v, p95 %v\n", []string{"calm", "noisy"}[i], len(times), percentile(times, 50), percentile(times, 95))
	}
	ratio := float64(percentile(noisy, 95)) / float64(percentile(calm, 95))
	fmt.Printf("The p95 rose %.1f times. The noisy customer got: %v\n", ratio, n.answers)
	if ratio > 3 {
		return errors.New("the quiet customer's p95 more than tripled")
	}
	return nil
}

// askQuietly times a dashboard's questions for one phase. The ranges vary, so that few come from a cache.
func (n *neighbours) askQuietly(ctx context.Context) (times []time.Duration, err error) {
	reports := []string{"/top/page?", "/timeline?", "/top/author?", "/top/section?device=mobile&", "/details/page?key=" + n.quiet.url(1) + "&"}
	for end := time.Now().Add(n.Phase); err == nil && time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		began := time.Now()
		_, err = n.Do(ctx, http.MethodGet, fmt.Sprintf("/sites/%s%sfrom=%dh", n.quiet.Domain, reports[len(times)%len(reports)], 100+n.quiet.dice.IntN(600)), nil)
		times = append(times, time.Since(began))
	}
	return times, err
}

func (n *neighbours) askDearly(ctx context.Context, turn int) error {
	reports := []string{
		"/top/page?sort=visitors&limit=10000&", "/top/page?format=csv&", "/top/page?sort=visitors&limit=1000&country=DE&device=mobile&",
		"/top/tag?sort=visitors&limit=1000&country=US&", "/timeline?interval=hour&country=IN&device=tablet&",
	}
	_, err := n.Do(ctx, http.MethodGet, fmt.Sprintf("/sites/%s%sfrom=%dh", n.noisy.Domain, reports[turn%len(reports)], 600+turn%100), nil)
	return err
}

// makeNoise keeps up the dearest questions, and a flood of events for made-up pages. None heeds Retry-After.
func (n *neighbours) makeNoise(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var clients sync.WaitGroup
	repeat := func(what string, call func(turn int) error) {
		clients.Go(func() {
			for turn := rand.IntN(1000); ctx.Err() == nil; turn++ {
				err := call(turn)
				n.lock.Lock()
				if err == nil || statusOf(err) != 0 {
					n.answers[fmt.Sprint(what, " ", cmp.Or(statusOf(err), http.StatusOK))]++
				}
				n.lock.Unlock()
				time.Sleep(50 * time.Millisecond) // a network's round trip
			}
		})
	}
	for range n.Askers {
		repeat("questions", func(turn int) error { return n.askDearly(ctx, turn) })
	}
	flood := newTraffic(n.noisy.Site, rand.Uint64(), 1<<40, 1<<40)
	repeat("batches of 1,000 events", func(int) error { return n.Post(ctx, flood.Domain, flood.events(1000, n.now(), time.Second)) })
	return func() {
		cancel()
		clients.Wait()
	}
}

// abandonQuestions gives up on dear questions while the engine works on them, and times how long it goes on.
func (n *neighbours) abandonQuestions(ctx context.Context) error {
	asking, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var askers sync.WaitGroup
	for turn := range n.Askers {
		askers.Go(func() {
			for ; asking.Err() == nil; time.Sleep(50 * time.Millisecond) {
				_ = n.askDearly(asking, turn) // refusals are expected
			}
		})
	}
	running, err := n.awaitSearches(ctx, func(count int) bool { return count > 1 })
	giveUp()
	askers.Wait()
	began := time.Now()
	if err == nil {
		_, err = n.awaitSearches(ctx, func(count int) bool { return count == 0 })
	}
	fmt.Printf("The engine had %d search tasks. Its list was empty %v after their clients gave up.\n", running, time.Since(began).Round(time.Millisecond))
	return err
}

func (n *neighbours) awaitSearches(ctx context.Context, wanted func(count int) bool) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for ; ; time.Sleep(10 * time.Millisecond) {
		var reply struct{ Tasks []any }
		if err := n.search.Do(ctx, http.MethodGet, "/_tasks?actions=*search*&group_by=none", nil, &reply); err != nil || wanted(len(reply.Tasks)) {
			return len(reply.Tasks), err
		}
	}
}
