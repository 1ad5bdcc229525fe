// Package crawler fetches the pages that people are reading, to fill in and refresh their metadata.
package crawler

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/zeebo/xxh3"
	"golang.org/x/time/rate"

	"byline/ingest"
	"byline/internal/catalog"
	"byline/internal/model"
	"byline/internal/rules"
	"byline/internal/safehttp"
	"byline/internal/store"
)

const (
	defaultPace = time.Second
	// A page that finds no room is offered again by its next reader.
	maxQueued       = 1000
	rememberedPages = 200_000
	rememberedHosts = 1000
)

// reservedDomains have no publication on the internet (RFC 2606). They are what demos and trials use.
var reservedDomains = []string{"example", "test", "invalid", "example.com", "example.net", "example.org"}

// Config holds the crawler's flags.
type Config struct {
	CrawlPace time.Duration `env:"BYLINE_CRAWL_PACE" placeholder:"TIME" help:"The least time between two requests to a site. Default: 1s."`
}

// Deps is what the crawler works with.
type Deps struct {
	Collector *ingest.Collector
	Catalog   *catalog.Catalog
	Store     store.Store
	Network   safehttp.Config
	Logger    *slog.Logger
}

// Crawler visits each site with one request at a time.
type Crawler struct {
	Deps
	client *http.Client
	pace   rate.Limit
	hosts  *lru.Cache[string, *host]
	// resting holds, for each page, the time before which another reader is no reason to look at it.
	resting *lru.Cache[uint64, time.Time]
	wake    chan struct{}

	lock   sync.Mutex
	queues map[string]*queue // by site id
}

// New returns a crawler.
func New(config Config, deps Deps) *Crawler {
	hosts, _ := lru.New[string, *host](rememberedHosts) // these fail only for a size below 1
	resting, _ := lru.New[uint64, time.Time](rememberedPages)
	return &Crawler{
		Deps: deps, client: deps.Network.Client(), pace: rate.Every(cmp.Or(config.CrawlPace, defaultPace)), hosts: hosts, resting: resting,
		wake: make(chan struct{}, 1), queues: map[string]*queue{},
	}
}

func restingKey(siteID, page string) uint64 { return xxh3.HashString(siteID + page) }

// Notice queues the pages of live events that are due. It does not wait, and keeps none of the events.
func (c *Crawler) Notice(site model.Site, events []model.Event) {
	views := map[string]int{}
	for i := range events {
		if events[i].Action == model.Pageview {
			views[events[i].URL]++
		}
	}
	siteRules, now := rules.Of(site.Current()), c.Collector.Now()
	c.lock.Lock()
	defer c.lock.Unlock()
	for url, count := range views {
		link, err := siteRules.Link(url)
		if err != nil || !model.WithinDomains(link.Host, siteRules.Domains) {
			continue
		}
		if len(c.Network.AllowPrivate) == 0 && model.WithinDomains(link.Host, reservedDomains) {
			continue
		}
		if until, _ := c.resting.Get(restingKey(site.ID, link.Page)); now.Before(until) {
			continue
		}
		if c.queues[site.ID] == nil {
			c.queues[site.ID] = &queue{waiting: map[string]*candidate{}, pace: rate.NewLimiter(c.pace, 1)}
		}
		c.queues[site.ID].offer(candidate{page: link.Page, url: strings.Clone(url), views: count})
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// Run crawls until ctx ends.
func (c *Crawler) Run(ctx context.Context) {
	var crawling sync.WaitGroup
	defer crawling.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
		}
		c.lock.Lock()
		for siteID, q := range c.queues {
			if !q.draining && len(q.waiting) > 0 {
				q.draining = true
				crawling.Go(func() { c.drain(ctx, siteID, q) })
			}
		}
		c.lock.Unlock()
	}
}

func (c *Crawler) drain(ctx context.Context, siteID string, q *queue) {
	for ctx.Err() == nil {
		c.lock.Lock()
		next, found := q.mostRead()
		q.draining = found
		c.lock.Unlock()
		if !found {
			return
		}
		until, err := c.visit(ctx, siteID, q.pace, next)
		// Forged or broken URLs can fail all day, so a site's failures are sampled.
		if err != nil && ctx.Err() == nil && time.Since(q.complained) > failureRest {
			q.complained = time.Now()
			c.Logger.Warn("a page could not be crawled", "page", next.page, "error", err)
		}
		c.lock.Lock()
		c.resting.Add(restingKey(siteID, next.page), until)
		delete(q.waiting, next.page)
		c.lock.Unlock()
	}
}
