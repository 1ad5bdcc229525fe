package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/internal/launch"
	"byline/internal/model"
	"byline/internal/naive"
)

// The server reads four at a time. The others' sites are built meanwhile, and share refreshes.
const importsAtOnce = 32

// byline is the product: the real binary, with its own engine.
type byline struct {
	launch.Installation
	naive.Client
	flags  []string
	server *launch.Server
	engine searchEngine
	cached bool
}

func init() { http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = 100 }

// serve makes sure that a server is running, with its result caches on or off.
func (s *byline) serve(ctx context.Context, cached bool) (err error) {
	if s.server != nil && s.cached == cached {
		return nil
	}
	s.leaveEngine()
	if s.server, err = s.Serve(ctx, append([]string{fmt.Sprint("--cache=", cached)}, s.flags...)...); err != nil {
		return err
	}
	s.Client, s.cached = naive.Client{URL: s.server.URL, Token: s.server.Token}, cached
	s.engine.url, err = s.EngineURL()
	return err
}

// leaveEngine ends the server alone. The next one takes over the engine, whose compiled code stays warm.
func (s *byline) leaveEngine() {
	if s.server != nil {
		s.server.Kill()
		s.server = nil
	}
}

func (s *byline) stop() (err error) {
	if s.server != nil {
		err, s.server = s.server.Stop(), nil
	}
	return errors.Join(err, s.Engine().Stop())
}

// empty deletes all that Byline stores, but for the engine's folder, which also holds the plain peer.
func (s *byline) empty(ctx context.Context) error {
	s.leaveEngine()
	entries, _ := os.ReadDir(s.Data) // there may be none yet
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "engine") {
			if err := os.RemoveAll(filepath.Join(s.Data, entry.Name())); err != nil {
				return err
			}
		}
	}
	if err := s.serve(ctx, false); err != nil {
		return err
	}
	s.leaveEngine()
	indices, err := s.engine.indices(ctx)
	for name := range indices {
		if !strings.HasPrefix(name, plainPrefix) {
			err = cmp.Or(err, s.engine.call(ctx, http.MethodDelete, "/"+name, nil, nil))
		}
	}
	return err
}

// run carries out a command, and returns its output, its time and its peak memory.
func (s *byline) run(ctx context.Context, args ...string) (output []byte, took time.Duration, peak int64, err error) {
	var stdout, stderr bytes.Buffer
	cmd := s.Command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, 0, 0, err
	}
	peakMemory := watchMemory(cmd.Process.Pid)
	if err = cmd.Wait(); err != nil {
		err = fmt.Errorf("byline %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	took = time.Since(began)
	return stdout.Bytes(), took, peakMemory(), err
}

// watchMemory samples a process's resident memory until the returned function is called for the peak.
func watchMemory(pid int) func() int64 {
	result := make(chan int64)
	go func() {
		for peak := int64(0); ; {
			var size, resident int64
			text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)) // missing once it ends, and on macOS
			_, _ = fmt.Sscan(string(text), &size, &resident)
			select {
			case result <- max(peak, resident*int64(os.Getpagesize())):
				return
			case <-time.After(100 * time.Millisecond):
				peak = max(peak, resident*int64(os.Getpagesize()))
			}
		}
	}()
	return func() int64 { return <-result }
}

func (s *byline) addSites(ctx context.Context, d *dataset) error {
	for i, domain := range d.Domains {
		if _, err := s.AddSite(ctx, domain, d.Zones[i], d.Name); err != nil {
			return err
		}
	}
	return nil
}

