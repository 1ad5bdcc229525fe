package cli_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"byline/internal/apptest"
	"byline/internal/cli"
	"byline/internal/client"
	"byline/internal/query"
)

// TestCommands runs all on one installation, and in one old month, since indices are slow to create.
func TestCommands(t *testing.T) {
	app := apptest.Start(t)
	for name, part := range map[string]func(shell){
		"reports":            testReports,
		"records":            testSitesAndKeys,
		"connection":         testConnection,
		"import again":       testImportAgain,
		"import many":        testImportOfManyChunks,
		"import faults":      testImportFaults,
		"import dates":       testImportDates,
		"import network":     testImportNetwork,
		"import overlap":     testImportOverlap,
		"import undo":        testImportUndo,
		"export round trip":  testExportRoundTrip,
		"export selection":   testExportSelection,
		"export keeps trust": testExportKeepsTrust,
		"export incremental": testExportIncremental,
		"export to a bucket": testExportToBucket,
		"export cut off":     testExportCutOff,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			part(shell{T: t, url: app.URL, token: app.AdminToken, dir: t.TempDir()})
		})
	}
}

// shell runs commands against one server.
type shell struct {
	*testing.T
	url, token string
	dir        string
	stdin      string
}

type result struct {
	t           *testing.T
	line        string
	status      int
	out, errors string
}

// run splits a line at spaces. In it, ~ is the test's folder.
func (s shell) run(line string, more ...string) result {
	args := slices.Concat(strings.Fields(line), more)
	for i := range args {
		args[i] = strings.Replace(args[i], "~", s.dir, 1)
	}
	if s.url != "" {
		args = append(args, "--url", s.url, "--token", s.token)
	}
	var out, errors bytes.Buffer
	status := cli.Run(s.Context(), args, &cli.Console{In: strings.NewReader(s.stdin), Out: &out, Err: &errors})
	return result{s.T, line, status, out.String(), strings.ReplaceAll(errors.String(), s.dir, "~")}
}

// exits checks the status, and that each part was printed.
func (r result) exits(status int, parts ...string) result {
	r.t.Helper()
	printed := strings.Join(strings.Fields(r.out+r.errors), " ")
	if r.status != status {
		r.t.Fatalf("byline %s: status %d, want %d: %.2000s", r.line, r.status, status, printed)
	}
	for _, part := range parts {
		if !strings.Contains(printed, part) {
			r.t.Errorf("byline %s: no %q in: %.2000s", r.line, part, printed)
		}
	}
	return r
}

func decode[T any](r result) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.exits(0).out), &value); err != nil {
		r.t.Fatalf("byline %s: %v", r.line, err)
	}
	return value
}

func (s shell) with(stdin string) shell {
	s.stdin = stdin
	return s
}

