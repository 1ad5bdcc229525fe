package exporter

import (
	"byline/ingest/format"
	"byline/internal/model"
)

// AppendLine appends an event as an export writes it, less its page's metadata, for a stream that mixes sites.
func AppendLine(dst []byte, site model.Site, event *model.Event) []byte {
	s := submission(event)
	s.Site = site.Domain
	return format.AppendEvent(dst, &s)
}
