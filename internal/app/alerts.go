package app

import (
	"context"
	"time"

	"byline/internal/alerts"
)

// AlertConfig is the flags of alerts.
type AlertConfig struct {
	AlertEvery time.Duration `group:"Crawler and alerts" default:"30s" help:"How often alerts are evaluated. 0 is never."`
}

// Alerts returns the node's alerts.
func (a *App) Alerts() *alerts.Service { return a.deps.Alerts }

func (a *App) wireAlerts(context.Context) error {
	a.deps.Alerts = &alerts.Service{
		Catalog: a.Catalog, Store: a.Store, Indices: a.Indices, Reports: a.Reports, Client: a.Outbound.Client(), Clock: a.Clock, Logger: a.Logger,
	}
	if a.Has(WorkerRole) && a.AlertEvery > 0 {
		a.Go(func(ctx context.Context) { a.Alerts().Run(ctx, a.AlertEvery, a.Worker.Owns) })
	}
	return nil
}
