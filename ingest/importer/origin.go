package importer

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"byline/internal/archive"
	"byline/internal/eventlog"
	"byline/internal/model"
)

// exportKind stands in for the format of an export's lines, which carry their own keys.
const exportKind = "export"

const maxIDBytes = 100

var notInID = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// NewID returns an id for an import. It holds the time and a file's name, as the archive keeps nothing else about it.
func NewID(name string, now time.Time) string {
	id := now.UTC().Format("20060102-150405") + "-" + model.NewID()[:6] + "-" + notInID.ReplaceAllString(name, "-")
	return strings.TrimRight(id[:min(len(id), maxIDBytes)], "-.")
}

func checkID(id string) error {
	if len(id) > maxIDBytes || notInID.MatchString(id) || strings.Trim(id, ".") == "" {
		return model.Errorf(model.Invalid, "an import's id is up to %d letters, digits, dots, dashes and underscores", maxIDBytes)
	}
	return nil
}

// source is what the archive keeps with each event: see model.Origin.
func (r *run) source(kind string) string { return kind + "/" + r.ID + "/" + r.fileNumber }

// splitOrigin returns an empty id for a collector.
func splitOrigin(origin string) (kind, id string) {
	kind, id, _ = strings.Cut(origin, "/")
	return kind, id
}

// Import is what one import brought to one site.
type Import struct {
	ID      string    `json:"id"`
	Site    string    `json:"site"`
	Formats []string  `json:"formats"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
}

// List returns the imports that a site's archive has events of, by id.
func (im *Importer) List(ctx context.Context, site model.Site) ([]Import, error) {
	calendar := site.Calendar()
	held, err := im.Collector.Archive(ctx, im.Store, site)
	if err != nil {
		return nil, err
	}
	days, err := held.Days(ctx)
	spans, kinds := map[string]archive.Span{}, map[string][]string{}
	for _, day := range days {
		for origin, span := range day.Origins {
			kind, id := splitOrigin(origin)
			spans[id] = archive.Span{First: min(span.First, cmp.Or(spans[id].First, span.First)), Last: max(span.Last, spans[id].Last)}
			if !slices.Contains(kinds[id], kind) {
				kinds[id] = append(kinds[id], kind)
			}
		}
	}
	delete(spans, "") // the collectors
	var imports []Import
	for _, id := range slices.Sorted(maps.Keys(spans)) {
		slices.Sort(kinds[id])
		imports = append(imports, Import{id, site.Domain, kinds[id], calendar.Time(spans[id].First), calendar.Time(spans[id].Last)})
	}
	return imports, err
}

// Undo removes an import's events from a site, but for those that another brought too.
// It returns once that is durable; reports follow.
func (im *Importer) Undo(ctx context.Context, site model.Site, imported Import) error {
	delivery := model.Delivery{Hurry: true}
	for _, kind := range imported.Formats {
		delivery.Erasures = append(delivery.Erasures, model.Erasure{Origin: kind + "/" + imported.ID})
	}
	return im.Collector.Send(ctx, site, eventlog.Backfill, delivery)
}
