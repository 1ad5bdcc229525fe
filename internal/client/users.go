package client

import (
	"context"
	"net/http"

	"byline/api"
)

// SignInLink returns a URL that opens the dashboard as the operator, for a short time.
func (c *Client) SignInLink(ctx context.Context) (string, error) {
	link, err := Fetch[api.SignInLink](ctx, c, Request{Method: http.MethodPost, Path: Path("sign-in-links")})
	return c.url + link.Path, err
}
