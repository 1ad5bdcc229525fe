package ingest

import (
	"byline/internal/model"
	"byline/internal/rules"
)

// Rehearse starts a batch for a site that does not exist yet. It checks submissions, and must not be flushed.
func (c *Collector) Rehearse(site model.Site) *Batch {
	return &Batch{
		collector: c, site: site, customer: model.Customer{VisitorSalt: make([]byte, 16)}, rules: rules.Of(site.Current()),
		visits: map[uint64]*model.Visit{}, described: map[string]int{},
	}
}
