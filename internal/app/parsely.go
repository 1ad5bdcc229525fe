package app

import (
	"context"

	"byline/api/parsely"
	"byline/internal/access"
)

func (a *App) wireParsely(context.Context) error {
	if a.Has(APIRole) {
		parsely.Mount(a.Router, parsely.API{Guard: access.NewGuard(a.Catalog, a.AdminToken), Reports: a.Reports, Logger: a.Logger})
	}
	return nil
}
