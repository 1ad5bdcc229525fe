package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"byline/ingest/exporter"
	"byline/ingest/importer"
)

// Import sends one file, with the API's parameters such as "site". The outcome holds after a refusal too.
// Reports include the events after Sync.
func (c *Client) Import(ctx context.Context, file io.Reader, parameters url.Values) (*importer.Outcome, error) {
	outcome := new(importer.Outcome)
	return outcome, c.Do(ctx, Request{
		Method: http.MethodPost, Path: Path("imports"), Query: parameters,
		Body: io.NopCloser(file), ContentType: "application/octet-stream", Refusal: outcome,
	}, outcome)
}

// Export returns a gzipped export, for exporter.Unpack. The caller closes it.
func (c *Client) Export(ctx context.Context, site string, selected exporter.Selection) (io.ReadCloser, error) {
	query := url.Values{"gzip": {"true"}, "part": {string(selected.Part)}, "from": {selected.From}, "until": {selected.Until}}
	if selected.Visitor != "" {
		query.Set("visitor", selected.Visitor)
	}
	return c.Open(ctx, Request{Path: Path("sites", site, "export"), Query: query})
}
