package app

import (
	"context"
	"time"

	"byline/internal/engine"
)

// LifecycleConfig is the flags of this part.
type LifecycleConfig struct {
	TierEvery time.Duration `default:"10m" help:"How often to run the tier manager."`
}

func (a *App) wireLifecycle(context.Context) error { return nil }

func (a *App) template(plain engine.Template) engine.Template { return plain }
