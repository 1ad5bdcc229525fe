package alerts_test

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/api"
	"byline/internal/alerts"
	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/catalog"
	"byline/internal/cli"
	"byline/internal/engine"
	"byline/internal/model"
	"byline/internal/query"
	"byline/internal/safehttp"
)

// newsroom is a site, and a webhook that checks signatures.
type newsroom struct {
	*testing.T
	server  *apptest.Server
	site    model.Site
	webhook string

	lock     sync.Mutex
	secrets  map[string]string // by alert
	status   int
	received []alerts.Message
}

func open(t *testing.T, server *apptest.Server, domain string) *newsroom {
	n := &newsroom{T: t, server: server, site: server.AddSite(catalog.NewSite{Domain: domain}), secrets: map[string]string{}, status: http.StatusOK}
	receiver := httptest.NewServer(http.HandlerFunc(n.receive))
	t.Cleanup(receiver.Close)
	n.webhook = receiver.URL + "/secret-path"
	return n
}

func (n *newsroom) receive(w http.ResponseWriter, r *http.Request) {
	n.lock.Lock()
	defer n.lock.Unlock()
	var message alerts.Message
	body, _ := io.ReadAll(r.Body)
	if err := json.Unmarshal(body, &message); err != nil {
		n.Error(err)
	}
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(n.secrets[message.Alert], "whsec_"))
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("webhook-id"), r.Header.Get("webhook-timestamp"), body)
	if r.Header.Get("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) || r.Header.Get("webhook-id") != message.ID {
		n.Errorf("%s is not signed: %v", body, r.Header)
	}
	n.received = append(n.received, message)
	w.WriteHeader(n.status)
}

func (n *newsroom) answerWith(status int) {
	n.lock.Lock()
	defer n.lock.Unlock()
	n.status = status
}

// byline runs a command on the site, and returns all that it printed.
func (n *newsroom) byline(args ...string) (output string, ok bool) {
	var printed bytes.Buffer
	args = append(args, "--site", n.site.Domain, "--url", n.server.URL, "--token", n.server.AdminToken)
	ok = cli.Run(n.Context(), args, &cli.Console{Out: &printed, Err: &printed}) == 0
	return printed.String(), ok
}

func (n *newsroom) add(flags ...string) string {
	n.Helper()
	var alert api.Alert
	output, _ := n.byline(append([]string{"alert", "add", "--json", "--webhook", n.webhook}, flags...)...)
	if json.Unmarshal([]byte(output), &alert) != nil {
		n.Fatal(output)
	}
	n.lock.Lock()
	defer n.lock.Unlock()
	n.secrets[alert.ID] = alert.Secret
	return alert.ID
}

func (n *newsroom) describe(path string, metas model.Metas) {
	n.server.Call(http.MethodPut, "/api/v1/sites/"+n.site.Domain+"/pages", map[string]any{"url": path, "metas": metas}, nil)
}

func (n *newsroom) views(path string, count int, ago time.Duration) {
	n.server.Send(n.site, slices.Repeat([]string{fmt.Sprintf(`{"url": %q, "ts": %d}`, path, n.server.Now().Add(-ago).UnixMilli())}, count)...)
}

func (n *newsroom) wait(d time.Duration) { n.server.SetTime(n.server.Now().Add(d)) }

// expect has three workers evaluate at once, all believing that they own the site, and checks the keys that were sent.
func (n *newsroom) expect(want ...string) []alerts.Message {
	n.Helper()
	n.server.Sync(n.site)
	var workers errgroup.Group
	for range 3 {
		workers.Go(func() error {
			return n.server.Alerts().Evaluate(n.Context(), func(id string) bool { return id == n.site.ID })
		})
	}
	n.server.Must(workers.Wait())
	n.lock.Lock()
	defer n.lock.Unlock()
	received := n.received
	n.received = nil
	slices.SortFunc(received, func(a, b alerts.Message) int { return strings.Compare(a.Key, b.Key) })
	var keys []string
	for _, message := range received {
		keys = append(keys, strings.TrimPrefix(message.Key, "https://"+n.site.Domain))
	}
	if slices.Sort(keys); !slices.Equal(keys, want) {
		n.Fatalf("got messages about %q, want %q", keys, want)
	}
	return received
}

