package client

import (
	"bytes"
	"context"
	"net/http"
	"net/url"

	"byline/api"
	"byline/internal/catalog"
	"byline/internal/model"
	"byline/internal/query"
)

// AddSite adds a site.
func (c *Client) AddSite(ctx context.Context, site catalog.NewSite) (api.Site, error) {
	return Fetch[api.Site](ctx, c, Request{Method: http.MethodPost, Path: Path("sites"), Body: site})
}

// Sites lists the sites that the token is for.
func (c *Client) Sites(ctx context.Context) ([]api.Site, error) {
	list, err := Fetch[api.List[api.Site]](ctx, c, Request{Path: Path("sites")})
	return list.Rows, err
}

// AddKey makes a key.
func (c *Client) AddKey(ctx context.Context, grant api.Grant) (api.Key, error) {
	return Fetch[api.Key](ctx, c, Request{Method: http.MethodPost, Path: Path("keys"), Body: grant})
}

// PostEvents sends JSON Lines, or a JSON array.
func (c *Client) PostEvents(ctx context.Context, site string, events []byte) (api.Receipt, error) {
	return Fetch[api.Receipt](ctx, c, Request{
		Method: http.MethodPost, Path: Path("sites", site, "events"), Body: bytes.NewReader(events), ContentType: "application/x-ndjson",
	})
}

// PutPage sets a page's metadata.
func (c *Client) PutPage(ctx context.Context, site, pageURL string, metas model.Metas) error {
	page := map[string]any{"url": pageURL, "metas": metas}
	return c.Do(ctx, Request{Method: http.MethodPut, Path: Path("sites", site, "pages"), Body: page}, nil)
}

// Sync returns once the site's reports reflect all that was acknowledged.
func (c *Client) Sync(ctx context.Context, site string) error {
	return c.Do(ctx, Request{Method: http.MethodPost, Path: Path("sites", site, "sync")}, nil)
}

// Owner is the path of what a report covers.
type Owner string

// Site is the owner of one site's reports.
func Site(domain string) Owner { return Owner(Path("sites", domain)) }

// Customer is the owner of reports that span a customer's sites.
func Customer(name string) Owner { return Owner(Path("customers", name)) }

// Top ranks a thing. The question is in the API's parameters, as in all reports.
func (c *Client) Top(ctx context.Context, of Owner, thing model.Thing, question url.Values) (query.Ranking, error) {
	return Fetch[query.Ranking](ctx, c, Request{Path: string(of) + "/top/" + string(thing), Query: question})
}

// Timeline gives the figures over time.
func (c *Client) Timeline(ctx context.Context, of Owner, question url.Values) (query.Timeline, error) {
	return Fetch[query.Timeline](ctx, c, Request{Path: string(of) + "/timeline", Query: question})
}
