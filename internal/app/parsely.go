package app

import "context"

func (a *App) wireParsely(context.Context) error { return nil }
