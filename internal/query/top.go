package query

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	"byline/internal/model"
	"byline/internal/pages"
	"byline/internal/rules"
)

// MaxRows is the most rows that one ranking has, over all its pages or in an export.
const MaxRows = 2_000_000

// Top ranks the keys of a thing.
func (s *Service) Top(ctx context.Context, q Question, thing model.Thing) (*Ranking, error) {
	return answer(ctx, s, q, "top "+string(thing), func(a *asking, summary Summary) (*Ranking, error) {
		if err := a.admit(a.cost(a.whole, thing)); err != nil {
			return nil, err
		}
		return a.top(summary, thing)
	})
}

func (a *asking) top(summary Summary, thing model.Thing) (*Ranking, error) {
	ranking := &Ranking{Summary: summary}
	r := a.ranker(thing, a.offset, a.limit())
	if err := a.together(a.totals(&ranking.Totals), r.rank); err != nil {
		return nil, err
	}
	ranking.Rows, ranking.Next, ranking.Steps = r.rows, a.next(r.more), a.explain()
	return ranking, a.describe(thing, ranking.Rows)
}

func (a *asking) limit() int {
	if a.All {
		return MaxRows
	}
	return min(cmp.Or(a.Limit, DefaultLimit), MaxLimit)
}

// next returns the cursor of the following page. It keeps the time, so that "24h" stays the same range.
func (a *asking) next(more bool) string {
	if !more {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %d", a.offset+a.limit(), a.now))
}

func readCursor(cursor string) (offset int, now int64, err error) {
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	if err == nil {
		_, err = fmt.Sscanf(string(text), "%d %d", &offset, &now)
	}
	if err != nil || offset < 0 || offset > MaxRows || now < 0 || now > 1<<45 {
		return 0, 0, model.Errorf(model.Invalid, "the cursor is not one that a report gave as next")
	}
	return offset, now, nil
}

// describe gives pages their metadata, as it is now.
func (a *asking) describe(thing model.Thing, rows []Row) error {
	if thing != model.Page {
		return nil
	}
	const pagesPerRead = 2000
	byHost, wanted := map[string][]*siteFrame{}, map[*siteFrame][]*Row{}
	for i := range rows {
		rows[i].Metas = &model.Metas{}
		host := rules.HostOf(rows[i].Key)
		if byHost[host] == nil {
			byHost[host] = serving(a.frames, host)
		}
		for _, f := range byHost[host] {
			wanted[f] = append(wanted[f], &rows[i])
		}
	}
	for _, f := range a.frames {
		for some := range slices.Chunk(wanted[f], pagesPerRead) {
			keys := make([]string, len(some))
			for i, row := range some {
				keys[i] = row.Key
			}
			found, err := pages.Lookup(a.ctx, a.Store, f.ID, keys)
			if err != nil {
				return err
			}
			for i, row := range some {
				if row.Metas.Empty() {
					*row.Metas = found[i].Metas
				}
			}
		}
	}
	return nil
}
