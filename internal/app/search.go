package app

import (
	"context"
	"regexp"
	"time"

	"byline/internal/engine"
	"byline/internal/localengine"
	"byline/internal/model"
	"byline/internal/tlsconfig"
	"byline/migrations"
)

const pingTimeout = 5 * time.Second

var indexPrefix = regexp.MustCompile(`^([a-z0-9][a-z0-9_-]{0,39})?$`)

func (c Config) check() error {
	switch {
	case !indexPrefix.MatchString(c.Prefix):
		return model.Errorf(model.Invalid, "--prefix %q is not up to 40 lower-case letters, digits, dashes and underscores", c.Prefix)
	case c.Shards < 1 || c.QuerySlots < 1 || c.QueryMaxDocuments < 1 || c.QueryTimeout <= 0 || c.MaxNewPages < 1:
		return model.Errorf(model.Invalid, "--shards, --max-new-pages and the --query flags must be above zero")
	}
	return nil
}

// openSearch connects to the cluster, or starts Byline's own engine. A cluster that is down does not
// stop the node, which can still take events; one that refuses it does.
func (a *App) openSearch(ctx context.Context) (err error) {
	config := engine.Config{URLs: a.Search, Username: a.SearchUsername, Password: a.SearchPassword, APIKey: a.SearchAPIKey}
	if config.TLS, err = tlsconfig.Load(a.SearchCA, a.SearchCert, a.SearchKey); err != nil {
		return err
	}
	own := len(a.Search) == 0
	if own {
		local, err := localengine.Start(ctx, localengine.Config{DataDir: a.Data, HeapMB: a.EngineHeap, Logger: a.Logger})
		if err != nil {
			return err
		}
		a.onClose(local.Close)
		config.URLs = []string{local.URL()}
	}
	client, err := engine.New(config)
	if err != nil {
		return err
	}
	a.onClose(func() error { client.Close(); return nil })
	a.Indices = engine.NewIndices(client, a.Prefix, a.template(migrations.Templates{Shards: a.Shards, Solitary: own}.For))

	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if _, err = client.Ping(ctx); engine.Misconfigured(err) {
		return model.Errorf(model.Invalid, "check --search, its credentials and --search-ca: %w", err)
	} else if err != nil {
		a.Logger.Warn("reports are unavailable until the search engine answers", "error", err)
	}
	return nil
}