// importFiles times `byline import` until reports are exact, and then lets the installation settle.
func (s *byline) importFiles(ctx context.Context, d *dataset, files []file) (l load, err error) {
	archiveBefore, dailyBefore, err := s.disk(ctx)
	if err != nil {
		return l, err
	}
	log.Printf("importing %s into Byline", d.Name)
	peaks := make([]int64, len(files))
	imports, importCtx := errgroup.WithContext(ctx)
	imports.SetLimit(importsAtOnce)
	began, serverPeak := time.Now(), watchMemory(s.server.PID())
	for i, f := range files {
		if l.Events += f.Events; f.Events > 0 {
			imports.Go(func() (err error) {
				_, _, peaks[i], err = s.run(importCtx, "import", "--site", f.Domain, filepath.Join(d.dir, f.Name))
				return err
			})
		}
	}
	err = imports.Wait()
	l.Took, l.ServerMemory, l.ClientMemory = time.Since(began), serverPeak(), slices.Max(peaks)
	if err = cmp.Or(err, s.settle(ctx)); err != nil {
		return l, err
	}
	archive, daily, err := s.disk(ctx)
	l.Bytes, l.ArchiveBytes = archive+daily-archiveBefore-dailyBefore, archive-archiveBefore
	return l, err
}

// settle runs the cron job that an installation has, and waits for the engine's merges.
func (s *byline) settle(ctx context.Context) error {
	_, took, _, err := s.run(ctx, "tier")
	log.Printf("byline tier took %s", seconds(took))
	return cmp.Or(err, s.engine.settle(ctx))
}

// disk returns the size of what is kept for ever: the store's tables, and the daily indices with the list of pages.
func (s *byline) disk(ctx context.Context) (archive, daily int64, err error) {
	err = filepath.WalkDir(filepath.Join(s.Data, "store"), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil { // a compaction may just have removed it
			archive += info.Size()
		}
		return nil
	})
	indices, engineErr := s.engine.indices(ctx)
	for name, size := range indices {
		if strings.Contains(name, "-1day-") || strings.HasSuffix(name, "-pages") {
			daily += size
		}
	}
	return archive, daily, cmp.Or(err, engineErr)
}

func (s *byline) name() string { return "Byline" }

func (s *byline) ways(q question) []way { return []way{s.overHTTP(q)} }

func (s *byline) overHTTP(q question) way {
	return func(ctx context.Context) (answer, time.Duration, error) {
		path, began := q.request().Path(), time.Now()
		body, err := s.Do(ctx, http.MethodGet, path, nil)
		return readAnswer(q, body, time.Since(began), err)
	}
}

func (s *byline) byCommand(q question) way {
	return func(ctx context.Context) (answer, time.Duration, error) {
		r := q.request()
		args := slices.DeleteFunc([]string{r.Report, r.Thing, r.Key, "--json"}, func(arg string) bool { return arg == "" })
		flags := map[string][]string{"from": {r.From}, "to": {r.To}, "sort": {r.Sort}, "interval": {r.Interval}, "pub_from": {r.PubFrom}, "customer": {r.Customer}}
		if r.Customer == "" {
			flags["site"] = []string{r.Sites[0].Domain}
		}
		for _, named := range []map[string][]string{flags, r.Filters} {
			for name, values := range named {
				for _, value := range values {
					if value != "" {
						args = append(args, "--"+strings.ReplaceAll(name, "_", "-")+"="+value)
					}
				}
			}
		}
		output, took, _, err := s.run(ctx, args...)
		return readAnswer(q, output, took, err)
	}
}

func readAnswer(q question, body []byte, took time.Duration, err error) (answer, time.Duration, error) {
	var got naive.Answer
	if err == nil {
		err = json.Unmarshal(body, &got)
	}
	a := answer{got.Totals, got.Breakdowns}
	if q.report != "details" {
		a.groups, got.Timeline = map[string][]naive.Row{q.groups()[0]: got.Rows}, got.Rows
	}
	if q.interval != "" && err == nil {
		for i, point := range got.Timeline {
			if got.Timeline[i].Key = strconv.Itoa(int(model.Date(point.Time))); q.interval != "day" {
				got.Timeline[i].Key = strconv.FormatInt(point.Time.Unix()/slotSeconds, 10)
			}
		}
		a.groups[q.interval] = got.Timeline
	}
	return a, took, err
}
