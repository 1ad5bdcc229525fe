// Package engine talks to Elasticsearch or OpenSearch, and turns each of their silent failures
// (missing shards, refused bulk items, recreated indices) into an error.
package engine

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/olivere/elastic/v7"

	"byline/internal/model"
)

const (
	// The deadline of a call whose caller set none.
	callTimeout = 2 * time.Minute
	dialTimeout = 2 * time.Second
	idleConns   = 64
	// Lower versions are OpenSearch's.
	oldestElasticsearch = 7
)

// Config says how to reach a cluster.
type Config struct {
	URLs               []string // may hold a user and password
	Username, Password string
	APIKey             string
	TLS                *tls.Config
}

// Client reaches one cluster. It stays with one node until that fails.
type Client struct {
	nodes   []*elastic.Client
	current atomic.Int64
	info    atomic.Pointer[Info]
	http    *http.Client
}

// New returns a client, without contacting the cluster.
func New(config Config) (*Client, error) {
	client := &Client{http: &http.Client{Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     config.TLS,
		MaxIdleConnsPerHost: idleConns,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}}}
	for _, address := range config.URLs {
		parsed, err := url.Parse(address)
		if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return nil, model.Errorf(model.Invalid, "--search takes URLs such as https://search.example:9200, separated by commas")
		}
		username, password := config.Username, config.Password
		if parsed.User != nil { // moved out of the URL, which errors quote
			username = parsed.User.Username()
			password, _ = parsed.User.Password()
			parsed.User = nil
		}
		options := []elastic.ClientOptionFunc{
			elastic.SetURL(strings.TrimRight(parsed.String(), "/")), elastic.SetHttpClient(client.http), elastic.SetBasicAuth(username, password),
		}
		if config.APIKey != "" {
			options = append(options, elastic.SetHeaders(http.Header{"Authorization": {"ApiKey " + config.APIKey}}))
		}
		node, err := elastic.NewSimpleClient(options...)
		if err != nil {
			return nil, err
		}
		client.nodes = append(client.nodes, node)
	}
	return client, nil
}

// Close releases the connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Refusal is the engine's own error.
type Refusal struct {
	Status   int      `json:"-"`
	Type     string   `json:"type"`
	Reason   string   `json:"reason"`
	CausedBy *Refusal `json:"caused_by"`
}

func (r *Refusal) Error() string {
	text := r.Type + ": " + r.Reason
	if r.CausedBy != nil {
		text += ": " + r.CausedBy.Error()
	}
	return text
}

// Refused reports whether err is the engine's refusal of this type.
func Refused(err error, errorType string) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Type == errorType
}

// IndexNotFound is the type of refusal for a missing index or alias.
const IndexNotFound = "index_not_found_exception"

func unavailable(err error) error {
	return model.Errorf(model.Unavailable, "the search engine is unavailable: %w", err)
}

// Do sends a request that is safe to repeat, to each node in turn until one answers, and decodes the
// reply into result. A string body is sent as JSON Lines; any other is encoded as JSON.
func (c *Client) Do(ctx context.Context, method, path string, body, result any) error {
	reply, err := c.send(ctx, method, path, body)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(reply, result)
}

func (c *Client) send(ctx context.Context, method, path string, body any) ([]byte, error) {
	if _, limited := ctx.Deadline(); !limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, callTimeout)
		defer cancel()
	}
	request := elastic.PerformRequestOptions{Method: method, Path: path, Body: body, ContentType: "application/json"}
	if _, lines := body.(string); lines {
		request.ContentType = "application/x-ndjson"
	}
	var failure error
	// One more than the nodes, since a kept connection may have been closed by a restart.
	for attempts := len(c.nodes) + 1; attempts > 0 && ctx.Err() == nil; {
		current := c.current.Load()
		response, err := c.nodes[current].PerformRequest(ctx, request)
		if refused, ok := errors.AsType[*elastic.Error](err); ok {
			if refused.Status >= http.StatusBadGateway { // cut off from its cluster, or a proxy with nothing behind it
				c.current.CompareAndSwap(current, (current+1)%int64(len(c.nodes)))
			}
			return nil, unavailable(refusalOf(refused))
		}
		switch {
		case err == nil:
			return response.Body, nil
		case errors.Is(err, elastic.ErrNoClient): // the driver sulks for one call after a failure
		case errors.Is(ctx.Err(), context.Canceled):
		default:
			c.current.CompareAndSwap(current, (current+1)%int64(len(c.nodes)))
			failure, attempts = err, attempts-1
		}
	}
	if ctx.Err() != nil {
		failure = context.Cause(ctx)
	}
	if transport, ok := errors.AsType[*url.Error](failure); ok {
		failure = transport.Err // without the request's long URL
	}
	return nil, unavailable(failure)
}

func refusalOf(refused *elastic.Error) *Refusal {
	refusal := &Refusal{Status: refused.Status, Type: fmt.Sprint("status ", refused.Status), Reason: http.StatusText(refused.Status)}
	if refused.Details != nil {
		refusal.Type, refusal.Reason = refused.Details.Type, refused.Details.Reason
	}
	return refusal
}

// Info says which engine a cluster runs.
type Info struct {
	OpenSearch bool
	Version    string
	// FiltersUnindexed is set if a field that has only doc values can be filtered by.
	FiltersUnindexed bool
}

// Ping asks the cluster what it is.
func (c *Client) Ping(ctx context.Context) (Info, error) {
	var reply struct {
		Nodes map[string]struct{ Version string }
	}
	// Not "/", which a distribution may lack, and where a hosted OpenSearch may pose as Elasticsearch 7.
	if err := c.Do(ctx, http.MethodGet, "/_nodes/_local/process?filter_path=nodes.*.version", nil, &reply); err != nil {
		return Info{}, err
	}
	var info Info
	for _, node := range reply.Nodes {
		var major, minor int
		if _, err := fmt.Sscanf(node.Version, "%d.%d", &major, &minor); err != nil {
			return info, fmt.Errorf("the engine gives its version as %q: %w", node.Version, err)
		}
		since := []int{8, 1}
		if info.OpenSearch = major < oldestElasticsearch; info.OpenSearch {
			since = []int{2, 19}
		}
		info.Version, info.FiltersUnindexed = node.Version, slices.Compare([]int{major, minor}, since) >= 0
	}
	c.info.Store(&info)
	return info, nil
}

// Info returns what the last Ping found, and pings if there was none.
func (c *Client) Info(ctx context.Context) (Info, error) {
	if info := c.info.Load(); info != nil {
		return *info, nil
	}
	return c.Ping(ctx)
}

// pause waits before a retry, for twice as long each time. It returns false if ctx ends first.
func pause(ctx context.Context, attempt int) bool {
	return model.Sleep(ctx, 25*time.Millisecond<<min(attempt, 5)) == nil
}

// Misconfigured reports whether err means that waiting will not help: the credentials or the certificate are wrong.
func Misconfigured(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	refusal, refused := errors.AsType[*Refusal](err)
	return untrusted || refused && (refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden)
}
