package exporter

import (
	"context"

	"byline/internal/ledger"
	"byline/internal/model"
)

// Listing says which UTC days a site has events on, and lets a copy tell which have changed.
type Listing struct {
	Site string `json:"site"`
	// Archive differs for a site that was restored, or removed and added again, whose revisions start anew.
	Archive string `json:"archive"`
	// KeptFrom is the first day within the customer's retention.
	KeptFrom string `json:"kept_from"`
	// Days has each date's revision, which changes with its events.
	Days map[string]int64 `json:"days"`
}

// List returns a site's listing.
func (e *Exporter) List(ctx context.Context, site model.Site) (Listing, error) {
	src, err := e.open(ctx, site, Selection{})
	if err != nil {
		return Listing{}, err
	}
	head, err := ledger.Read(ctx, e.Store, site.ID)
	if err != nil {
		return Listing{}, err
	}
	first := e.firstKeptDay(src.customer)
	listing := Listing{Site: site.Domain, Archive: site.ID + head.Restore, KeptFrom: first.String(), Days: map[string]int64{}}
	days, err := src.Days(ctx)
	for _, day := range days {
		if day.Day >= first {
			listing.Days[day.Day.String()] = day.Revision
		}
	}
	return listing, err
}
