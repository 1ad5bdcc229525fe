package app

import "context"

func (a *App) wireQueue(context.Context) error { return nil }
