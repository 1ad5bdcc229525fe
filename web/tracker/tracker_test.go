package tracker_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"byline/web/tracker"
)

func TestTheScriptIsSmallAndCached(t *testing.T) {
	handler, err := tracker.Handler()
	if err != nil {
		t.Fatal(err)
	}
	get := func(header http.Header) *httptest.ResponseRecorder {
		request, response := httptest.NewRequest(http.MethodGet, tracker.Path, nil), httptest.NewRecorder()
		request.Header = header
		handler.ServeHTTP(response, request)
		return response
	}
	first := get(http.Header{"Accept-Encoding": {"gzip"}})
	t.Logf("%d bytes gzipped", first.Body.Len())
	if first.Header().Get("Content-Encoding") != "gzip" || first.Body.Len() > 3000 {
		t.Errorf("it has %d bytes, with the headers %v", first.Body.Len(), first.Header())
	}
	if again := get(http.Header{"If-None-Match": {first.Header().Get("ETag")}}); again.Code != http.StatusNotModified {
		t.Errorf("a browser that has it got %d", again.Code)
	}
}
