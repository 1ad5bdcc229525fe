package upkeep

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"byline/ingest"
	"byline/internal/archive"
	"byline/internal/catalog"
	"byline/internal/model"
	"byline/rollup"
)

const (
	requestPoll = 250 * time.Millisecond
	// A node that has just started has better things to do.
	backgroundPoll = time.Hour
	maxListed      = 20
)

// Findings are what a check of one site found. Each list has its first entries only.
type Findings struct {
	Site string `json:"site"`
	Days int    `json:"days"`
	// Changing days were read, and not compared, since they were being rebuilt anyway.
	Changing  int      `json:"changing"`
	Repaired  []string `json:"repaired,omitempty"`
	Damaged   []string `json:"damaged,omitempty"`
	Discarded []string `json:"discarded,omitempty"`
}

// checkRecord carries requests from any node to a site's owner, and findings back.
type checkRecord struct {
	Asked    int      `json:"asked"`
	Answered int      `json:"answered"`
	Discard  bool     `json:"discard,omitempty"`
	Findings Findings `json:"findings"`
	Failure  string   `json:"failure,omitempty"`
	// Finished is the real time of the last whole check, asked for or not.
	Finished time.Time `json:"finished"`
}

const checks catalog.Table[checkRecord] = "check" // by site id

func changeCheck(ctx context.Context, c *catalog.Catalog, siteID string, change func(*checkRecord)) error {
	return c.Update(ctx, func(draft *catalog.View) error {
		record, _ := checks.Get(draft, siteID)
		change(&record)
		return checks.Put(draft, siteID, record)
	})
}

// Check has a site's owner compare its indices with its archive now, and waits for the findings.
func Check(ctx context.Context, c *catalog.Catalog, site model.Site, discardDamaged bool) (Findings, error) {
	var ticket int
	err := changeCheck(ctx, c, site.ID, func(record *checkRecord) {
		record.Asked, record.Discard = record.Asked+1, discardDamaged
		ticket = record.Asked
	})
	for ; err == nil; err = model.Sleep(ctx, requestPoll) {
		view, err := c.View(ctx)
		if err != nil {
			return Findings{}, err
		}
		record, _ := checks.Get(view, site.ID)
		switch latest, found := catalog.Sites.Get(view, site.ID); {
		case !found || latest.Removed:
			return Findings{}, catalog.NoSuchSite(site.Domain)
		case record.Answered >= ticket && record.Failure != "":
			return Findings{}, model.Errorf(model.Unavailable, "the check of %s failed: %s", site.Domain, record.Failure)
		case record.Answered >= ticket:
			return record.Findings, nil
		}
	}
	return Findings{}, err
}

// Checker checks the sites that a worker owns.
type Checker struct {
	catalog *catalog.Catalog
	worker  *ingest.Worker
	logger  *slog.Logger
	days    *prometheus.CounterVec
}

// The outcomes of a day's check.
const sound, changing, repaired, damaged = "sound", "changing", "repaired", "damaged"

// NewChecker returns a checker.
func NewChecker(worker *ingest.Worker, registry prometheus.Registerer) *Checker {
	days := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "byline_checked_days_total", Help: "Days whose documents were compared with the archive.",
	}, []string{"outcome"})
	for _, outcome := range []string{sound, changing, repaired, damaged} {
		days.WithLabelValues(outcome) // an alert sees no increase in a series that begins at 1
	}
	return &Checker{worker.Catalog, worker, worker.Logger, days}
}

// Answer carries out requested checks, at full speed, until ctx ends.
func (c *Checker) Answer(ctx context.Context) {
	c.eachSite(ctx, requestPoll, func(site model.Site, request checkRecord) error {
		if request.Asked == request.Answered {
			return nil
		}
		findings, err := c.check(ctx, site, request.Discard, 0)
		if !c.worker.Owns(site.ID) { // the new owner answers
			return nil
		}
		return changeCheck(ctx, c.catalog, site.ID, func(record *checkRecord) {
			record.Answered, record.Findings, record.Failure = request.Asked, findings, ""
			if err != nil {
				record.Failure = err.Error()
			} else {
				record.Finished = time.Now()
			}
		})
	})
}

