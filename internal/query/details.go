package query

import (
	"cmp"
	"context"
	"slices"

	"byline/internal/layout"
	"byline/internal/model"
)

const breakdownRows = 10

// Details reports on one key of a thing: its timeline, and its leading pages and kinds of reader.
func (s *Service) Details(ctx context.Context, q Question, thing model.Thing, key string) (*Details, error) {
	q, err := q.About(thing, key)
	if err != nil {
		return nil, err
	}
	return answer(ctx, s, q, "details "+string(thing), func(a *asking, summary Summary) (*Details, error) {
		axis, err := a.axis(summary)
		if err != nil {
			return nil, err
		}
		things := append([]model.Thing{model.Page}, layout.VisitThings[:]...)
		if len(a.frames) > 1 {
			things = append(things, model.SiteThing)
		}
		things = slices.DeleteFunc(things, func(other model.Thing) bool { return other == thing })
		if err := a.admit(a.cost(a.whole, things...) + axis.cost()); err != nil {
			return nil, err
		}

		details := &Details{Summary: summary, Key: a.frames[0].Domain, Interval: axis.interval, Breakdowns: map[model.Thing][]Row{}}
		tasks := []task{a.totals(&details.Totals), axis.points(&details.Timeline)}
		var rankers []*ranker
		for _, other := range things {
			r := a.ranker(other, 0, cmp.Or(a.Limit, breakdownRows))
			rankers, tasks = append(rankers, r), append(tasks, r.rank)
		}
		if err := a.together(tasks...); err != nil {
			return nil, err
		}
		for _, r := range rankers {
			details.Breakdowns[r.thing], err = r.rows, cmp.Or(err, a.describe(r.thing, r.rows))
		}
		if details.Steps = a.explain(); thing == model.SiteThing {
			return details, err
		}
		own := []Row{{Key: a.filters.keys[thing][0]}}
		err = cmp.Or(err, a.describe(thing, own))
		details.Key, details.Metas = own[0].Key, own[0].Metas
		return details, err
	})
}
