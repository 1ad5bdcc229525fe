// Package tracker serves byline.js, the script that publishers put on their pages.
package tracker

import (
	"bytes"
	_ "embed"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"github.com/tdewolff/minify/v2"
	"github.com/tdewolff/minify/v2/js"
	"github.com/zeebo/xxh3"
)

// Path is where the script is served.
const Path = "/byline.js"

// syntaxYear keeps the minifier from writing syntax that is newer than the source's.
const syntaxYear = 2021

//go:embed byline.js
var source string

// Handler returns a handler that serves the script, minified and compressed.
func Handler() (http.Handler, error) {
	var script bytes.Buffer
	if err := (&js.Minifier{Version: syntaxYear}).Minify(minify.New(), &script, strings.NewReader(source), nil); err != nil {
		return nil, fmt.Errorf("minifying the tracker: %w", err)
	}
	etag := fmt.Sprintf(`W/"%x"`, xxh3.Hash(script.Bytes()))
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Type", "text/javascript; charset=utf-8")
		header.Set("Cache-Control", "public, max-age=3600") // an upgrade reaches readers within the hour
		header.Set("ETag", etag)
		header.Set("Access-Control-Allow-Origin", "*") // for subresource integrity
		header.Set("Cross-Origin-Resource-Policy", "cross-origin")
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(script.Bytes()))
	})), nil
}
