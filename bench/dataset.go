package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"byline/ingest/format"
	"byline/internal/model"
	"byline/internal/rules"
	"byline/internal/workload"
)

const slotSeconds = 300

// visitThings are the things that an event has one key of, in the order of row.Keys.
var visitThings = [...]string{"referrer", "channel", "campaign", "country", "device", "visitor_type", "segment"}

// row is a classified event. It has no padding, so a file of them is also ClickHouse's RowBinary.
type row struct {
	Visitor                  uint64
	Second, Page             uint32
	Day, Site                uint16 // the day is local
	Keys                     [len(visitThings)]uint16
	Views, Secs, Conversions uint16
}

func bytesOf(rows []row) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(rows))), len(rows)*int(unsafe.Sizeof(row{})))
}

// dataset is a workload written out: as JSON Lines for Byline, and as rows for the peers and the exact counts.
type dataset struct {
	Name    string
	End     time.Time // "now", for its questions
	Events  int
	Domains []string
	Zones   []string
	Files   []file
	Pages   []page
	// Keys spells row.Keys. Number 0 is none.
	Keys [len(visitThings)][]string

	dir   string
	exact *counter // nil until it is needed
}

type file struct {
	Name, Domain string
	Events       int
}

type page struct {
	URL   string
	Metas model.Metas
}

func (d *dataset) rowsPath() string { return filepath.Join(d.dir, "rows") }

// today returns the last date that a site has events on.
func (d *dataset) today(site int) model.Day {
	calendar, _ := model.NewCalendar(d.Zones[site]) // the workload loaded it
	return calendar.DayOf(d.End.UnixMilli() - 1)
}

// minutesToday returns how much of the first site's last day the dataset holds.
func (d *dataset) minutesToday() int {
	calendar, _ := model.NewCalendar(d.Zones[0]) // the workload loaded it
	return int(d.End.UnixMilli()-calendar.Start(d.today(0))) / 60_000
}

// eachRows visits all rows, site by site and in order of time. The slice is reused.
func (d *dataset) eachRows(batch int, visit func([]row) error) error {
	source, err := os.Open(d.rowsPath())
	if err != nil {
		return err
	}
	defer source.Close()
	rows := make([]row, batch)
	for left := d.Events; left > 0 && err == nil; left -= batch {
		rows = rows[:min(batch, left)]
		if _, err = io.ReadFull(source, bytesOf(rows)); err == nil {
			err = visit(rows)
		}
	}
	return err
}

// dataset returns a workload from the work folder, generating it if need be.
func (b *bench) dataset(ctx context.Context, name string) (*dataset, error) {
	if d := b.datasets[name]; d != nil {
		return d, nil
	}
	d := &dataset{Name: name, dir: filepath.Join(b.dir, name)}
	index := filepath.Join(d.dir, "index")
	saved, err := os.Open(index)
	if err == nil {
		defer saved.Close()
		err = gob.NewDecoder(bufio.NewReader(saved)).Decode(d)
	} else if errors.Is(err, fs.ErrNotExist) {
		log.Printf("generating %s", name)
		if err = d.generate(ctx, b.Scale); err == nil {
			err = writeFile(index, func(w io.Writer) error { return gob.NewEncoder(w).Encode(d) })
		}
	}
	if err == nil {
		b.datasets[name] = d
	}
	return d, err
}

// writeFile leaves no file if it fails.
func writeFile(path string, write func(io.Writer) error) error {
	target, err := os.Create(path + ".part")
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(target, 1<<20)
	if err := cmp.Or(write(buffer), buffer.Flush(), target.Close()); err != nil {
		return err
	}
	return os.Rename(target.Name(), path)
}

