package app

import "context"

// UpkeepConfig is the flags of this part.
type UpkeepConfig struct{}

func (a *App) wireUpkeep(context.Context) error { return nil }

func (a *App) restore(context.Context) error { return nil }
