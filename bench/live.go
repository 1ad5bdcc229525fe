package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/ingest/format"
	"byline/internal/model"
	"byline/internal/naive"
	"byline/internal/workload"
)

const (
	// Senders at full speed pause while reports are further behind than this, so the rate is one that can be kept up.
	mostLag = 3 * time.Second
	// stampLayout has a fixed width, so that a prepared request can be given the present time in place.
	stampLayout = "2006-01-02T15:04:05.000Z"
)

// stream is one way to send live events.
type stream struct {
	batch, connections int
	rate               float64 // events a second, or 0 for as many as the pipeline takes
	length             time.Duration
	probeEvery         time.Duration
}

// prepared is a whole HTTP request.
type prepared struct {
	text   []byte
	stamps []int
	naive.Figures
}

// flow is what a stream achieved.
type flow struct {
	events     int
	took       time.Duration // until all was in the reports
	lags       timings       // from acknowledged to visible, in order
	peakMemory int64
}

func (f flow) rate() float64 { return float64(f.events) / f.took.Seconds() }

// prepareRequests makes up to a day of the newsroom's traffic. Sent again with another time, an event is a new one.
func (b *bench) prepareRequests(s *byline, domain string, batch int) (requests []prepared) {
	var (
		body  []byte
		next  prepared
		blank = time.UnixMilli(1).UTC()
		stamp = []byte(blank.Format(stampLayout))
		count int
		now   = time.Now()
	)
	// On a host of their own, or their metadata would correct that of the site's history.
	for e := range workload.Newsroom("live."+domain, max(0.05, min(1, b.Scale))).Events(now.Add(-12*time.Hour), now) {
		e.Time = blank
		body = format.AppendEvent(body, &e.Submission)
		if next.EngagedSecs += e.EngagedSecs; e.Action == model.Pageview {
			next.PageViews++
		}
		if count++; count%batch != 0 {
			continue
		}
		next.text = fmt.Appendf(nil, "POST /api/v1/sites/%s/events HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/x-ndjson\r\nContent-Length: %d\r\n\r\n%s",
			domain, strings.TrimPrefix(s.URL, "http://"), s.Token, len(body), body)
		for at := 0; len(next.stamps) < batch; at += len(stamp) {
			at += bytes.Index(next.text[at:], stamp)
			next.stamps = append(next.stamps, at)
		}
		requests, next, body = append(requests, next), prepared{}, body[:0]
	}
	return requests
}

// send runs a stream, and checks that the reports then hold exactly what was acknowledged.
func (b *bench) send(ctx context.Context, s *byline, domain string, st stream) (f flow, err error) {
	log.Printf("sending %d events a request for %s", st.batch, st.length)
	requests := b.prepareRequests(s, domain, st.batch)
	site := &naive.Site{Domain: domain}
	began := time.Now().Truncate(time.Millisecond)
	probe := &probe{client: s.Client, site: site, since: began, page: fmt.Sprintf("https://%s/probe/%d", domain, began.UnixMilli())}
	var turns, views, secs atomic.Int64
	peakMemory := watchMemory(s.server.PID())
	sendCtx, stop := context.WithTimeout(ctx, st.length)
	defer stop()
	work, workCtx := errgroup.WithContext(ctx)
	work.Go(func() error { return probe.mark(workCtx, sendCtx.Done(), st.probeEvery) })
	work.Go(func() error { return probe.watch(workCtx, st.probeEvery/4) })
	for range st.connections {
		work.Go(func() error {
			return post(s.URL, func(text []byte) []byte {
				for st.rate == 0 && probe.lag() > mostLag && cmp.Or(sendCtx.Err(), workCtx.Err()) == nil {
					time.Sleep(20 * time.Millisecond)
				}
				if cmp.Or(sendCtx.Err(), workCtx.Err()) != nil {
					return nil
				}
				turn := int(turns.Add(1) - 1)
				if st.rate > 0 {
					time.Sleep(time.Until(began.Add(time.Duration(float64(turn*st.batch) / st.rate * float64(time.Second)))))
				}
				request := requests[turn%len(requests)]
				views.Add(request.PageViews)
				secs.Add(request.EngagedSecs)
				return request.stamped(text)
			})
		})
	}
	err = cmp.Or(work.Wait(), s.Sync(ctx, site))
	f = flow{int(turns.Load()) * st.batch, time.Since(began), probe.lags, peakMemory()}
	if err != nil {
		return f, err
	}
	got, err := s.Ask(ctx, naive.Question{Sites: []*naive.Site{site}, Report: "timeline", Interval: "day", From: began.Format(time.RFC3339Nano)})
	if want := views.Load() + int64(len(probe.lags)); err == nil && (got.Totals.PageViews != want || got.Totals.EngagedSecs != secs.Load()) {
		err = fmt.Errorf("%d views and %d seconds were acknowledged, and the report says %+v", want, secs.Load(), got.Totals)
	}
	return f, err
}

func (p prepared) stamped(buffer []byte) []byte {
	buffer = append(buffer[:0], p.text...)
	stamp := time.Now().UTC().Format(stampLayout)
	for _, at := range p.stamps {
		copy(buffer[at:], stamp)
	}
	return buffer
}

// post sends requests on one connection until next has none. Package http's client would take as much CPU as the server.
func post(serverURL string, next func(buffer []byte) []byte) error {
	connection, err := net.Dial("tcp", strings.TrimPrefix(serverURL, "http://"))
	if err != nil {
		return err
	}
	defer connection.Close()
	replies := bufio.NewReader(connection)
	for text := next(nil); text != nil; text = next(text) {
		if _, err := connection.Write(text); err != nil {
			return err
		}
		response, err := http.ReadResponse(replies, nil)
		if err != nil {
			return err
		}
		body, err := io.ReadAll(response.Body)
		if err = cmp.Or(err, response.Body.Close()); err != nil {
			return err
		}
		if response.StatusCode != http.StatusAccepted {
			return fmt.Errorf("%s: %s", response.Status, body)
		}
	}
	return nil
}

