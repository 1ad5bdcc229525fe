package app

import "context"

// DashboardConfig is the flags of this part.
type DashboardConfig struct{}

func (a *App) wireDashboard(context.Context) error { return nil }

// SignInLink returns a link that opens a page of the dashboard as the operator.
func (a *App) SignInLink(path string) (string, error) { return a.URL + path, nil }
