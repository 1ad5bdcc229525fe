// Package logtest holds every log adapter to the contract of package eventlog.
package logtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/internal/eventlog"
	"byline/internal/eventlog/dispatch"
	"byline/internal/model"
)

const live, backfill = eventlog.Live, eventlog.Backfill

// Open opens a log. Each call closes the log that the last one returned, and opens the same records again.
type Open func() eventlog.Log

// Run tests logs, each empty at first, that create provides.
func Run(t *testing.T, create func(t *testing.T) Open) {
	for name, test := range map[string]func(*testing.T, Open){
		"EachQueueKeepsItsOrder":        eachQueueKeepsItsOrder,
		"WhatIsNotDoneSurvivesARestart": whatIsNotDoneSurvivesARestart,
		"AFailingSiteStallsNoOther":     aFailingSiteStallsNoOther,
		"BackfillDoesNotDelayLive":      backfillDoesNotDelayLive,
		"BacklogSaysHowLongRecordsWait": backlogSaysHowLongRecordsWait,
		"BadRecordsAreRefused":          badRecordsAreRefused,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

// Numbered returns count different records of at least size bytes.
func Numbered(name string, count, size int) []string {
	records := make([]string, count)
	for i := range records {
		records[i] = fmt.Sprint(name, i)
		records[i] += strings.Repeat(".", max(size-len(records[i]), 0))
	}
	return records
}

// Sites returns enough sites that some share any queue that an adapter makes them share.
func Sites() []string { return Numbered("site", 48, 0) }

func eachQueueKeepsItsOrder(t *testing.T, open Open) {
	log := open()
	consumer := Consume(t, log, nil)
	var appends errgroup.Group
	for _, site := range Sites() {
		for _, lane := range eventlog.Lanes {
			appends.Go(func() (err error) {
				var reused []byte // the log may not keep its caller's bytes
				for _, record := range Numbered(site+lane.String(), 20, 0) {
					reused = append(reused[:0], record...)
					err = errors.Join(err, log.Append(t.Context(), lane, site, reused))
				}
				return err
			})
		}
	}
	if err := appends.Wait(); err != nil {
		t.Fatal(err)
	}
	for _, site := range Sites() {
		for _, lane := range eventlog.Lanes {
			consumer.Want(log, lane, site, Numbered(site+lane.String(), 20, 0)...)
		}
	}
	consumer.Want(log, live, "silent")
	Eventually(t, "the one consumer owns every site", func() bool { return consumer.Owns("silent") })
	consumer.Stop()
}

func whatIsNotDoneSurvivesARestart(t *testing.T, open Open) {
	log := open()
	Append(t, log, live, "good", "done")
	var reached atomic.Bool
	consumer := Consume(t, log, func(ctx context.Context, queue dispatch.Queue) error {
		if queue.Site == "good" {
			return nil
		}
		reached.Store(true)
		<-ctx.Done()
		return ctx.Err()
	})
	Append(t, log, live, "cut", "first", "second")
	consumer.Want(log, live, "good", "done")
	Eventually(t, "the other site is being handled", reached.Load)
	consumer.Stop()
	Append(t, log, backfill, "good", "later")

	log = open()
	Append(t, log, live, "cut", "third")
	consumer = Consume(t, log, nil)
	consumer.Want(log, live, "cut", "first", "second", "third")
	consumer.Want(log, backfill, "good", "later")
	consumer.Want(log, live, "good")
}

func aFailingSiteStallsNoOther(t *testing.T, open Open) {
	log := open()
	var mended atomic.Bool
	hook := func(_ context.Context, queue dispatch.Queue) error {
		if queue.Site == "failing" && !mended.Load() {
			return errors.New("the site is in trouble")
		}
		return nil
	}
	consumer := Consume(t, log, hook)
	large := Numbered("large", 24, eventlog.MaxRecordBytes) // several batches, and more than a queue may hold in memory
	Append(t, log, live, "failing", large[:12]...)
	began := time.Now()
	for _, site := range Sites() {
		Append(t, log, live, site, site)
	}
	Append(t, log, live, "failing", large[12:]...)
	for _, site := range Sites() {
		consumer.Want(log, live, site, site)
		if backlog := Backlog(t, log, live, site); backlog.Records > 0 || backlog.Age > time.Since(began) {
			t.Errorf("%s is done, but its backlog is %+v", site, backlog)
		}
	}
	if waited := time.Since(began); Backlog(t, log, live, "failing").Age < waited-time.Millisecond {
		t.Errorf("the failing site has waited %s, but its backlog is %+v", waited, Backlog(t, log, live, "failing"))
	}

	consumer.Stop()
	consumer = Consume(t, log, hook)
	mended.Store(true)
	consumer.Want(log, live, "failing", large...)
	for _, site := range Sites() {
		consumer.Want(log, live, site)
	}
}

func backfillDoesNotDelayLive(t *testing.T, open Open) {
	log := open()
	sites, history := Sites()[:4], Numbered("history", 6, eventlog.MaxRecordBytes)
	for _, site := range sites { // more than a worker handles at once
		Append(t, log, backfill, site, history...)
	}
	var stuck atomic.Bool
	release := make(chan struct{})
	consumer := Consume(t, log, func(ctx context.Context, queue dispatch.Queue) error {
		if queue.Lane == backfill {
			stuck.Store(true)
			select {
			case <-release:
			case <-ctx.Done():
			}
		}
		return nil
	})
	Eventually(t, "history is being handled", stuck.Load)
	for _, site := range sites {
		Append(t, log, live, site, "now")
		consumer.Want(log, live, site, "now")
	}
	close(release)
	for _, site := range sites {
		consumer.Want(log, backfill, site, history...)
	}
}

func backlogSaysHowLongRecordsWait(t *testing.T, open Open) {
	log := open()
	before := time.Now()
	Append(t, log, live, "site", "a", "b", "c")
	after := time.Now()

	short, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := log.Drain(short, live, "site"); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("with no consumer, Drain returned %v", err)
	}
	log = open()
	for _, site := range []string{"site", ""} {
		least := time.Since(after)
		if backlog := Backlog(t, log, live, site); backlog.Records != 3 || backlog.Age < least || backlog.Age > time.Since(before)+time.Millisecond {
			t.Errorf("3 records have waited %s, but the backlog of %q is %+v", least, site, backlog)
		}
	}
	if backlog := Backlog(t, log, backfill, ""); backlog.Records != 0 {
		t.Errorf("the other lane's backlog is %+v", backlog)
	}

	consumed := time.Now()
	Consume(t, log, nil).Want(log, live, "site", "a", "b", "c")
	if backlog := Backlog(t, log, live, "site"); backlog.Records != 0 || backlog.Age > time.Since(consumed) {
		t.Errorf("after Drain the backlog is %+v", backlog)
	}
}

func badRecordsAreRefused(t *testing.T, open Open) {
	log := open()
	var codes []model.Code
	for site, size := range map[string]int{"": 1, "a\x00b": 1, "site": eventlog.MaxRecordBytes + 1} {
		codes = append(codes, model.CodeOf(log.Append(t.Context(), live, site, make([]byte, size))))
	}
	if slices.Sort(codes); !slices.Equal(codes, []model.Code{model.Invalid, model.Invalid, model.TooLarge}) {
		t.Errorf("bad appends returned the codes %v", codes)
	}
	if backlog := Backlog(t, open(), live, ""); backlog.Records != 0 {
		t.Errorf("refused records were kept: %+v", backlog)
	}
}
