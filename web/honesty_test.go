package web_test

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func (n *newsroom) testBadQuestions(t *testing.T) {
	v := n.signedIn(t, "", n.AdminToken)
	for path, cause := range map[string]string{
		"/history?byline=Ada": "Unknown parameter", "/history?range=ages": "Unknown range", "/history?from=soon": "not a date",
		"/history?device=toaster": "toaster", "/top/colour": "Unknown thing", "/top/page?skip=-1": "export it", "?window=year": "Unknown window",
		"/details/device?key=toaster": "toaster", "/details/page?key=%00": "", "/details/author?key=Ada&author=Ben": "another",
	} {
		v.want(v.get(north+path), http.StatusBadRequest, cause)
	}
}

func (n *newsroom) testFailingPanel(t *testing.T) {
	v := n.signedIn(t, "", n.AdminToken)
	// Each filter is new, so that no answer is shared with an earlier question.
	n.block(t, `"field":"metas.authors"`)
	got := v.get(north + "/history?country=DE")
	v.want(got, http.StatusOK, `data-figure="page_views">6<`, "Flood defences hold")
	if failed := strings.Count(got.body, "Not available"); failed != 1 {
		t.Errorf("%d panels failed, want only the authors", failed)
	}

	n.block(t, "_msearch")
	got = v.get(north + "?country=DE&country=FR")
	v.want(got, http.StatusServiceUnavailable, "No figures to show", "tries again")
	if strings.Contains(got.body, "data-figure") || strings.Contains(got.body, "data-tips") {
		t.Errorf("an outage has figures: %s", got.body)
	}
}

func (n *newsroom) testLag(t *testing.T) {
	v := n.signedIn(t, "", n.AdminToken)
	n.block(t, "_bulk")
	n.Send(n.site, `{"url": "https://north.example/stuck", "visitor": "waiting"}`)
	got := v.get(north)
	for deadline := time.Now().Add(time.Minute); !strings.Contains(got.body, "Catching up") && time.Now().Before(deadline); got = v.get(north) {
		n.SetTime(present.Add(20 * time.Minute))
		time.Sleep(100 * time.Millisecond)
	}
	v.want(got, http.StatusOK, "Catching up", "not counted yet")
	if strings.Contains(got.body, "No readers in the last") {
		t.Error("lag looks like a quiet site")
	}
}
