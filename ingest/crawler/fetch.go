package crawler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/temoto/robotstxt"
	"golang.org/x/time/rate"

	"byline/ingest/metadata"
	"byline/internal/model"
)

const (
	// robotName is what robots.txt calls the crawler.
	robotName = "BylineBot"
	userAgent = "Mozilla/5.0 (compatible; " + robotName + "/1.0; the site's own analytics)"

	maxRedirects   = 5
	maxPageBytes   = 2 << 20
	maxRobotsBytes = 500 << 10 // RFC 9309
	robotsLifetime = time.Hour
	// The bounds of what a server may ask for, by Crawl-delay and by Retry-After.
	longestDelay                = 5 * time.Minute
	shortestPause, longestPause = time.Minute, time.Hour
)

var (
	errNotAnArticle = errors.New("it is not a page with metadata")
	errDisallowed   = errors.New("robots.txt disallows it to " + robotName)
	errForeign      = errors.New("it leads away from the site's domains")
)

// host is what the crawler knows of one server, which several sites may share.
type host struct {
	pace *rate.Limiter

	lock        sync.Mutex
	pausedUntil time.Time
	robots      map[string]robots // by scheme
}

type robots struct {
	rules   *robotstxt.RobotsData
	err     error
	expires time.Time
}

func (c *Crawler) host(target *url.URL) *host {
	name := strings.ToLower(target.Host)
	fresh := &host{pace: rate.NewLimiter(c.pace, 1), robots: map[string]robots{}}
	if known, found, _ := c.hosts.PeekOrAdd(name, fresh); found {
		return known
	}
	return fresh
}

// fetchTags returns a page's tags, and the URL at which it was found.
func (e errand) fetchTags(ctx context.Context, address string) (final string, tags []metadata.Tag, err error) {
	response, moved, err := e.follow(ctx, address, e.checkRobots)
	if err != nil {
		return "", nil, err
	}
	defer response.Body.Close()
	contentType := response.Header.Get("Content-Type")
	asked, _ := e.rules.Link(address) // follow has read both
	reached, _ := e.rules.Link(response.Request.URL.String())
	switch {
	case response.StatusCode != http.StatusOK:
		return "", nil, fmt.Errorf("the server answered %d", response.StatusCode)
	case !moved && reached.Page != asked.Page: // a paywall, or a question of consent
		return "", nil, errNotAnArticle
	case !strings.Contains(strings.ToLower(contentType), "html"):
		return "", nil, errNotAnArticle
	}
	page, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes))
	return response.Request.URL.String(), readTags(page, contentType), err
}

// follow gets a URL and its redirects. Each must be on the site's domains, and pass check.
// It also reports whether all were permanent.
func (e errand) follow(ctx context.Context, address string, check func(context.Context, *url.URL) error) (_ *http.Response, moved bool, _ error) {
	target, err := url.Parse(address)
	moved = true
	for redirects := 0; err == nil; redirects++ {
		// The host is judged as net/url reads it, which is what will be dialled.
		link, linkErr := e.rules.Link(target.Scheme + "://" + target.Host)
		switch {
		case linkErr != nil || !model.WithinDomains(link.Host, e.rules.Domains):
			return nil, false, errForeign
		case redirects > maxRedirects:
			return nil, false, fmt.Errorf("it has more than %d redirects", maxRedirects)
		}
		target.User, target.Fragment = nil, ""
		if err := check(ctx, target); err != nil {
			return nil, false, err
		}
		response, getErr := e.get(ctx, target)
		if getErr != nil || response.StatusCode/100 != 3 {
			return response, moved, getErr
		}
		response.Body.Close()
		moved = moved && (response.StatusCode == http.StatusMovedPermanently || response.StatusCode == http.StatusPermanentRedirect)
		target, err = response.Location()
	}
	return nil, false, err
}

// get makes one request, when the site's and the host's turns have come.
func (e errand) get(ctx context.Context, target *url.URL) (*http.Response, error) {
	h := e.host(target)
	h.lock.Lock()
	paused := e.Collector.Now().Before(h.pausedUntil)
	h.lock.Unlock()
	if paused {
		return nil, errors.New("the server has asked for a pause")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err = errors.Join(err, e.sitePace.Wait(ctx), h.pace.Wait(ctx)); err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", userAgent)
	request.Header.Set("Accept", "text/html, */*;q=0.1")
	response, err := e.client.Do(request)
	if err == nil && (response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable) {
		secs, _ := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32) // without a number, the shortest pause
		h.lock.Lock()
		h.pausedUntil = e.Collector.Now().Add(min(max(time.Duration(secs)*time.Second, shortestPause), longestPause))
		h.lock.Unlock()
	}
	return response, err
}

func (e errand) checkRobots(ctx context.Context, target *url.URL) error {
	h, now := e.host(target), e.Collector.Now()
	h.lock.Lock()
	known := h.robots[target.Scheme]
	h.lock.Unlock()
	if !now.Before(known.expires) {
		known.expires = now.Add(failureRest)
		if known.rules, known.err = e.fetchRobots(ctx, target); known.err == nil {
			known.expires = now.Add(robotsLifetime)
			h.pace.SetLimit(min(e.pace, rate.Every(min(known.rules.FindGroup(robotName).CrawlDelay, longestDelay))))
		}
		h.lock.Lock()
		h.robots[target.Scheme] = known
		h.lock.Unlock()
	}
	switch {
	case known.err != nil:
		return fmt.Errorf("robots.txt: %w", known.err)
	case !known.rules.TestAgent(target.RequestURI(), robotName):
		return errDisallowed
	}
	return nil
}

// fetchRobots follows RFC 9309: a missing file allows everything, and one that is out of reach nothing.
func (e errand) fetchRobots(ctx context.Context, target *url.URL) (*robotstxt.RobotsData, error) {
	response, _, err := e.follow(ctx, target.Scheme+"://"+target.Host+"/robots.txt", func(context.Context, *url.URL) error { return nil })
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= 500 || response.StatusCode == http.StatusTooManyRequests {
		return nil, fmt.Errorf("the server answered %d", response.StatusCode)
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, maxRobotsBytes))
	if err != nil {
		return nil, err
	}
	// Rules above the first User-agent line are for nobody, but the parser would refuse the file for them.
	return robotstxt.FromStatusAndString(response.StatusCode, "User-agent: -\nAllow: /\n"+strings.TrimPrefix(string(content), "\uFEFF"))
}
