package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"

	"byline/api/httpx"
)

const staticPath = "/static/"

//go:embed templates static
var files embed.FS

// pages holds each page's template, with the layout and the shared parts. Commands that serve nothing parse none.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(helpers).ParseFS(files, "templates/*.html"))
	names, _ := fs.Glob(files, "templates/pages/*.html") // the pattern is sound
	parsed := map[string]*template.Template{}
	for _, name := range names {
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return parsed
})

// staticVersion changes with any static file, so that browsers may keep them for good.
var staticVersion = sync.OnceValue(func() string {
	hash := sha256.New()
	names, _ := fs.Glob(files, "static/*")
	for _, name := range names {
		content, _ := files.ReadFile(name) // it is embedded
		hash.Write(content)
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
})

func staticURL(name string) string { return staticPath + name + "?v=" + staticVersion() }

func serveStatic(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if r.URL.Query().Get("v") == staticVersion() { // during an upgrade, a node may be asked for another's files
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, staticPath+path.Base(r.URL.Path))
}

// render waits for the page's panels, and answers with it.
func (v *visit) render(name, title string, page any) error {
	v.awaitPanels()
	v.Title, v.Page = title, page
	var body bytes.Buffer
	if err := pages()[name].Execute(&body, v); err != nil {
		return err
	}
	httpx.SetContentType(v.w, "text/html; charset=utf-8")
	v.w.WriteHeader(cmp.Or(v.status, http.StatusOK))
	_, _ = body.WriteTo(v.w) // nobody is left to tell
	return nil
}

func (v *visit) fail(err error) {
	v.loading.Wait()
	v.outcomes, v.Tab = nil, ""
	v.refuse(err)
	if err := v.render("problem", http.StatusText(v.status), nil); err != nil {
		httpx.Fail(v.w, v.r, v.Logger, err)
	}
}
