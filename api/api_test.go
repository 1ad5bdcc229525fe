package api_test

import (
	"bytes"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/go-chi/chi/v5"

	"byline/api"
	"byline/internal/apptest"
	"byline/internal/catalog"
	"byline/internal/client"
)

// TestAPI runs all on one installation, since indices are slow to create. Each part has sites of its own.
func TestAPI(t *testing.T) {
	s := start(t)
	for name, part := range map[string]func(*testing.T, *product){
		"document":  testDocumentMatchesRoutes,
		"access":    testAccess,
		"events":    testEvents,
		"limits":    testBodyLimits,
		"reports":   testReports,
		"csv":       testCSVStaysText,
		"records":   testSitesAndKeys,
		"transfer":  testTransfer,
		"damage":    testExportOfDamage,
		"isolation": testImportIsolation,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			part(t, s)
		})
	}
}

// product is a running installation. Every answer that passes through it is held to its OpenAPI document.
type product struct {
	url, admin string
	app        *apptest.Server
	client     *client.Client
	document   *openapi3.T
}

func start(t *testing.T) *product {
	app := apptest.Start(t)
	p := &product{url: app.URL, admin: app.AdminToken, app: app}
	p.client = client.New(p.url, p.admin)
	text := must(client.Fetch[json.RawMessage](t.Context(), p.client, client.Request{Path: "/openapi.json"}))(t)
	p.document = must(openapi3.NewLoader().LoadFromData(text))(t)
	if err := p.document.Validate(t.Context()); err != nil {
		t.Fatalf("the OpenAPI document is not valid: %v", err)
	}
	return p
}

func (p *product) addSite(t *testing.T, domain, customer string) {
	t.Helper()
	must(p.client.AddSite(t.Context(), catalog.NewSite{Domain: domain, Customer: customer}))(t)
}

func (p *product) key(t *testing.T, grant api.Grant) api.Key {
	t.Helper()
	return must(p.client.AddKey(t.Context(), grant))(t)
}

type answer struct {
	request string
	status  int
	header  http.Header
	body    string
}

// call sends a request such as "GET /api/v1/sites". Headers come in pairs.
func (p *product) call(t *testing.T, token, line, body string, headers ...string) answer {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request := must(http.NewRequestWithContext(t.Context(), method, p.url+path, strings.NewReader(body)))(t)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	defer response.Body.Close()
	var received []byte
	if response.Header.Get("Content-Type") != "text/event-stream" { // which has no end
		received = must(io.ReadAll(response.Body))(t)
	}
	p.holdToDocument(t, request, response, received)
	return answer{line, response.StatusCode, response.Header, string(received)}
}

// do is call with the admin token, below /api/v1.
func (p *product) do(t *testing.T, line, body string, headers ...string) answer {
	t.Helper()
	return p.call(t, p.admin, strings.Replace(line, " ", " /api/v1", 1), body, headers...)
}

func (p *product) holdToDocument(t *testing.T, request *http.Request, response *http.Response, body []byte) {
	t.Helper()
	pattern := p.app.Router.Find(chi.NewRouteContext(), request.Method, request.URL.EscapedPath())
	item := p.document.Paths.Value(pattern)
	if item == nil || item.GetOperation(request.Method) == nil {
		return // no route; or none that is documented, which testDocumentMatchesRoutes reports
	}
	operation := item.GetOperation(request.Method)
	media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	described := operation.Responses.Status(response.StatusCode)
	if response.StatusCode/100 == 2 && (described == nil || len(body) > 0 && described.Value.Content.Get(media) == nil) {
		t.Errorf("%s %s: the document has no answer %d of type %q", request.Method, pattern, response.StatusCode, media)
	}
	err := openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: &routers.Route{Spec: p.document, Operation: operation}},
		Status:                 response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(body)),
		Options: &openapi3filter.Options{ExcludeResponseBody: media != "application/json" && media != "application/problem+json" && response.StatusCode/100 == 2},
	})
	if err != nil {
		t.Errorf("%s %s: the answer departs from the document: %v", request.Method, pattern, err)
	}
}

// is checks the status, and that the body holds each part.
func (a answer) is(t *testing.T, status int, parts ...string) answer {
	t.Helper()
	if a.status != status {
		t.Errorf("%s: status %d, want %d: %.500s", a.request, a.status, status, a.body)
	}
	for _, part := range parts {
		if !strings.Contains(a.body, part) {
			t.Errorf("%s: no %s in %.2000s", a.request, part, a.body)
		}
	}
	return a
}

func decode[T any](t *testing.T, a answer) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(a.body), &value); err != nil {
		t.Fatalf("%s: %v in %.500s", a.request, err, a.body)
	}
	return value
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
