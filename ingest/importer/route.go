package importer

import (
	"cmp"
	"math"
	"strings"
	"time"

	"byline/ingest"
	"byline/ingest/format"
	"byline/internal/catalog"
	"byline/internal/model"
	"byline/internal/rules"
)

// Reasons to skip a record, beside those of its format and the collector.
const (
	SkipAfterUntil = "after --until"
	skipOtherSite  = "other site "
)

// target is a site that records go to.
type target struct {
	site     model.Site // has no ID until it is added
	calendar model.Calendar
	until    int64
	history  *history
}

// router finds each record's site.
type router struct {
	home   *target // takes the records that name no site; may be nil
	zone   *time.Location
	byHost map[string]*target // nil for a site that is out of reach
}

// newRouter takes all the sites there are, as one that is out of reach may lie within another's domain.
func newRouter(opts Options, all []model.Site) (*router, error) {
	home := opts.Site
	if wanted := opts.NewSite; wanted.Domain != "" {
		generation, err := catalog.NewGeneration(model.Generation{Domains: []string{wanted.Domain}, Timezone: cmp.Or(wanted.Timezone, "UTC")})
		if err != nil {
			return nil, err
		}
		home = model.Site{Domain: generation.Domains[0], Generations: []model.Generation{generation}, Serving: generation.ID}
	}
	r := &router{zone: time.UTC, byHost: map[string]*target{}}
	for _, site := range all {
		for _, domain := range site.Current().Domains {
			r.byHost[domain] = nil
		}
	}
	for _, site := range opts.Sites {
		if _, err := r.add(site, opts.Until); err != nil {
			return nil, err
		}
	}
	if home.Domain != "" {
		var err error
		if r.home, err = r.add(home, opts.Until); err != nil {
			return nil, err
		}
		r.zone = r.home.calendar.Zone
	}
	return r, nil
}

func (r *router) add(site model.Site, until string) (to *target, err error) {
	to = &target{site: site, until: math.MaxInt64}
	to.calendar = site.Calendar()
	if until != "" {
		if _, to.until, err = to.calendar.Bounds("until", until); err != nil {
			return nil, err
		}
	}
	for _, domain := range site.Current().Domains {
		if r.byHost[domain] == nil || domain == site.Domain {
			r.byHost[domain] = to
		}
	}
	return to, nil
}

// route returns a record's site, or sets the reason why it has none.
func (r *router) route(record *format.Record) *target {
	s := &record.Submission
	to, host := r.home, s.Site
	if host == "" && to == nil {
		link, err := rules.Site{}.Link(s.URL)
		if host = link.Host; err != nil {
			record.Err = model.Errorf(model.Invalid, "%w, so it names no site: give --site", err)
			return nil
		}
	}
	if host != "" {
		if to = r.serving(host); to == nil {
			record.Skip = skipOtherSite + rules.Text(host, rules.MaxNameBytes)
			return nil
		}
	}
	if record.Local && to.calendar.Zone != r.zone {
		wall := s.Time.In(r.zone)
		s.Time = time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), to.calendar.Zone)
	}
	if s.Time.UnixMilli() >= to.until && !ingest.IsPageLine(s) {
		record.Skip = SkipAfterUntil
		return nil
	}
	return to
}

// serving returns the site with the longest domain that a host is within.
func (r *router) serving(host string) *target {
	for more := true; more; _, host, more = strings.Cut(host, ".") {
		if to, known := r.byHost[host]; known {
			return to
		}
	}
	return nil
}