func TestAlerts(t *testing.T) {
	// The whole test stays within the hour, and so needs few indices.
	server := apptest.StartAt(t, time.Now().UTC().Truncate(time.Hour).Add(20*time.Minute), apptest.With(func(config *app.Config) {
		config.AlertEvery, config.Cache = 0, false
	}))
	t.Run("private addresses", func(t *testing.T) { refusePrivateAddresses(open(t, server, "private.example")) })
	server.Restart(apptest.With(func(config *app.Config) {
		config.Outbound.AllowPrivate = safehttp.Networks{netip.MustParsePrefix("127.0.0.1/32")}
	}))
	t.Run("spikes", func(t *testing.T) { spikeOncePerEpisode(open(t, server, "spikes.example")) })
	t.Run("searches", func(t *testing.T) { matchNewArticles(open(t, server, "searches.example")) })
	t.Run("retries", func(t *testing.T) { retry(open(t, server, "retries.example")) })
	t.Run("management", func(t *testing.T) { manage(open(t, server, "manage.example")) })
}

func refusePrivateAddresses(n *newsroom) {
	id := n.add("--spike", "page")
	if output, ok := n.byline("alert", "test", id); ok || !strings.Contains(output, "--allow-private") || strings.Contains(output, "secret-path") {
		n.Errorf("the test said %q", output)
	}
	n.expect()
	n.byline("alert", "remove", id)
}

// lagging is reports whose workers are an hour behind, and so show a calm.
type lagging struct{ now time.Time }

func (l lagging) Top(context.Context, query.Question, model.Thing) (*query.Ranking, error) {
	return &query.Ranking{CompleteThrough: l.now.Add(-time.Hour)}, nil
}

func spikeOncePerEpisode(n *newsroom) {
	for _, thing := range []string{"page", "author", "section"} {
		n.add("--spike", thing, "--min-views", "20")
	}
	n.add("--spike", "author", "--only", "Nobody", "--min-views", "1")
	n.describe("/story", model.Metas{Title: "<!channel> Q&A", Authors: []string{"Ada", "Bo"}, Section: "World"})
	n.describe("/steady", model.Metas{Authors: []string{"Bo"}, Section: "Sport"})
	n.views("/story", 24, 18*time.Minute)    // 2 for each quarter of the last three hours
	n.views("/steady", 600, 18*time.Minute)  // 50
	n.views("/morning", 150, 7*24*time.Hour) // 50 for each quarter around this time of day
	n.views("/morning", 150, 6*24*time.Hour)
	n.views("/story", 150, 6*24*time.Hour) // one day is not its usual
	for path, count := range map[string]int{"/story": 19, "/steady": 60, "/morning": 60} {
		n.views(path, count, time.Minute)
	}
	n.expect()

	n.views("/story", 11, 0)
	n.server.Sync(n.site)
	n.server.Must(n.server.Alerts().Evaluate(n.Context(), func(string) bool { return false }))
	if len(n.received) > 0 {
		n.Fatal("a worker that does not own the site sent its alerts")
	}
	const want = "<https://spikes.example/story|&lt;!channel&gt; Q&amp;A> is spiking on spikes.example: 30 views in 15 minutes, against a normal of 2."
	if got := n.expect("/story", "Ada", "World")[2]; got.Text != want || got.PageViews != 30 {
		n.Errorf("got %+v", got)
	}

	behind := *n.server.Alerts()
	behind.Reports = lagging{n.server.Now()}
	n.server.Must(behind.Evaluate(n.Context(), func(string) bool { return true }))
	n.server.Restart()
	n.views("/story", 30, 0)
	n.expect()

	n.wait(20 * time.Minute)
	n.expect()
	n.views("/story", 50, 0)
	n.expect("/story", "Ada", "World")
}

