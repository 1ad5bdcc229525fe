package app

import "context"

// AlertConfig is the flags of this part.
type AlertConfig struct{}

func (a *App) wireAlerts(context.Context) error { return nil }
