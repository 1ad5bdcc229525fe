package web

import (
	"context"

	"byline/internal/query"
	"byline/internal/status"
)

func statusPage(v *visit) error {
	v.Refresh = 2 * liveRefresh
	return v.renderSettings("status", "Status", load(v, func(ctx context.Context) (status.Status, query.Summary, error) {
		present, err := v.Status(ctx)
		return present, query.Summary{}, err
	}))
}
