package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"byline/internal/naive"
	"byline/internal/workload"
)

const (
	// All before the recent days is past the 5-minute retention.
	recentDays  = 36
	historyDays = 10 * recentDays
	// At this share of the newsroom's traffic, all the history is 12 million events.
	historyShare = 1.0 / 30
)

func historyWorkload(scale float64) workload.Workload {
	return workload.Workload{Name: "history", Days: historyDays, Sites: []workload.Site{workload.Newsroom("history.example", scale*historyShare)}}
}

// history compares an installation of its own before and after it is given ten times the history, and then deletes its indices.
func (b *bench) history(ctx context.Context) (err error) {
	bulk, err := b.plainBulk(ctx)
	if err != nil {
		return err
	}
	d, err := b.dataset(ctx, "history")
	if err = cmp.Or(err, b.byline.stop()); err != nil {
		return err
	}
	shared := b.byline
	s := &byline{Binary: shared.Binary, Data: filepath.Join(d.dir, "data"), flags: shared.flags}
	b.byline = s
	defer func() { b.byline, err = shared, errors.Join(err, s.stop(), os.RemoveAll(s.Data)) }()
	if err := cmp.Or(s.stop(), os.RemoveAll(s.Data), s.serve(ctx, false)); err != nil {
		return err
	}
	if err := s.addSites(ctx, d); err != nil {
		return err
	}
	questions, err := standard(d, 31)
	if err != nil {
		return err
	}
	for i := range questions {
		questions[i].last-- // live ingest adds to today
	}
	rows := [][]string{{"What"}, {"Events imported"}, {"Import"}, {"Peak memory in the import"}, {"Live ingest"}, {"Peak memory in live ingest"}}
	for _, q := range questions {
		rows = append(rows, []string{q.String()})
	}
	events := d.Events
	for i, f := range slices.Backward(d.Files) {
		l, err := s.importFiles(ctx, d, []file{f})
		if err != nil {
			return err
		}
		cells, sent, err := b.historyColumn(ctx, d, questions)
		if err != nil {
			return err
		}
		events += sent
		rate := fmt.Sprintf("%s events/s, %s the plain bulk rate", whole(l.rate()), times(l.rate()/bulk.rate()))
		for row, cell := range append([]string{fmt.Sprint([...]int{historyDays, recentDays}[i], " days"), whole(l.Events), rate, megabytes(l.ServerMemory)}, cells...) {
			rows[row] = append(rows[row], cell)
		}
	}
	b.report.table("Ten times the history", rows)
	return b.recovery(ctx, d, events)
}

// historyColumn measures with a new server, whose memory owes nothing to the import.
func (b *bench) historyColumn(ctx context.Context, d *dataset, questions []question) (cells []string, sent int, err error) {
	b.byline.leaveEngine()
	if err := b.byline.serve(ctx, false); err != nil {
		return nil, 0, err
	}
	if err := b.byline.warm(ctx, questions); err != nil {
		return nil, 0, err
	}
	for _, q := range questions {
		m, err := b.measure(ctx, b.byline, q)
		if err != nil {
			return nil, 0, err
		}
		cells = append(cells, m.String())
	}
	f, err := b.send(ctx, b.byline, d.Domains[0], fullSpeed(b.duration(15*time.Second)))
	return append([]string{whole(f.rate()) + " events/s", megabytes(f.peakMemory)}, cells...), f.events, err
}

// recovery deletes the engine's data under the running server, and checks the first answer to each question.
func (b *bench) recovery(ctx context.Context, d *dataset, events int) error {
	s := b.byline
	log.Print("deleting the engine's data")
	if err := s.DeleteEngineData(ctx); err != nil {
		return err
	}
	began, peakMemory := time.Now(), watchMemory(s.server.PID())
	rows := [][]string{{"Answers again", "After"}}
	for _, days := range []int{7, 30, historyDays + 1} {
		q := d.timeline().days(days + 1)
		q.last--
		_, err := b.once(ctx, q, s.overHTTP(q))
		for unavailable(err) {
			time.Sleep(500 * time.Millisecond)
			_, err = b.once(ctx, q, s.overHTTP(q))
		}
		if err != nil {
			return err
		}
		rows = append(rows, []string{q.String(), seconds(time.Since(began))})
	}
	if err := s.Sync(ctx, &naive.Site{Domain: d.Domains[0]}); err != nil {
		return err
	}
	took := time.Since(began)
	rows = append(rows, []string{"everything", fmt.Sprintf("%s (%s events/s, peak memory %s)", seconds(took), whole(float64(events)/took.Seconds()), megabytes(peakMemory()))})
	b.report.table(fmt.Sprintf("Recovery of the indices from an archive of %s events, with the engine's restart", whole(events)), rows)
	return nil
}

func unavailable(err error) bool {
	refusal, refused := errors.AsType[*naive.Refusal](err)
	return refused && refusal.Status == http.StatusServiceUnavailable
}