func (d *dataset) generate(ctx context.Context, scale float64) error {
	w, splitDays, err := historyWorkload(scale), []int{historyDays, recentDays, 0}, error(nil)
	if d.Name != w.Name {
		w, err = workload.Named(d.Name, scale)
		splitDays = []int{w.Days, 0}
	}
	if err := cmp.Or(err, os.MkdirAll(d.dir, 0o755)); err != nil {
		return err
	}
	d.End = time.Now().UTC().Truncate(slotSeconds * time.Second)
	back := func(days int) time.Time { return d.End.AddDate(0, 0, -days) }
	c := newClassifier(d)
	return writeFile(d.rowsPath(), func(rows io.Writer) error {
		for _, site := range w.Sites {
			c.beginSite(site)
			for i, days := range splitDays[1:] {
				f := file{Name: fmt.Sprintf("%s-%d.jsonl", site.Domain, i), Domain: site.Domain}
				err := writeFile(filepath.Join(d.dir, f.Name), func(lines io.Writer) (err error) {
					var line []byte
					for event := range site.Events(back(splitDays[i]), back(days)) {
						f.Events++
						line = format.AppendEvent(line[:0], &event.Submission)
						_, lineErr := lines.Write(line)
						_, rowErr := rows.Write(bytesOf(c.classify(event)))
						if err = cmp.Or(lineErr, rowErr, ctx.Err()); err != nil {
							break
						}
					}
					return err
				})
				if err != nil {
					return err
				}
				d.Files, d.Events = append(d.Files, f), d.Events+f.Events
			}
		}
		return nil
	})
}

// classifier makes rows. It uses Byline's rules, so that all systems are asked about the same keys.
type classifier struct {
	*dataset
	rules   rules.Site
	zone    *time.Location
	pages   map[string]uint32
	devices map[string]string
	numbers [len(visitThings)]map[string]uint16
	visit   [3]string // what the last row was made from
	last    [1]row
}

func newClassifier(d *dataset) *classifier {
	c := &classifier{dataset: d, pages: map[string]uint32{}, devices: map[string]string{}}
	for i := range visitThings {
		c.Keys[i], c.numbers[i] = []string{""}, map[string]uint16{"": 0}
	}
	return c
}

func (c *classifier) beginSite(site workload.Site) {
	c.last[0].Site = uint16(len(c.Domains))
	c.Domains, c.Zones = append(c.Domains, site.Domain), append(c.Zones, site.Zone.String())
	c.rules, c.zone = rules.Site{Domains: []string{site.Domain}}, site.Zone
}

func (c *classifier) classify(e *workload.Event) []row {
	r := &c.last[0]
	if visit := [...]string{e.Visitor, e.URL, e.Referrer}; visit != c.visit {
		c.visit = visit
		c.classifyVisit(e, r)
	}
	if e.Metas != nil {
		c.Pages[r.Page].Metas = *e.Metas
	}
	r.Second, r.Day = uint32(e.Time.Unix()), uint16(model.Date(e.Time.In(c.zone)))
	r.Views, r.Secs, r.Conversions = 0, uint16(e.EngagedSecs), 0
	switch e.Action {
	case model.Pageview:
		r.Views = 1
	case model.Conversion:
		r.Conversions = 1
	}
	return c.last[:]
}

func (c *classifier) classifyVisit(e *workload.Event, r *row) {
	r.Visitor, _ = strconv.ParseUint(e.Visitor, 36, 64) // as the workload spells it
	link, _ := c.rules.Link(e.URL)                      // the import would reject a bad one
	var known bool
	if r.Page, known = c.pages[link.Page]; !known {
		r.Page = uint32(len(c.Pages))
		c.pages[link.Page], c.Pages = r.Page, append(c.Pages, page{URL: link.Page})
	}
	if c.devices[e.UserAgent] == "" {
		c.devices[e.UserAgent] = rules.Device(e.UserAgent)
	}
	referrer, channel := c.rules.Origin(e.Referrer, link)
	for i, key := range [...]string{referrer, channel, link.Campaign, e.Country, c.devices[e.UserAgent], e.Familiarity.String(), e.Segment} {
		if r.Keys[i], known = c.numbers[i][key]; !known {
			r.Keys[i] = uint16(len(c.Keys[i]))
			c.numbers[i][key], c.Keys[i] = r.Keys[i], append(c.Keys[i], key)
		}
	}
}

func visitThing(name string) int { return slices.Index(visitThings[:], name) }
