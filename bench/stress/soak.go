package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/internal/model"
	"byline/internal/naive"
	"byline/internal/testenv/faults"
)

const day = 24 * time.Hour

// Each hour with events costs an index, so a day's traffic comes at these times of the site's clock.
var rushHours = []time.Duration{5 * time.Minute, 13*time.Hour + 50*time.Minute}

type soakCmd struct {
	Search   string        `required:"" env:"BYLINE_SEARCH" help:"A search engine. The soak uses indices of its own."`
	Duration time.Duration `default:"30m" help:"The least real time that the days take."`
	Days     int           `default:"60"`
	Articles int           `default:"50000" help:"In the section that is renamed."`
	Events   int           `default:"500" help:"In each of a day's two rush hours."`
	Seed     uint64        `default:"1"`
}

type soak struct {
	*soakCmd
	*server
	outages outages
	site    traffic
	first   time.Time
	samples map[string][]float64
}

func (c *soakCmd) Run(ctx context.Context) (err error) {
	search, _, _ := strings.Cut(c.Search, ",")
	s := &soak{soakCmd: c, samples: map[string][]float64{}}
	proxy, err := faults.Proxy(search, s.outages.intercept)
	if err != nil {
		return err
	}
	proxy.Start()
	defer proxy.Close()
	// Sixty days from here cross two month ends and a change of the site's clocks.
	s.first = time.Date(2026, time.February, 10, 0, 0, 0, 0, time.UTC)
	if s.server, err = startServer(search, proxy.URL, time.Until(s.first.Add(-day))); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	site, err := s.AddSite(ctx, "soak.example", "Europe/Berlin", "")
	if err != nil {
		return err
	}
	s.site = newTraffic(site, c.Seed, 400, 2500)
	fmt.Println("day\treal time\tgoroutines\theap MB\tresident MB\tlog MB\tindices\twhat happened")
	began := time.Now()
	for number := range c.Days {
		happened, err := s.live(ctx, number)
		if err == nil {
			err = s.sample(ctx, number, time.Since(began), happened)
		}
		if err != nil {
			return fmt.Errorf("day %d, after %v: %w", number, happened, err)
		}
		if err := model.Sleep(ctx, time.Until(began.Add(c.Duration*time.Duration(number+1)/time.Duration(c.Days)))); err != nil {
			return err
		}
	}
	fmt.Printf("No report drifted in %d days, which took %s.\n", c.Days, time.Since(began).Round(time.Second))
	return s.judgeGrowth()
}

func (s *soak) midnight(number int) time.Time {
	return time.Date(s.first.Year(), s.first.Month(), s.first.Day()+number, 0, 0, 0, 0, s.site.Zone)
}

// live goes through one day. Crashes stop after the first third, since each would hide a leak.
func (s *soak) live(ctx context.Context, number int) (happened []string, err error) {
	for rush, at := range rushHours {
		if err := s.setClock(s.midnight(number).Add(at)); err != nil {
			return happened, err
		}
		s.outages.refusing.Store(rush == 0 && number%7 == 2)
		s.outages.losingReplies.Store(rush == 0 && number%7 == 5)
		events := s.site.events(s.Events, s.now(), 10*time.Minute)
		events = append(events, events[:10]...) // retries
		if rush == 0 {
			events = append(events, s.lateEvents(number)...)
		}
		if err := s.Send(ctx, s.site.Site, events...); err != nil {
			return happened, err
		}
		time.Sleep(time.Second) // lets the worker meet the fault
	}
	for _, incident := range []struct {
		name string
		due  bool
		do   func(context.Context) error
	}{
		{"engine refused", number%7 == 2, nil},
		{"engine's replies lost", number%7 == 5, nil},
		{"section published", number == s.Days/15, s.publishSection},
		{"kill -9", number%4 == 0 && number < s.Days/3, func(context.Context) error { return s.crashAndRestart() }},
		{"section renamed", number == s.Days/2, s.renameSection},
		{"index deleted", number%13 == 12, s.loseIndex},
		{"visitor erased", number%17 == 16, s.eraseVisitor},
	} {
		if incident.due {
			if happened = append(happened, incident.name); incident.do != nil {
				err = cmp.Or(err, incident.do(ctx))
			}
		}
	}
	from := number - 2
	if number%5 == 4 || number == s.Days/2 || number == s.Days-1 {
		from, happened = -1, append(happened, "all days compared")
	}
	return happened, cmp.Or(err, s.compare(ctx, from, number), s.tier(ctx))
}

// lateEvents belong to the rush hours of any earlier day.
func (s *soak) lateEvents(number int) (events []naive.Event) {
	for range min(number, 2) {
		events = append(events, s.site.events(3, s.midnight(s.site.dice.IntN(number)).Add(rushHours[1]), 10*time.Minute)...)
	}
	return events
}