// probe measures lag as a user would: it sends views of one page, and asks for that page until they show.
type probe struct {
	client naive.Client
	site   *naive.Site
	page   string
	since  time.Time

	lock         sync.Mutex
	acknowledged []time.Time
	lags         timings
	ended        bool
}

func (p *probe) mark(ctx context.Context, end <-chan struct{}, every time.Duration) (err error) {
	for !p.ended {
		err = p.client.Post(ctx, p.site.Domain, []naive.Event{{URL: p.page}})
		acknowledged, ended := time.Now(), err != nil
		select {
		case <-end:
			ended = true
		default:
		}
		p.lock.Lock()
		p.acknowledged, p.ended = append(p.acknowledged, acknowledged), ended
		p.lock.Unlock()
		time.Sleep(every)
	}
	return err
}

func (p *probe) visible(ctx context.Context) (int, error) {
	got, err := p.client.Ask(ctx, naive.Question{
		Sites: []*naive.Site{p.site}, Report: "timeline", Interval: "day", From: p.since.Format(time.RFC3339Nano), Filters: map[string][]string{"page": {p.page}},
	})
	return int(got.Totals.PageViews), err
}

func (p *probe) watch(ctx context.Context, every time.Duration) error {
	for done := false; !done; {
		time.Sleep(every)
		if p.lag() == 0 && !p.finished() {
			continue
		}
		views, err := p.visible(ctx)
		if err != nil {
			return err
		}
		p.lock.Lock()
		for len(p.lags) < min(views, len(p.acknowledged)) {
			p.lags = append(p.lags, time.Since(p.acknowledged[len(p.lags)]))
		}
		p.lock.Unlock()
		done = p.finished()
	}
	return nil
}

func (p *probe) finished() bool {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.ended && len(p.lags) == len(p.acknowledged)
}

// lag is the age of the oldest view that does not show yet.
func (p *probe) lag() time.Duration {
	p.lock.Lock()
	defer p.lock.Unlock()
	if len(p.lags) == len(p.acknowledged) {
		return 0
	}
	return time.Since(p.acknowledged[len(p.lags)])
}

// lateLag sends a view that is some days late, and waits for it with no sync.
func lateLag(ctx context.Context, client naive.Client, domain string) (time.Duration, error) {
	at := time.Now().AddDate(0, 0, -3)
	p := &probe{client: client, site: &naive.Site{Domain: domain}, since: at.AddDate(0, 0, -1), page: "https://" + domain + "/late"}
	if err := client.Post(ctx, domain, []naive.Event{{URL: p.page, Time: at}}); err != nil {
		return 0, err
	}
	p.acknowledged, p.ended = []time.Time{time.Now()}, true
	if err := p.watch(ctx, 250*time.Millisecond); err != nil {
		return 0, err
	}
	return p.lags[0], nil
}

func fullSpeed(length time.Duration) stream {
	return stream{batch: 1000, connections: 4, length: length, probeEvery: time.Second}
}

func (b *bench) live(ctx context.Context) (err error) {
	bulk, err := b.plainBulk(ctx)
	if err = cmp.Or(err, b.byline.serve(ctx, false)); err != nil {
		return err
	}
	domain := fmt.Sprintf("live%d.example", time.Now().Unix())
	if _, err := b.byline.AddSite(ctx, domain, "America/New_York", "live"); err != nil {
		return err
	}
	// Lets the engine compile its hot paths, as it does for the plain bulk rate.
	if _, err := b.send(ctx, b.byline, domain, fullSpeed(b.duration(40*time.Second))); err != nil {
		return err
	}
	rows := [][]string{{"Stream", "Events/s", "Of the plain bulk rate", "Lag: median, first half", "second half", "p99", "Peak memory"}}
	var late time.Duration
	for i, st := range []stream{
		{batch: 1, connections: 128, length: b.duration(30 * time.Second), probeEvery: time.Second},
		// Long enough to meet the sealing of a 5-minute bucket.
		{batch: 100, connections: 8, rate: 10_000, length: b.duration(5 * time.Minute), probeEvery: 200 * time.Millisecond},
		fullSpeed(cmp.Or(b.Live, b.duration(10*time.Minute))),
	} {
		var beside errgroup.Group
		if st.rate > 0 {
			beside.Go(func() (err error) {
				time.Sleep(st.length / 3)
				late, err = lateLag(ctx, b.byline.Client, domain)
				return err
			})
		}
		f, err := b.send(ctx, b.byline, domain, st)
		if err = cmp.Or(err, beside.Wait()); err != nil {
			return err
		}
		half := len(f.lags) / 2
		rows = append(rows, []string{
			fmt.Sprintf("%s, for %s", [...]string{"One event a request", "10,000 events/s", "Batches of 1,000, at full speed"}[i], st.length), whole(f.rate()), times(f.rate() / bulk.rate()),
			millis(f.lags[:max(1, half)].median()), millis(f.lags[half:].median()), millis(f.lags.percentile(99)), megabytes(f.peakMemory),
		})
		log.Print(rows[i+1])
	}
	b.report.table("Live ingest over HTTP, until all is in the reports", rows)
	b.report.text("Lag is from acknowledged to visible. At 10,000 events/s, an event three days late showed after %s. The plain bulk rate is %s events/s.", seconds(late), whole(bulk.rate()))
	return nil
}
