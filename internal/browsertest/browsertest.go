// Package browsertest drives a real, headless Chromium for tests. A missing browser fails the test.
//
// The browser reaches nothing but loopback: every name under .example resolves to it, and no other resolves.
package browsertest

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// UserAgent is an ordinary browser's. Headless Chromium's own would be filtered as a bot's.
const UserAgent = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"

// patience bounds each step. It is generous, as a loaded machine may take many seconds to start a browser.
const patience = 90 * time.Second

// Tab is one page of a browser. Its methods fail the test on any error.
type Tab struct {
	// Context lets a test call chromedp directly.
	Context context.Context
	t       testing.TB
}

// Start launches a browser with an empty profile, and returns its first tab. It ends with the test.
func Start(t testing.TB, extra ...chromedp.ExecAllocatorOption) *Tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(find(t)),
		chromedp.UserAgent(UserAgent),
		chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium's sandbox refuses to run as root
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP *.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	)
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(options, extra...)...)
	t.Cleanup(stop)
	return open(t, allocator)
}

func find(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("this test needs a real browser: install Chromium, and put it on PATH")
	return ""
}

func open(t testing.TB, parent context.Context, options ...chromedp.ContextOption) *Tab {
	t.Helper()
	ctx, cancel := chromedp.NewContext(parent, options...)
	t.Cleanup(cancel)
	// The first action creates the tab and ties it to its context, so that one cannot have a deadline.
	defer time.AfterFunc(patience, cancel).Stop()
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("opening a tab: %v", err)
	}
	return &Tab{Context: ctx, t: t}
}

// NewTab opens another tab, with the same cookies.
func (tab *Tab) NewTab(options ...chromedp.ContextOption) *Tab {
	tab.t.Helper()
	return open(tab.t, tab.Context, options...)
}

// NewProfile opens a tab that shares no cookies or storage, for t, which may be a subtest.
func (tab *Tab) NewProfile(t testing.TB) *Tab {
	t.Helper()
	return open(t, tab.Context, chromedp.WithNewBrowserContext())
}

// Run performs an action in a tab, and returns its value.
func Run[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.Context, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		tab.t.Fatalf("browser: %v", err)
	}
	return value
}

// Do performs actions in order.
func (tab *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	Run(tab, chromedp.Steps(steps...))
}

// Visit loads a URL.
func (tab *Tab) Visit(url string) {
	tab.t.Helper()
	tab.Do(chromedp.Navigate(url))
}

// Eval returns the value of a JavaScript expression, awaited if it is a promise.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return Run(tab, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Exec runs JavaScript statements, which may use await.
func (tab *Tab) Exec(statements string) {
	tab.t.Helper()
	Eval[bool](tab, "(async () => {"+statements+"\n;return true})()")
}

// Await returns once a JavaScript expression is truthy, also across a navigation.
func (tab *Tab) Await(expression string) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.Context, patience)
	defer cancel()
	var last error
	for ctx.Err() == nil {
		holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if holds {
			return
		}
		if ctx.Err() == nil {
			last = err
		}
		time.Sleep(20 * time.Millisecond)
	}
	tab.t.Fatalf("the browser never had %s (last error: %v)", expression, last)
}

// Named returns a loopback server's URL under a host name that ends in .example.
func Named(serverURL, host string) string {
	return strings.Replace(serverURL, "127.0.0.1", host, 1)
}