// publishSection has each article of a large section read once, on one of the days so far.
func (s *soak) publishSection(ctx context.Context) error {
	events := make([]naive.Event, s.Articles)
	for i := range events {
		events[i] = s.site.view(s.site.articles+i, "Before", s.midnight(i%max(1, s.Days/15)).Add(rushHours[1]-time.Duration(i%600)*time.Second))
	}
	return s.Send(ctx, s.site.Site, events...)
}

func (s *soak) renameSection(ctx context.Context) error {
	edits, ctx := errgroup.WithContext(ctx)
	edits.SetLimit(16)
	for i := range s.Articles {
		url, metas := s.site.url(s.site.articles+i), metasOf(s.site.articles+i, "After")
		s.site.Edit(url, metas)
		edits.Go(func() error {
			return patiently(ctx, func() error { return s.Edit(ctx, &naive.Site{Domain: s.site.Domain}, url, metas) })
		})
	}
	return edits.Wait()
}

// loseIndex deletes the latest index of a grain.
func (s *soak) loseIndex(ctx context.Context) error {
	names, err := s.indices(ctx)
	grain := []string{"-raw-", "-5min-", "-1day-"}[s.now().YearDay()%3]
	if names = slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, grain) }); err != nil || len(names) == 0 {
		return cmp.Or(err, errors.New("there is no index to delete"))
	}
	return s.search.Do(ctx, http.MethodDelete, "/"+names[len(names)-1], nil, nil)
}

func (s *soak) eraseVisitor(ctx context.Context) error {
	visitor := fmt.Sprint("reader-", s.site.dice.IntN(s.site.readers))
	s.site.Forget(func(e naive.Event) bool { return e.Visitor == visitor })
	return patiently(ctx, func() error {
		_, err := s.Do(ctx, http.MethodPost, "/sites/"+s.site.Domain+"/erasures", fmt.Appendf(nil, `{"visitors": [%q]}`, visitor))
		return err
	})
}

func (s *soak) compare(ctx context.Context, from, to int) error {
	return patiently(ctx, func() error {
		if err := s.Sync(ctx, s.site.Site); err != nil {
			return err
		}
		return s.CheckAll(ctx, s.site.Site, s.midnight(from).Format(time.DateOnly), s.midnight(to).Format(time.DateOnly))
	})
}

func (s *soak) tier(ctx context.Context) error {
	return patiently(ctx, func() error {
		_, err := s.Do(ctx, http.MethodPost, "/tier", nil)
		return err
	})
}

func (s *soak) sample(ctx context.Context, number int, elapsed time.Duration, happened []string) error {
	gauges, gaugesErr := s.gauges(ctx)
	logBytes, logErr := s.folderBytes("log")
	indices, indicesErr := s.indices(ctx)
	if err := errors.Join(gaugesErr, logErr, indicesErr); err != nil {
		return err
	}
	fmt.Printf("%d\t%s", number, elapsed.Round(time.Second))
	for i, value := range []float64{
		gauges["go_goroutines"], gauges["go_memstats_heap_inuse_bytes"] / 1e6, gauges["process_resident_memory_bytes"] / 1e6, logBytes / 1e6,
	} {
		s.samples[tracked[i].name] = append(s.samples[tracked[i].name], value)
		fmt.Printf("\t%.0f", value)
	}
	fmt.Printf("\t%d\t%s\n", len(indices), strings.Join(happened, ", "))
	return nil
}

// Slack is how much a figure swings by design: connection pools, the collector's cycle, Pebble's
// caches and memory tables, and the 32 MiB that the log lets gather before it compacts.
var tracked = []struct {
	name  string
	slack float64
}{{"goroutines", 10}, {"heap MB", 20}, {"resident MB", 100}, {"log MB", 34}}

// judgeGrowth compares the days after the last crash with the last ones.
func (s *soak) judgeGrowth() (err error) {
	for _, figure := range tracked {
		values, sixth := s.samples[figure.name], max(1, s.Days/6)
		before, after := percentile(values[s.Days/3:][:sixth], 50), percentile(values[s.Days-sixth:], 50)
		fmt.Printf("%s: median %.0f over the %d days from day %d, and %.0f over the last %d\n", figure.name, before, sixth, s.Days/3, after, sixth)
		if after > before+figure.slack {
			err = errors.Join(err, fmt.Errorf("%s grew", figure.name))
		}
	}
	return err
}

func percentile[T cmp.Ordered](values []T, percent int) T {
	return slices.Sorted(slices.Values(values))[(len(values)-1)*percent/100]
}
