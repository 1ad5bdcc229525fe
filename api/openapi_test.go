package api_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-chi/chi/v5"

	"byline/api"
	"byline/internal/access"
)

var needs = map[access.Rights]string{access.Read: "read", access.Write: "write", access.AnyKey: "any", access.Admin: "admin"}

func testDocumentMatchesRoutes(t *testing.T, p *product) {
	inTable := map[string]bool{}
	for _, route := range api.Routes() {
		name := route.Method + " " + route.Path
		inTable[name] = true
		item := p.document.Paths.Value(route.Path)
		if item == nil || item.GetOperation(route.Method) == nil {
			t.Errorf("%s is not in api/openapi", name)
			continue
		}
		operation := item.GetOperation(route.Method)
		stated, _ := operation.Extensions["x-needs"].(string)
		if open := operation.Security != nil && len(*operation.Security) == 0; stated != needs[route.Need] || open != route.Open {
			t.Errorf("%s needs %q, and the document says %q (open: %v)", name, needs[route.Need], stated, open)
		}
		for _, param := range route.Params {
			if slices.Concat(item.Parameters, operation.Parameters).GetByInAndName(openapi3.ParameterInQuery, param) == nil {
				t.Errorf("%s takes %q, which the document lacks", name, param)
			}
		}
	}

	mounted := map[string]bool{}
	_ = chi.Walk(p.app.Router, func(method, path string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if mounted[method+" "+path] = true; strings.HasPrefix(path, "/api/v1/") && !inTable[method+" "+path] {
			t.Errorf("%s %s is mounted beside the table of routes, so nothing checks its callers", method, path)
		}
		return nil
	})
	for path, item := range p.document.Paths.Map() {
		for method := range item.Operations() {
			if !mounted[method+" "+path] {
				t.Errorf("%s %s is in api/openapi, and is no route", method, path)
			}
		}
	}
}
