package cli_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"byline/ingest/format"
	"byline/ingest/importer"
	"byline/internal/model"
	"byline/internal/query"
	"byline/internal/workload"
)

func testExportRoundTrip(s shell) {
	const origin = "origin.example"
	var file []byte
	start := time.Date(2025, 3, 3, 0, 0, 0, 0, time.UTC)
	for event := range workload.Newsroom(origin, 0.001).Events(start, start.AddDate(0, 0, 3)) {
		file = format.AppendEvent(file, &event.Submission)
	}
	twice := view("04T10:00", "/old-slug") + "\n"
	s.with(string(file) + twice + twice + view("04T10:00", "/claimed")).run("import - --site " + origin).exits(0)
	// Only its alias was read.
	s.check(s.client().PutPage(s.Context(), origin, "/unread", model.Metas{Title: "Renamed", Authors: []string{"Ada"}, Aliases: []string{"/old-slug"}}))
	s.check(s.client().PutPage(s.Context(), origin, "/claimed", model.Metas{Title: "Corrected", Section: "Späť \"x\""}))
	s.check(s.client().Sync(s.Context(), origin))

	exported := s.run("export --site " + origin).exits(0).out
	s.run("export --to ~/copy --site " + origin).exits(0)
	// A copy's domain differs, but its pages and its own referrers must not.
	s.run("site add streamed.example --other-domain " + origin).exits(0)
	s.run("site add copied.example --other-domain " + origin).exits(0)
	s.with(exported).run("import - --site streamed.example").exits(0, "metadata of 1 page")
	s.run("import ~/copy --site copied.example").exits(0)
	s.with(exported).run("import - --site " + origin).exits(0)

	s.run("site add other.example").exits(0)
	s.post("other.example", view("04T09:00", "/own"))
	s.with(exported).run("import - --site other.example").exits(1, "already counted")
	s.run("export --to ~/copy --site other.example").exits(0)
	s.run("import ~/copy --site copied.example").exits(1, "several sites")

	s.run("top page --site copied.example --author Ada").exits(0, "https://origin.example/unread 2")
	if got := s.run("export --site " + origin).out; strings.Count(got, "\n") != strings.Count(exported, "\n") {
		s.Error("importing a site's own export changed it")
	}
	incidental := []cmp.Option{
		cmpopts.IgnoreFields(query.Summary{}, "CompleteThrough"),
		cmp.Transformer("spelling", func(metas *model.Metas) string {
			text, _ := json.Marshal(metas)
			return strings.ReplaceAll(string(text), "https://"+origin, "")
		}),
	}
	for _, thing := range model.Things {
		command := "top " + string(thing) + " --json --limit 10000 --from 2025-03-01 --to 2025-03-31 --site "
		want := decode[query.Ranking](s.run(command + origin))
		for _, site := range []string{"streamed.example", "copied.example"} {
			if diff := cmp.Diff(want, decode[query.Ranking](s.run(command+site)), incidental...); diff != "" {
				s.Errorf("top %s differs in %s:\n%.2000s", thing, site, diff)
			}
		}
	}
}

func testExportKeepsTrust(s shell) {
	s.with(view("03T10:00", "/crawled", `"metas_from":"crawler"`, `"metas":{"title":"Read"}`) + "\n" + view("03T10:00", "/sent", `"metas":{"title":"Sent"}`)).
		run("import - --site trust.example").exits(0)
	for range 2 {
		exported := s.run("export --site trust.example").exits(0, `"metas_from":"crawler","metas":{"title":"Read"}`).out
		if strings.Count(exported, "metas_from") != 1 {
			s.Errorf("the export is %s", exported)
		}
		s.with(exported).run("import - --site trust.example").exits(0)
	}
	s.with(view("09T10:00", "/a", `"metas_from":"editor"`, `"metas":{"title":"Forged"}`)).run("import - --site trust.example").exits(1, "metas_from must be")
}

func testExportSelection(s shell) {
	const command = "export --site selection.example "
	s.run("site add selection.example --timezone Asia/Tokyo").exits(0)
	s.post("selection.example",
		view("03T14:59", "/a", `"visitor":"reader-1","ip":"203.0.113.9","metas":{"title":"A"}`),
		view("03T15:00", "/b", `"visitor":"reader-2"`), view("04T15:00", "/c", `"visitor":"reader-1"`))
	for flags, want := range map[string]string{
		"": "/a /b /c", "--visitor reader-1": "/a /c", "--visitor nobody": "",
		"--from 2025-03-04 --until 2025-03-04": "/b", "--until 2025-03-03T15:00:00Z": "/a",
	} {
		out := s.run(command + flags).exits(0).out
		var got []string
		s.check(format.ReadBody([]byte(out), nil, func(record *format.Record) error {
			if record.Submission.EventKey != "" {
				got = append(got, strings.TrimPrefix(record.Submission.URL, "https://selection.example"))
			}
			return record.Err
		}))
		if strings.Join(got, " ") != want || strings.Contains(out, "reader-") || strings.Contains(out, "203.0.113") {
			s.Errorf("export %s gives %s, want %s with no plain id or address", flags, out, want)
		}
	}
	s.run(command+"--visitor", "").exits(1, "--visitor is empty")
	s.run(command+"--to 2025-03-04").exits(1, "--until")
}

