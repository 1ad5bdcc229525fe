package app

import "context"

// PublicConfig is the flags of this part.
type PublicConfig struct {
	Crawl bool `default:"true" negatable:"" help:"Fetch articles for their metadata."`
}

func (a *App) wirePublic(context.Context) error { return nil }
