package topic

import (
	"byline/ingest/exporter"
	"byline/internal/model"
)

// Cleaned returns a message for each archived event: its line of an export, with its site.
func Cleaned(site model.Site, events []model.Event) [][]byte {
	messages := make([][]byte, len(events))
	var text []byte
	for i, event := range events {
		event.Key += event.Line // identical lines of one file share a key, but are different events
		start := len(text)
		text = exporter.AppendLine(text, site, &event)
		messages[i] = text[start : len(text)-1]
	}
	return messages
}
