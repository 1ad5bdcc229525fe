package query

import (
	"maps"
	"slices"
	"time"

	"byline/internal/layout"
	"byline/internal/model"
)

// Budget limits what questions may take of the engine.
type Budget struct {
	// Slots is how many questions run at once. Customers who are asking share them equally.
	Slots int
	// MaxDocuments is the most that one question may be expected to read.
	MaxDocuments int64
	Timeout      time.Duration
}

// A question that is expected to read more, about 50 ms of work, makes way for other customers'.
const heavyDocuments = 500_000

// documentsPerEvent estimates a projection's size, from newsroom traffic. Visitors count as documents too.
func documentsPerEvent(grain layout.Grain, projection layout.Projection) float64 {
	switch {
	case grain == layout.Raw:
		return 1
	case projection.Kind == layout.SiteProjection.Kind || !projection.Essential:
		return 0.01
	case grain == layout.Slot:
		return 0.3
	case projection.Kind == layout.PageProjection.Kind:
		return 0.03
	}
	return 0.15
}

// cost estimates the documents read to rank each of some things, and to give the totals.
func (a *asking) cost(parts []part, things ...model.Thing) (documents float64) {
	for _, p := range parts {
		documents += p.events * documentsPerEvent(p.grain, a.filters.projection(p.grain))
		for _, thing := range things {
			documents += p.events * documentsPerEvent(p.grain, a.filters.projection(p.grain, thing))
		}
	}
	switch {
	case a.narrow():
		documents /= 100
	case slices.ContainsFunc(slices.Collect(maps.Keys(a.filters.keys)), model.Thing.OfArticle): // the largest keys have more, and most far less
		documents /= 5
	}
	return documents
}

// admit refuses a question that is too large, and otherwise waits for its turn.
func (a *asking) admit(documents float64) (err error) {
	if documents > float64(a.Budget.MaxDocuments) {
		return model.Errorf(model.Invalid, "this question would read about %.0f million documents, and --query-max-documents allows %.0f million: "+
			"shorten the range, use whole days and a longer interval, or combine fewer kinds of filter", documents/1e6, float64(a.Budget.MaxDocuments)/1e6)
	}
	turn := &turn{heavy: documents > heavyDocuments || a.All || a.offset+a.Limit > 1000}
	if err := a.gate.enter(a.ctx, a.frames[0].CustomerID, turn); err != nil {
		return err
	}
	a.gentle, a.leave = turn.gentle, func() { a.gate.leave(turn) }
	return nil
}
