package ingest

import (
	"byline/internal/model"
	"byline/internal/rules"
)

// PageAction marks a line of an export that describes a page, and is no event.
const PageAction = "metas"

// IsPageLine tells such a line from an exported event whose own action has that name.
func IsPageLine(s *model.Submission) bool { return s.Action == PageAction && s.EventKey == "" }

// Description checks what a line with PageAction says about its page.
func Description(site model.Site, s *model.Submission) (model.Description, error) {
	if s.Metas == nil {
		return model.Description{}, invalid("a line with the action %q needs metas", PageAction)
	}
	trust, err := trustOf(s, model.TrustEvent)
	if err != nil {
		return model.Description{}, err
	}
	return describe(rules.Of(site.Current()), s.URL, *s.Metas, trust, s.Time.UnixMilli())
}

// trustOf lets exported metadata keep a lower trust, so that the crawler goes on correcting it.
func trustOf(s *model.Submission, own model.Trust) (model.Trust, error) {
	if s.MetasFrom == "" {
		return own, nil
	}
	for trust, name := range model.LesserTrusts {
		if name == s.MetasFrom {
			return min(trust, own), nil
		}
	}
	return 0, invalid("metas_from must be tracker or crawler, as an export writes it")
}
