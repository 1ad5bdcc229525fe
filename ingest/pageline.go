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
	return describe(rules.Of(site.Current()), s.URL, *s.Metas, model.TrustEvent, s.Time.UnixMilli())
}
