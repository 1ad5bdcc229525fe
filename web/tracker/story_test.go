package tracker_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/browsertest"
	"byline/internal/catalog"
	"byline/internal/client"
	"byline/internal/model"
	"byline/internal/safehttp"
)

// TestBreakingStory sends twenty times a site's normal traffic to one URL, all from one address,
// while its headline is edited and dashboards ask for the top list. With -v it says how long things took.
func TestBreakingStory(t *testing.T) {
	const (
		normalViews, readers, atOnce, dashboards = 200, 20 * 200, 32, 3
		story, edited                            = "https://news.example/breaking", "Dam bursts: valley evacuated"
	)
	server := apptest.Start(t, apptest.With(func(config *app.Config) {
		config.Readers.TrustedProxies = safehttp.Networks{netip.MustParsePrefix("127.0.0.1/32")}
	}))
	site, api := server.AddSite(catalog.NewSite{Domain: "news.example"}), client.New(server.URL, server.AdminToken)
	browsers := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: atOnce}}
	defer browsers.CloseIdleConnections()
	post := func(address, fields string) error {
		body := fmt.Sprintf(`{"site": "news.example", "id": %q, "ts": %d, %s}`, model.NewID(), time.Now().UnixMilli(), fields)
		request, err := http.NewRequest(http.MethodPost, server.URL+"/collect", strings.NewReader(body))
		if err != nil {
			return err
		}
		request.Header = http.Header{"User-Agent": {browsertest.UserAgent}, "X-Forwarded-For": {address}}
		response, err := browsers.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusAccepted {
			return fmt.Errorf("a reader was refused: %s %s", response.Status, answer)
		}
		return err
	}
	crowd := func(size int, reader func(i int) error) {
		var group errgroup.Group
		group.SetLimit(atOnce)
		for i := range size {
			group.Go(func() error { return reader(i) })
		}
		if err := group.Wait(); err != nil {
			t.Error(err)
		}
	}
	crowd(normalViews, func(i int) error {
		return post(fmt.Sprint("198.51.100.", i), fmt.Sprintf(`"url": "https://news.example/%d", "visitor": "n%d"`, i%10, i))
	})
	server.Sync(site)

	began := time.Now()
	var topped atomic.Int64
	var watching errgroup.Group
	for range dashboards {
		watching.Go(func() error {
			for ; time.Since(began) < 2*patience && !t.Failed(); time.Sleep(100 * time.Millisecond) {
				top, err := api.Top(t.Context(), client.Site(site.Domain), model.Page, url.Values{"from": {"1h"}})
				if err != nil {
					return err
				}
				if first := top.Rows[0]; first.Key == story {
					topped.CompareAndSwap(0, int64(time.Since(began)))
					if first.PageViews == readers && first.EngagedSecs == 10*readers && first.Metas.Title == edited {
						return nil
					}
				}
			}
			return fmt.Errorf("the story never topped the list with all its %d views, and its new headline", readers)
		})
	}
	crowd(readers, func(i int) (err error) {
		fields := fmt.Sprintf(`"url": %q`, story)
		if i%2 == 0 { // the others keep no cookie, and so all look like one reader
			fields += fmt.Sprintf(`, "visitor": "r%d"`, i)
		}
		if i == readers/2 {
			err = api.PutPage(t.Context(), site.Domain, story, model.Metas{Title: edited, Authors: []string{"Ada"}})
		}
		return cmp.Or(err,
			post("203.0.113.7", fields+`, "head": [["og:title", "Dam at risk"], ["author", "Ada"]]`),
			post("203.0.113.7", fields+`, "action": "heartbeat", "engaged_secs": 10`))
	})
	sent := time.Since(began)
	server.Must(watching.Wait())
	t.Logf("%d events took %v; the story topped the list %v after its first view, and was complete %v after its last",
		2*readers, sent, time.Duration(topped.Load()), time.Since(began)-sent)
}