// exportStepByStep changes a site between exports to one place, whose files it lists.
func exportStepByStep(s shell, site, flags string, files func() []string) {
	export := func(outcome string, want ...string) {
		s.Helper()
		s.run("export --site "+site+" "+flags).exits(0, outcome)
		if got := files(); !slices.Equal(got, append([]string{".export.json"}, want...)) {
			s.Errorf("the files are %q, want %q", got, want)
		}
	}
	command := "import - --json --site " + site
	s.with(view("03T10:00", "/a") + "\n" + view("04T10:00", "/a")).run(command).exits(0)
	export("written 2, unchanged 0, removed 0", "2025-03-03.jsonl.gz", "2025-03-04.jsonl.gz")
	export("written 0, unchanged 2, removed 0", "2025-03-03.jsonl.gz", "2025-03-04.jsonl.gz")
	late := decode[importer.Outcome](s.with(view("04T11:00", "/b", `"metas":{"title":"B"}`) + "\n" + view("05T10:00", "/a")).run(command))
	export("written 2, unchanged 1, removed 0", "2025-03-03.jsonl.gz", "2025-03-04.jsonl.gz", "2025-03-05.jsonl.gz", "pages.jsonl.gz")
	s.run("import --site " + site + " --undo " + late.ID).exits(0)
	export("written 1, unchanged 1, removed 1", "2025-03-03.jsonl.gz", "2025-03-04.jsonl.gz", "pages.jsonl.gz")
}

func (s shell) files(folder string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(s.dir, folder)) // none is an empty list
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func testExportIncremental(s shell) {
	const site = "folder.example"
	exportStepByStep(s, site, "--to ~", func() []string { return s.files(site) })
	s.run("export --site "+site+" --to ~/some --from 2025-03-04").exits(0, "written 1,")

	s.run("site remove " + site).exits(0)
	s.run("site add " + site).exits(0)
	s.run("export --site "+site+" --to ~").exits(1, "earlier site")
	s.run("import --site "+site+" ~/"+site).exits(0, "Imported 2 events")
}

func testExportToBucket(s shell) {
	backend := s3mem.New()
	s.check(backend.CreateBucket("history"))
	service := httptest.NewServer(gofakes3.New(backend).Server())
	defer service.Close()
	flags := "--s3-access-key id --s3-secret-key secret --s3-region local --s3-endpoint " + service.URL + " --to s3://"
	exportStepByStep(s, "bucket.example", flags+"history/byline", func() (names []string) {
		listed, err := backend.ListBucket("history", nil, gofakes3.ListBucketPage{})
		s.check(err)
		for _, object := range listed.Contents {
			names = append(names, strings.TrimPrefix(object.Key, "byline/bucket.example/"))
		}
		return names
	})
	object, err := backend.GetObject("history", "byline/bucket.example/2025-03-04.jsonl.gz", nil)
	s.check(err)
	stored, err := io.ReadAll(object.Contents)
	s.check(err)
	s.with(string(stored)).run("import - --dry-run --site bucket.example").exits(0, "2025-03-04T10:00:00Z https://bucket.example/a", "Would import 1 event")
	s.run("export --site bucket.example "+flags+"absent").exits(1, "s3://absent", "bucket")
}

// The proxy ends each export early, and as if all were well.
func testExportCutOff(s shell) {
	s.with(view("03T10:00", "/a")).run("import - --site cut.example").exits(0)
	server, err := url.Parse(s.url)
	s.check(err)
	for _, lost := range []int{1, 8, 20, 1 << 20} {
		proxy := httputil.NewSingleHostReverseProxy(server)
		proxy.ModifyResponse = func(response *http.Response) error {
			if !strings.HasSuffix(response.Request.URL.Path, "/export") {
				return nil
			}
			whole, err := io.ReadAll(response.Body)
			response.Header.Del("Content-Length")
			response.Body = io.NopCloser(bytes.NewReader(whole[:max(0, len(whole)-lost)]))
			return err
		}
		front := httptest.NewServer(proxy)
		behind := s
		behind.url = front.URL
		behind.run("export --site cut.example").exits(1, "cut off")
		behind.run("export --site cut.example --to ~").exits(1, "cut off")
		front.Close()
		if left := s.files("cut.example"); len(left) > 0 {
			s.Errorf("a cut-off export left %q", left)
		}
	}
}
