package web

import (
	"context"
	"fmt"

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

func size(bytes int64) string {
	scaled, unit := float64(bytes)/1000, "kB"
	for _, next := range []string{"MB", "GB", "TB"} {
		if scaled >= 1000 {
			scaled, unit = scaled/1000, next
		}
	}
	return fmt.Sprintf("%.1f %s", scaled, unit)
}