// Patrol checks each site once in a period, slowly, until ctx ends.
func (c *Checker) Patrol(ctx context.Context, period time.Duration) {
	c.eachSite(ctx, min(period, backgroundPoll), func(site model.Site, last checkRecord) error {
		if time.Since(last.Finished) < period {
			return nil
		}
		if _, err := c.check(ctx, site, false, restFactor); err != nil {
			return err
		}
		return changeCheck(ctx, c.catalog, site.ID, func(record *checkRecord) { record.Finished = time.Now() })
	})
}

func (c *Checker) eachSite(ctx context.Context, interval time.Duration, visit func(model.Site, checkRecord) error) {
	for model.Sleep(ctx, interval) == nil {
		view, err := c.catalog.View(ctx)
		if err != nil {
			continue // the worker logs an outage of the store
		}
		for _, site := range catalog.Sites.List(view) {
			if record, _ := checks.Get(view, site.ID); !site.Removed && c.worker.Owns(site.ID) {
				if err := visit(site, record); err != nil && ctx.Err() == nil {
					c.logger.Warn("could not check the indices", "site", site.Domain, "error", err)
				}
			}
		}
	}
}

// check looks at the generation that serves. After each day it rests some times as long as it worked.
func (c *Checker) check(ctx context.Context, site model.Site, discard bool, rests int) (Findings, error) {
	findings := Findings{Site: site.Domain}
	documents, err := c.worker.Documents(ctx, site.ID)
	if err != nil {
		return findings, err
	}
	runs, err := documents.AuditDays(ctx, site.Serving)
	days := slices.Collect(runs.All())
	if rests > 0 { // so that a node which is restarted often still reaches every day
		rand.Shuffle(len(days), func(i, j int) { days[i], days[j] = days[j], days[i] })
	}
	for ; err == nil && len(days) > 0; days = days[1:] {
		began := time.Now()
		if err = c.checkDay(ctx, site, model.Day(days[0]), discard, &findings); err == nil {
			err = model.Sleep(ctx, time.Duration(rests)*time.Since(began))
		}
	}
	return findings, err
}

func (c *Checker) checkDay(ctx context.Context, site model.Site, day model.Day, discard bool, findings *Findings) error {
	documents, err := c.worker.Documents(ctx, site.ID)
	if err != nil {
		return err
	}
	note := func(list *[]string, texts ...string) {
		*list = append(*list, texts[:min(len(texts), maxListed-len(*list))]...)
	}
	outcome := sound
	difference, err := documents.Audit(ctx, site.Serving, day)
	switch {
	case errors.Is(err, rollup.ErrChanging):
		outcome, err = changing, nil
		findings.Changing++
	case archive.IsDamage(err) && discard:
		calendar := site.Calendar()
		var blocks []string
		blocks, err = documents.DiscardDamaged(ctx, calendar, day)
		c.logger.Warn("discarded damaged blocks, as asked", "site", site.Domain, "blocks", blocks)
		outcome = damaged
		note(&findings.Discarded, blocks...)
	case archive.IsDamage(err):
		c.logger.Error("the archive is damaged", "site", site.Domain, "error", err)
		note(&findings.Damaged, day.String()+": "+err.Error())
		outcome, err = damaged, nil
	case err == nil && difference != "":
		c.logger.Warn("the indices differ from the archive; repairing them", "site", site.Domain, "day", day, "difference", difference)
		note(&findings.Repaired, day.String()+": "+difference)
		outcome, err = repaired, documents.Repair(ctx, site.Serving, day)
	}
	if findings.Days++; err == nil {
		c.days.WithLabelValues(outcome).Inc()
	}
	return err
}

// Background work rests this many times as long as it worked, and so takes a twentieth of one core at most.
const restFactor = 19
