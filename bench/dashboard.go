package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/internal/naive"
)

const readers = 50

// dashboard has many readers load the first screen over and over, while events keep arriving.
func (b *bench) dashboard(ctx context.Context) error {
	d, _, err := b.imported(ctx, "newsroom")
	if err != nil {
		return err
	}
	screen := []question{d.timeline().minutes(30), d.top("page", "page_views").minutes(30), d.timeline().days(7)}
	for _, thing := range []string{"page", "author", "section", "referrer", "channel", "device"} {
		screen = append(screen, d.top(thing, "page_views").days(7))
	}
	if err := b.byline.serve(ctx, true); err != nil {
		return err
	}
	length := b.duration(20 * time.Second)
	deadline := time.Now().Add(length)
	work, workCtx := errgroup.WithContext(ctx)
	// These heartbeats make every cached answer stale, and change no figure, so the workload can be used again.
	work.Go(func() (err error) {
		for ; err == nil && time.Now().Before(deadline); time.Sleep(80 * time.Millisecond) {
			err = b.byline.Post(workCtx, d.Domains[0], []naive.Event{{URL: "https://" + d.Domains[0] + "/", Action: "heartbeat", Device: "mobile", Returning: new(true)}})
		}
		return err
	})
	took := make([]timings, readers)
	bodies := make([][][]byte, readers) // each reader's last screen
	for reader := range readers {
		bodies[reader] = make([][]byte, len(screen))
		work.Go(func() (err error) {
			for turn := 0; err == nil && (turn < len(screen) || time.Now().Before(deadline)); turn++ {
				panel, began := (reader+turn)%len(screen), time.Now()
				bodies[reader][panel], err = b.byline.Do(workCtx, http.MethodGet, screen[panel].request().Path(), nil)
				took[reader] = append(took[reader], time.Since(began))
			}
			return err
		})
	}
	if err := work.Wait(); err != nil {
		return err
	}
	length += time.Since(deadline)
	for reader := range readers {
		for panel, q := range screen {
			if _, err := b.once(ctx, q, func(context.Context) (answer, time.Duration, error) {
				return readAnswer(q, bodies[reader][panel], 0, nil)
			}); err != nil {
				return err
			}
		}
	}
	all := slices.Concat(took...)
	b.report.table(fmt.Sprintf("The first screen: %d panels, %d readers at once, caches on, 12 live events/s", len(screen), readers), [][]string{
		{"Requests/s", "Median", "p99"},
		{whole(float64(len(all)) / length.Seconds()), millis(all.median()), millis(all.percentile(99))},
	})
	return nil
}
