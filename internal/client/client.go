// Package client calls Byline's REST API. The CLI, the tests and the benchmark use it.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"byline/api/httpx"
)

const (
	// Tests and the benchmark share one client among many goroutines.
	idleConnections = 256
	// A refusal may list a thousand bad lines.
	maxProblemBytes = 16 << 20
)

// Client is safe for concurrent use. When the server refuses a request, the error is an httpx.Problem.
type Client struct {
	url, token string
	http       *http.Client
}

// New returns a client of the server at a URL such as http://127.0.0.1:8080.
func New(serverURL, token string) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	// A redirect could take the token to another server.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{url: strings.TrimRight(serverURL, "/"), token: token, http: &http.Client{Transport: transport, CheckRedirect: stay}}
}

// Path joins and escapes the parts of a path below /api/v1.
func Path(parts ...string) string {
	path := "/api/v1"
	for _, part := range parts {
		path += "/" + url.PathEscape(part)
	}
	return path
}

// Request is one call.
type Request struct {
	Method string // empty is GET
	Path   string
	Query  url.Values
	// Body is streamed if it is an io.Reader, and otherwise sent as JSON.
	Body        any
	ContentType string // of a streamed body
	// Refusal, if set, receives the members of a problem document.
	Refusal any
}

// Do makes a call, and decodes its JSON answer unless into is nil.
func (c *Client) Do(ctx context.Context, call Request, into any) error {
	body, err := c.Open(ctx, call)
	if err != nil {
		return err
	}
	defer body.Close()
	answer, err := io.ReadAll(body)
	if err == nil && into != nil {
		err = json.Unmarshal(answer, into)
	}
	if err != nil {
		return fmt.Errorf("the answer from %s cannot be read: %w", c.url, err)
	}
	return nil
}

// Open makes a call and returns its answer as a stream, which the caller closes.
func (c *Client) Open(ctx context.Context, call Request) (io.ReadCloser, error) {
	request, err := c.newRequest(ctx, call)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		// The outer error repeats the URL, whose query may hold a reader's id.
		return nil, fmt.Errorf("no answer from %s (%w): start `byline serve`, or set BYLINE_URL", c.url, errors.Unwrap(err))
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	var problem httpx.Problem
	document, _ := io.ReadAll(io.LimitReader(response.Body, maxProblemBytes)) // a part will not decode
	if json.Unmarshal(document, &problem) != nil || problem.Detail == "" {
		problem = httpx.NewProblem(response.StatusCode, fmt.Sprintf("%s answered %s, and not as Byline does: check BYLINE_URL and any proxy", c.url, response.Status))
	} else if call.Refusal != nil {
		_ = json.Unmarshal(document, call.Refusal) // the problem says more than this could
	}
	return nil, problem
}

func (c *Client) newRequest(ctx context.Context, call Request) (*http.Request, error) {
	body, streamed := call.Body.(io.Reader)
	if !streamed && call.Body != nil {
		encoded, err := json.Marshal(call.Body)
		if err != nil {
			return nil, err
		}
		body, call.ContentType = bytes.NewReader(encoded), "application/json"
	}
	request, err := http.NewRequestWithContext(ctx, call.Method, c.url+call.Path, body)
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = call.Query.Encode()
	if call.ContentType != "" {
		request.Header.Set("Content-Type", call.ContentType)
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return request, nil
}

// Status returns the HTTP status with which the server refused a call, or 0.
func Status(err error) int {
	problem, _ := errors.AsType[httpx.Problem](err)
	return problem.Status
}

// Fetch makes a call and returns its answer.
func Fetch[T any](ctx context.Context, c *Client, call Request) (answer T, err error) {
	err = c.Do(ctx, call, &answer)
	return answer, err
}
