package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/ingest/format"
	"byline/internal/model"
	"byline/internal/naive"
	"byline/internal/workload"
)

const (
	readers = 50
	// The site's zone is one in which it is this hour, so that every run meets the day's peak.
	afternoon = 15
)

// firstScreen is what the dashboard's Now asks.
var firstScreen = []string{
	"readers", "today", "top/page?limit=15", "top/referrer?limit=6", "top/section?limit=6", "top/author?limit=6", "top/device?limit=6",
}

// present is a newsroom whose traffic goes on, and a record of what it has sent.
type present struct {
	workload.Site
	sent []model.Submission
}

func (p *present) lines(events iter.Seq[*workload.Event]) (lines []byte) {
	for e := range events {
		lines = format.AppendEvent(lines, &e.Submission)
		p.sent = append(p.sent, model.Submission{Time: e.Time, Action: e.Action, Visitor: e.Visitor, EngagedSecs: e.EngagedSecs})
	}
	return lines
}

func (p *present) count(from, to time.Time) (exact naive.Figures) {
	visitors := map[string]bool{}
	for _, e := range p.sent {
		if e.Time.Before(from) || !e.Time.Before(to) {
			continue
		}
		visitors[e.Visitor], exact.EngagedSecs = true, exact.EngagedSecs+e.EngagedSecs
		switch e.Action {
		case model.Pageview:
			exact.PageViews++
		case model.Conversion:
			exact.Conversions++
		}
	}
	exact.Visitors = int64(len(visitors))
	return exact
}

// openPresent imports the last day, and for a normal day a sample of the same weekday in four earlier weeks.
func (b *bench) openPresent(ctx context.Context, now time.Time) (p *present, err error) {
	p = &present{Site: workload.Newsroom(fmt.Sprintf("now%d.example", now.Unix()), b.Scale)}
	ahead := (afternoon-now.UTC().Hour()+36)%24 - 12
	if p.Zone, err = time.LoadLocation(fmt.Sprintf("Etc/GMT%+d", -ahead)); err != nil {
		return nil, err
	}
	history, sample := p.lines(p.Events(now.AddDate(0, 0, -1), now)), p.Site
	sample.EventsPerDay /= 50
	for weeks := 1; weeks <= 4; weeks++ {
		history = append(history, p.lines(sample.Events(now.AddDate(0, 0, -7*weeks-1), now.AddDate(0, 0, -7*weeks+1)))...)
	}
	path := filepath.Join(b.dir, "present.jsonl")
	defer os.Remove(path)
	_, err = b.byline.AddSite(ctx, p.Domain, p.Zone.String(), "newsroom")
	if err = cmp.Or(err, os.WriteFile(path, history, 0o600)); err == nil {
		_, _, _, err = b.byline.run(ctx, "import", "--site", p.Domain, path)
	}
	return p, err
}

// dashboard has many readers load the first screen over and over, while events keep arriving.
func (b *bench) dashboard(ctx context.Context) error {
	if err := b.byline.serve(ctx, true); err != nil {
		return err
	}
	opened := time.Now()
	p, err := b.openPresent(ctx, opened)
	if err != nil {
		return err
	}
	site, length := "/sites/"+p.Domain, b.duration(20*time.Second)
	began := time.Now().Add(length / 2) // after a warm-up
	lasting, stop := context.WithDeadline(ctx, began.Add(length))
	defer stop()
	var work errgroup.Group
	work.Go(func() error {
		return p.Live(lasting, opened, time.Now, 100*time.Millisecond, func(events iter.Seq[*workload.Event], _ time.Time) (err error) {
			if lines := p.lines(events); lines != nil {
				_, err = b.byline.Do(ctx, http.MethodPost, site+"/events", lines)
			}
			return err
		})
	})
	took, failures := make([]timings, readers), make([]error, readers)
	for reader := range readers {
		work.Go(func() error {
			for turn := reader; failures[reader] == nil && lasting.Err() == nil; turn++ {
				asked := time.Now()
				if _, failures[reader] = b.byline.Do(ctx, http.MethodGet, site+"/now/"+firstScreen[turn%len(firstScreen)], nil); asked.After(began) {
					took[reader] = append(took[reader], time.Since(asked))
				}
			}
			return nil
		})
	}
	if err := work.Wait(); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if err := cmp.Or(cmp.Or(failures...), b.checkScreen(ctx, p)); err != nil {
		return err
	}
	all := slices.Concat(took...)
	b.report.table(fmt.Sprintf("The first screen: %d panels, %d readers at once, caches on, a newsroom's afternoon traffic arriving", len(firstScreen), readers), [][]string{
		{"Requests/s", "Median", "p99"},
		{whole(float64(len(all)) / length.Seconds()), millis(all.median()), millis(all.percentile(99))},
	})
	return nil
}

// checkScreen compares each panel's totals with what was sent in the range that it names.
func (b *bench) checkScreen(ctx context.Context, p *present) error {
	if err := b.byline.Sync(ctx, &naive.Site{Domain: p.Domain}); err != nil {
		return err
	}
	for _, panel := range firstScreen {
		var got naive.Answer
		body, err := b.byline.Do(ctx, http.MethodGet, "/sites/"+p.Domain+"/now/"+panel, nil)
		if err = cmp.Or(err, json.Unmarshal(body, &got)); err != nil {
			return err
		}
		if want := p.count(got.From, got.To); !toleranceOf(b.byline).agree(got.Totals, want) {
			return fmt.Errorf("%s: got %+v, want %+v", panel, got.Totals, want)
		}
	}
	return nil
}