func (s shell) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// write saves a file, gzipped if its name says so.
func (s shell) write(name, text string) {
	s.Helper()
	if strings.HasSuffix(name, ".gz") {
		text = gzipped(text)
	}
	path := filepath.Join(s.dir, name)
	s.check(cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

func gzipped(text string) string {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, text)
	packer.Close()
	return packed.String()
}

func (s shell) client() *client.Client { return client.New(s.url, s.token) }

// post sends events as a collector does.
func (s shell) post(site string, events ...string) {
	s.Helper()
	receipt, err := s.client().PostEvents(s.Context(), site, []byte(strings.Join(events, "\n")))
	if s.check(cmp.Or(err, s.client().Sync(s.Context(), site))); receipt.Accepted != len(events) {
		s.Fatalf("the receipt is %+v", receipt)
	}
}

// views checks a site's page views in March 2025.
func (s shell) views(site string, want int64) {
	s.Helper()
	if got := decode[query.Timeline](s.run("timeline --json --from 2025-03-01 --to 2025-03-31 --site " + site)).Totals.PageViews; got != want {
		s.Errorf("%s has %d views, want %d", site, got, want)
	}
}

// view is an event in March 2025, at a UTC time such as "03T10:00".
func view(at, path string, fields ...string) string {
	return fmt.Sprintf(`{%s}`, strings.Join(append(fields, fmt.Sprintf(`"ts":"2025-03-%s:00Z","url":%q`, at, path)), ","))
}

// request is a line of an access log.
func request(at, path string) string {
	day, clock, _ := strings.Cut(at, "T")
	return fmt.Sprintf(`203.0.113.7 - - [%s/Mar/2025:%s:00 +0000] "GET %s HTTP/1.1" 200 512 "-" `+
		`"Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0"`+"\n", day, clock, path)
}

func testReports(s shell) {
	s.run("site add reports.example --timezone Europe/Berlin --customer reports").exits(0, "Europe/Berlin")
	s.run("top page --site reports.example").exits(0, "no events yet")
	s.post("reports.example",
		view("03T10:00", "/a", `"visitor":"1","device":"mobile","metas":{"title":"Harbour news","authors":["Doe, Ada"]}`),
		view("04T23:30", "/a", `"visitor":"2"`), view("04T11:00", "/b", `"visitor":"1"`))

	const site, widened = " --site reports.example", "no events, so this covers all there are: --from 2025-03-03 --to 2025-03-05"
	s.run("top page"+site).exits(0, widened, "https://reports.example/a 2 2 0 0 Harbour news", "In all: 3 views, 2 visitors")
	s.run("top page --csv"+site).exits(0, widened, "https://reports.example/b,1,1,0,0")
	s.run("top page --limit 1"+site).exits(0, "more rows")
	s.run("top device"+site, "--author", "Doe, Ada").exits(0, "mobile 1 1", "In all: 2 views")
	s.run("timeline --interval day"+site).exits(0, "2025-03-04 1 1 0 0 2025-03-05 1 1 0 0")
	s.run("details page /a"+site).exits(0, "Harbour news · Doe, Ada", "In all: 2 views")
	s.run("search harbour"+site).exits(0, "https://reports.example/a")
	s.run("top site --customer reports").exits(0, widened, "reports.example 3 2")
	s.run("top page --from 7d"+site).exits(0, "In all: 0 views")
	if ranking := decode[query.Ranking](s.run("top page --json" + site)); len(ranking.Rows) != 2 {
		s.Errorf("the rows are %v", ranking.Rows)
	}

	s.run("top colour"+site).exits(1, `unknown thing "colour"`)
	s.run("top page --site absent.example").exits(1, "byline site add")
	s.run("top page --colour red").exits(2, "byline top --help")
}

func testSitesAndKeys(s shell) {
	s.run("site add keys.example --customer keys").exits(0)
	s.run("site list").exits(0, "keys.example UTC keys")
	s.run("customer list").exits(0, "keys shared keys.example")
	reader := s
	reader.token = strings.TrimSuffix(s.run("key add --site keys.example --scope read").exits(0).out, "\n")
	s.run("key list --site keys.example").exits(0, "read keys.example keys")

	reader.run("timeline").exits(0, "In all: 0 views") // its only site
	reader.with(view("03T10:00", "/a")).run("import -").exits(1, "write key")
	s.run("key revoke " + reader.token).exits(0)
	reader.run("timeline").exits(1, "revoked")
	s.run("site remove keys.example").exits(0)
	s.run("timeline --site keys.example").exits(1, "no site")
}

func testConnection(s shell) {
	local := s
	local.url = ""
	local.run("site list --data ~").exits(1, "byline serve")
	s.write("url", s.url+"\n")
	s.write("admin-token", s.token+"\n")
	local.run("site list --data ~").exits(0, "SITE")

	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { s.Error("the admin token went to another server") }))
	defer other.Close()
	local.run("site list --data ~ --url "+other.URL).exits(1, "BYLINE_TOKEN")
}