func matchNewArticles(n *newsroom) {
	var nodes struct {
		Nodes map[string]struct{ Modules []struct{ Name string } }
	}
	n.server.Must(n.server.Indices.Do(n.Context(), http.MethodGet, "/_nodes/plugins", nil, &nodes))
	if !strings.Contains(fmt.Sprint(nodes), "{percolator}") {
		if output, ok := n.byline("alert", "add", "--webhook", n.webhook, "--match", "flood"); ok || !strings.Contains(output, "percolator module") {
			n.Errorf("on an engine without the percolator: %q", output)
		}
		return
	}
	now := n.server.Now()
	n.describe("/before", model.Metas{Title: "Flood warning", PubDate: now})
	n.server.Sync(n.site)
	n.add("--match", `(flood | "storm surge") -football`)
	n.add("--match", "ada econom*")
	for path, metas := range map[string]model.Metas{
		"/title":    {Title: "The FLOOD recedes", PubDate: now},
		"/phrase":   {Tags: []string{"storm surge"}, PubDate: now},
		"/apart":    {Tags: []string{"storm", "surge"}, PubDate: now},
		"/excluded": {Title: "Flood of goals", Section: "Football", PubDate: now},
		"/old":      {Title: "The flood of 1953", PubDate: now.AddDate(0, 0, -3)},
		"/index":    {Title: "Flood", PageType: "index", PubDate: now},
		"/both":     {Title: "Rates", Authors: []string{"Ada"}, Section: "Economy", PubDate: now},
	} {
		n.describe(path, metas)
	}
	if got := n.expect("/both", "/phrase", "/title")[0]; got.Text != "New on searches.example for “ada econom*”: <https://searches.example/both|Rates>, by Ada" {
		n.Errorf("got %+v", got)
	}

	n.server.Must(n.server.Indices.Do(n.Context(), http.MethodDelete, "/"+n.server.Prefix+"alerts", nil, nil))
	n.describe("/title", model.Metas{Title: "The flood is over", PubDate: now})
	n.describe("/apart", model.Metas{Tags: []string{"flood"}, PubDate: now})
	n.expect("/apart")
}

func retry(n *newsroom) {
	n.add("--spike", "page", "--min-views", "5")
	n.views("/a", 5, 0)
	n.answerWith(http.StatusInternalServerError)
	first := n.expect("/a")[0]
	n.expect()
	if output, _ := n.byline("alert", "list"); !strings.Contains(output, "answered 500") || strings.Contains(output, "secret") {
		n.Errorf("the list is %s", output)
	}
	n.answerWith(http.StatusOK)
	n.wait(time.Minute)
	if again := n.expect("/a")[0]; again.ID != first.ID {
		n.Errorf("the retry of %s is %s", first.ID, again.ID)
	}
	n.wait(2 * time.Minute)
	n.expect()
}

func manage(n *newsroom) {
	for want, flags := range map[string][]string{
		"either --spike or --match": nil, `"tag" is not one of`: {"--spike", "tag"}, "above 1": {"--spike", "page", "--factor", "0.5"},
		"belong to a spike": {"--match", "a", "--min-views", "3"}, "http or https": {"--spike", "page", "--webhook", "file:///a"},
	} {
		if output, ok := n.byline(append([]string{"alert", "add", "--webhook", n.webhook}, flags...)...); ok || !strings.Contains(output, want) {
			n.Errorf("%v said %q", flags, output)
		}
	}
	id := n.add("--spike", "page", "--min-views", "1")
	if output, ok := n.byline("alert", "test", id); !ok || n.expect("")[0].Type != "test" {
		n.Errorf("the test said %q", output)
	}
	if _, err := n.server.Alerts().Find(n.Context(), model.Site{ID: "another"}, id); model.CodeOf(err) != model.NotFound {
		n.Errorf("through another site: %v", err)
	}

	// The server evaluates by itself.
	n.server.Restart(apptest.With(func(config *app.Config) { config.AlertEvery = 200 * time.Millisecond }))
	n.views("/a", 1, 0)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		var list api.List[api.Alert]
		if n.server.Call(http.MethodGet, "/api/v1/sites/manage.example/alerts", nil, &list); !list.Rows[0].LastSent.IsZero() {
			break
		} else if time.Now().After(deadline) {
			n.Fatalf("nothing was sent: %+v", list)
		}
	}
	n.expect("/a")

	n.server.Must(n.server.Catalog.RemoveSite(n.Context(), n.site))
	n.server.Must(n.server.Alerts().Evaluate(n.Context(), func(string) bool { return false }))
	if left, err := n.server.Alerts().List(n.Context(), n.site); err != nil || len(left) > 0 {
		n.Errorf("a removed site has the alerts %v (%v)", left, err)
	}
}

func TestAnEngineWithoutThePercolator(t *testing.T) {
	lacking := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error": {"type": "mapper_parsing_exception", "reason": "No handler for type [percolator] declared on field [query]"}}`, http.StatusBadRequest)
	}))
	defer lacking.Close()
	client, err := engine.New(engine.Config{URLs: []string{lacking.URL}})
	if err == nil {
		service := alerts.Service{Indices: engine.NewIndices(client, "", nil), Clock: time.Now}
		_, err = service.Add(t.Context(), model.Site{}, alerts.Rule{Webhook: lacking.URL, Search: "flood"})
	}
	if model.CodeOf(err) != model.Invalid || !strings.Contains(err.Error(), "percolator module") {
		t.Errorf("got %v", err)
	}
}
