package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
)

type limitsCmd struct {
	Search      string        `required:"" env:"BYLINE_SEARCH" help:"A search engine. The server uses indices of its own."`
	MemoryCapMB int           `default:"1024" help:"The server's RLIMIT_DATA. It dies if it asks for more."`
	Together    int           `default:"8" help:"How many copies of a request that is over a limit come at once."`
	Quickly     time.Duration `default:"5s" help:"The time in which all of them must be refused."`
}

// attempt is a request below /api/v1/sites/limits.example, or else from the root.
type attempt struct {
	method, path string
	body         string
	gzipped      bool
}

// limit has a request of ten times the usual size, and one far beyond what is allowed.
type limit struct {
	name       string
	large, bad attempt
}

const limitsSite = "/api/v1/sites/limits.example"

func limits() []limit {
	const page = `"url": "https://limits.example/a`
	many := strings.Repeat
	post := func(body string) attempt {
		return attempt{method: http.MethodPost, path: limitsSite + "/events", body: body}
	}
	event := func(fields string) attempt { return post(`{` + page + `", ` + fields + `}`) }
	lines := func(count int) attempt { return post(many(`{`+page+`"}`+"\n", count)) }
	get := func(path string) attempt { return attempt{method: http.MethodGet, path: limitsSite + path} }
	send := func(method, path, body string) attempt { return attempt{method: method, path: path, body: body} }
	zipped := func(a attempt) attempt {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = io.WriteString(packer, a.body) // memory takes all
		packer.Close()
		a.body, a.gzipped = packed.String(), true
		return a
	}
	bomb := zipped(post(many(" ", 16<<20)))
	bomb.body = many(bomb.body, 640) // 10 GiB
	list := func(format, separator string, count int) string {
		items := make([]string, count)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(items, separator)
	}
	tags := func(count int) string { return `"metas": {"tags": [` + list(`"tag %d"`, ",", count) + `]}` }
	authors := func(count int) attempt { return event(`"metas": {"authors": [` + list(`"A %d"`, ",", count) + `]}`) }
	nested := func(depth int) attempt { return event(`"extra": ` + many("[", depth) + many("]", depth)) }
	stamped := func(years, hours int) attempt {
		return event(fmt.Sprintf(`"ts": %d`, time.Now().AddDate(years, 0, 0).Add(time.Duration(hours)*time.Hour).Unix()))
	}
	erase := func(count int) attempt {
		return send(http.MethodPost, limitsSite+"/erasures", `{"visitors": [`+list(`"v%d"`, ",", count)+`]}`)
	}
	describe := func(metas string) attempt { return send(http.MethodPut, limitsSite+"/pages", `{`+page+`", `+metas+`}`) }
	return []limit{
		{"body", lines(10_000), lines(2_000_000)},
		{"body, once unzipped", zipped(lines(10_000)), bomb},
		{"bad lines", post(many("x\n", 1000) + lines(1).body), post(many("x\n", 1_000_000))},
		{"one event", event(`"extra": "` + many("x", 10_000) + `"`), event(`"extra": "` + many("x", 8<<20) + `"`)},
		{"nesting", nested(30), nested(400_000)},
		{"URL", post(`{` + page + many("x", 1500) + `"}`), post(`{` + page + many("x", 500_000) + `"}`)},
		{"tags", event(tags(100)), event(tags(50_000))},
		{"authors", authors(30), authors(50_000)},
		{"engaged seconds", event(`"action": "heartbeat", "engaged_secs": 150`), event(`"action": "heartbeat", "engaged_secs": 1e18`)},
		{"time in the past", stamped(-20, 0), stamped(-50, 0)},
		{"time in the future", stamped(0, 10), stamped(100, 0)},
		{"page's metadata", describe(tags(100)), describe(tags(1_000_000))},
		{"rows", get("/top/page?limit=1000"), get("/top/page?limit=1000000000")},
		{"filter values", get("/top/page?" + list("tag=%d", "&", 100)), get("/top/page?" + list("tag=%d", "&", 5000))},
		{"timeline points", get("/timeline?interval=day&from=3000d"), get("/timeline?interval=day&from=0001-01-01&to=9999-12-31")},
		{"request line", get("/top/page?tag=" + many("x", 200)), get("/top/page?tag=" + many("x", 8<<20))},
		{"visitors to erase", erase(10), erase(50_000)},
	}
}

func (c *limitsCmd) Run(ctx context.Context) (err error) {
	search, _, _ := strings.Cut(c.Search, ",")
	s, err := startServer(search, search, 0, fmt.Sprint("--memory-cap-mb=", c.MemoryCapMB))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	site, err := s.AddSite(ctx, "limits.example", "UTC", "")
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "limit\tten times the usual\tfar beyond\tall refused in\tserver's CPU for each\tresident MB\tanswer")
	for _, limit := range limits() {
		if err := patiently(ctx, func() error { return s.Sync(ctx, site) }); err != nil {
			return err
		}
		before, beforeErr := s.gauges(ctx)
		began, statuses, answers := time.Now(), make([]int, c.Together), make([]string, c.Together)
		var requests sync.WaitGroup
		for i := range c.Together {
			requests.Go(func() { statuses[i], answers[i] = s.try(ctx, limit.bad) })
		}
		requests.Wait()
		took := time.Since(began).Round(time.Millisecond)
		after, afterErr := s.gauges(ctx)
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			return fmt.Errorf("%s: %w", limit.name, err)
		}
		passed, answer := s.try(ctx, limit.large)
		cpu := (after["process_cpu_seconds_total"] - before["process_cpu_seconds_total"]) / float64(c.Together)
		fmt.Fprintf(table, "%s\t%d\t%d\t%v\t%.0f ms\t%.0f\t%.110s\n", limit.name, passed, statuses[0], took, 1000*cpu, after["process_resident_memory_bytes"]/1e6, answers[0])
		// A client that is still sending may see the closed connection before the answer.
		if passed/100 != 2 || took > c.Quickly || slices.ContainsFunc(statuses, func(status int) bool { return status != 0 && status/100 != 4 }) {
			err = errors.Join(err, fmt.Errorf("%s: got %d %s, and %v in %v", limit.name, passed, answer, statuses, took))
		}
	}
	return err
}

// try returns the status, or 0 if there was no answer, and what the server said.
func (s *server) try(ctx context.Context, a attempt) (status int, detail string) {
	request, err := http.NewRequestWithContext(ctx, a.method, s.URL+a.path, strings.NewReader(a.body))
	if err != nil {
		return 0, err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+s.Token)
	if a.gzipped {
		request.Header.Set("Content-Encoding", "gzip")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, errors.Unwrap(err).Error()
	}
	defer response.Body.Close()
	var problem struct{ Detail string }
	_ = json.NewDecoder(response.Body).Decode(&problem) // other answers have no detail
	return response.StatusCode, problem.Detail
}
