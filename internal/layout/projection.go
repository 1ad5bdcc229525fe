package layout

import (
	"slices"

	"byline/internal/model"
)

// Projection is a kind of rollup: one document for each combination of some things in a bucket.
type Projection struct {
	Kind   string
	Things []model.Thing
	// Essential projections exist for every bucket. The others exist for hours and days; where one
	// would be hardly smaller than the detail documents, these take its scope and stand in for it.
	Essential bool
}

// The projections that code refers to by name.
var (
	SiteProjection   = Projection{"site", nil, true}
	PageProjection   = Projection{"page", []model.Thing{model.Page}, true}
	DetailProjection = Projection{"detail", append([]model.Thing{model.Page}, VisitThings[:]...), true}
)

// VisitThings are the things that vary between the readers of one page.
var VisitThings = [...]model.Thing{model.Referrer, model.Channel, model.Campaign, model.Country, model.Device, model.VisitorType, model.Segment}

// Projections lists them all, smallest first. One that is not essential has either things of visits,
// or one thing of articles.
var Projections = []Projection{
	SiteProjection,
	single(model.VisitorType),
	single(model.Device),
	single(model.Segment),
	single(model.Channel),
	single(model.Section),
	single(model.Campaign),
	single(model.Country),
	single(model.Author),
	single(model.Referrer),
	single(model.Tag),
	{Kind: "audience", Things: VisitThings[:]},
	PageProjection,
	DetailProjection,
}

func single(thing model.Thing) Projection {
	return Projection{Kind: string(thing), Things: []model.Thing{thing}}
}

// Has reports whether the projection's documents say which key of a thing they are for.
func (p Projection) Has(thing model.Thing) bool {
	return thing == model.SiteThing || slices.Contains(p.Things, thing) || thing.OfArticle() && slices.Contains(p.Things, model.Page)
}

// Repeats reports whether the projection counts an event once for each of several keys of a thing.
func (p Projection) Repeats(thing model.Thing) bool {
	return thing.MultiValued() && slices.Contains(p.Things, thing)
}
