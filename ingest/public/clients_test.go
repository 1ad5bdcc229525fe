package public

import (
	"fmt"
	"image/gif"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"byline/internal/model"
)

func pixelQuery(at time.Time, pairs ...string) string {
	query := url.Values{
		"idsite": {"example.com"}, "action": {"pageview"}, "url": {"https://example.com/a"}, "urlref": {"https://www.google.com/"},
		"rand": {fmt.Sprint(at.UnixMilli())}, "u": {"pid=3f3f"}, "pvid": {"view-1"}, "sid": {"1"}, "slts": {"0"}, "title": {"A | Example"},
		"date": {"Mon Mar 15 2027 12:00:00 GMT+0000 (Coordinated Universal Time)"}, "screen": {"1920x1080|1920x1040|24"}, "data": {"{}"},
	}
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	return query.Encode()
}

func TestPixel(t *testing.T) {
	r := newRig(t, Config{TrustedProxies: proxies, CountryHeader: "Country"})
	pixel := func(path string, pairs ...string) reply {
		return r.do(http.MethodGet, path+"?"+pixelQuery(noon, pairs...), "", "Peer", "10.0.0.1:1", "Country", "DE")
	}
	got := pixel("/plogger/", "metadata", `{"title":"A","authors":["Ada"],"type":"post","pub_date":"2027-03-15T08:00:00Z"}`)
	view := r.one(got)
	if picture, err := gif.Decode(got.Body); err != nil || picture.Bounds().Dx() != 1 {
		t.Errorf("the answer is no pixel: %v", err)
	}
	want := model.Visit{
		Visitor: r.one(r.track(object{"visitor": "pid=3f3f"})).Visitor, Familiarity: model.NewReader, URL: "https://example.com/a",
		Referrer: "https://www.google.com/", UserAgent: chrome, Country: "DE", Source: "parsely-pixel",
	}
	if *view.Visit != want || !got.Descriptions[0].Metas.Equal(&model.Metas{Title: "A", Authors: []string{"Ada"}, PageType: "post", PubDate: noon.Add(-4 * time.Hour)}) {
		t.Errorf("got %+v and %+v", view.Visit, got.Descriptions)
	}
	if again := r.one(pixel("/plogger")); again.Key != view.Key || again.Millis != view.Millis {
		t.Error("a repeated pixel is another event")
	}
	if beat := r.one(pixel("/plogger/", "action", "heartbeat", "inc", "150", "tt", "450000")); beat.EngagedSecs != 150 || beat.Action != model.Heartbeat {
		t.Errorf("the heartbeat is %+v", beat)
	}
	if fast := r.one(pixel("/plogger/", "rand", fmt.Sprint(noon.AddDate(1, 0, 0).UnixMilli()))); fast.Millis != noon.UnixMilli() {
		t.Error("a wrong clock was believed")
	}
	if old := r.one(pixel("/plogger/", "u", "", "data", `{"parsely_site_uuid":"pid=3f3f"}`)); old.Visitor != view.Visitor {
		t.Error("an older tracker's visitor was not found")
	}
	if video := pixel("/plogger/", "action", "videostart", "url", "https://example.com/v", "metadata", `{"title":"Clip"}`); len(video.Descriptions) != 0 {
		t.Error("a video described its page")
	}
	if optout := r.one(pixel("/plogger/", "u", "OPTOUT")); optout.Source != "parsely-pixel-cookieless" {
		t.Errorf("OPTOUT gave %+v", optout.Visit)
	}
	if private := r.one(pixel("/px/", "u", "OPTOUT")); private.Country != "" || private.Visitor != 0 {
		t.Errorf("/px/ used the address: %+v", private.Visit)
	}
	for days, want := range map[int]model.Familiarity{2: model.ReturningReader, 40: model.NewReader} {
		last := fmt.Sprint(noon.AddDate(0, 0, -days).UnixMilli())
		if event := r.one(pixel("/plogger/", "sid", "2", "sts", fmt.Sprint(noon.UnixMilli()), "slts", last)); event.Familiarity != want {
			t.Errorf("after %d days the reader is %v", days, event.Familiarity)
		}
	}
	if got := pixel("/plogger/", "url", "https://other.example/"); got.Code != http.StatusForbidden {
		t.Errorf("another domain gave %d", got.Code)
	}
}

func TestAMP(t *testing.T) {
	r := newRig(t, Config{})
	base := fmt.Sprintf("/plogger/?rand=%d&idsite=example.com&ampid=amp-1&urlref=&title=A;B&url=%s", noon.UnixMilli(),
		url.QueryEscape("https://example-com.cdn.ampproject.org/v/s/example.com/a/amp?amp_js_v=0.1"))
	view := r.one(r.do(http.MethodGet, base+`&action=pageview&metadata={"canonical_url":"https%3A%2F%2Fexample.com%2Fa"}`, ""))
	beat := r.one(r.do(http.MethodGet, base+"&action=heartbeat&tt=10&inc=10", ""))
	if view.URL != "https://example.com/a" || *beat.Visit != *view.Visit || beat.EngagedSecs != 10 || view.Source != "parsely-pixel" {
		t.Errorf("got %+v and %+v", view.Visit, beat.Visit)
	}
}

func queued(at time.Time, fields object) object {
	event := object{
		"idsite": "example.com", "action": "pageview", "url": "https://example.com/a", "urlref": "",
		"data": object{"ts": at.UnixMilli(), "parsely_site_uuid": "phone-1", "os": "android"},
	}
	maps.Copy(event, fields)
	return event
}

func TestMobile(t *testing.T) {
	r := newRig(t, Config{})
	flush := func(events ...any) reply {
		return r.do(http.MethodPost, "/mobileproxy", encode(object{"events": events}), "User-Agent", "okhttp/4.12.0")
	}
	offline := noon.AddDate(0, 0, -3)
	queue := []any{
		queued(offline, object{"metadata": object{"title": "A", "authors": []string{"Ada"}, "pub_date_tmsp": offline.Unix()}}),
		queued(offline, object{"action": "heartbeat", "inc": 11, "tt": 11_000}),
		queued(noon, object{"idsite": "other.example", "url": "https://other.example/", "metadata": object{"title": "B", "pub_date": "1804060000"}}),
		queued(noon.AddDate(0, 0, -8), nil), queued(noon, object{"idsite": "unknown.example"}), queued(noon, object{"url": 5}), "junk",
	}
	first := flush(queue...)
	if first.Code != http.StatusOK || len(first.Events) != 3 || strings.TrimSpace(first.Body.String()) != `{"accepted":3,"dropped":4}` {
		t.Fatalf("got %d %s", first.Code, first.Body)
	}
	if view := first.Events[0]; view.Millis != offline.UnixMilli() || view.Device != "mobile" || view.Source != "parsely-mobile" || first.Events[1].EngagedSecs != 11 {
		t.Errorf("got %+v", first.Events)
	}
	if !first.Descriptions[0].Metas.PubDate.Equal(offline) || !first.Descriptions[1].Metas.PubDate.IsZero() {
		t.Errorf("the descriptions are %+v", first.Descriptions)
	}
	r.now = noon.Add(48 * time.Hour)
	if again := flush(queue...); !slices.EqualFunc(first.Events, again.Events, func(a, b model.Event) bool { return a.Key == b.Key && a.Millis == b.Millis }) {
		t.Error("a queue that was sent again has other events")
	}

	fast := r.now.AddDate(1, 0, 0)
	got := flush(queued(fast.Add(-5*time.Second), nil), queued(fast, nil))
	if len(got.Events) != 2 || got.Events[0].Millis != r.now.UnixMilli()-5000 || !got.Events[0].Restamped {
		t.Errorf("a fast clock gave %+v", got.Events)
	}

	var long []any
	for i := range 3 * readerBurst { // the stale ones must not spend the reader's budget, and block the queue
		long = append(long, queued(r.now.Add(time.Duration(i-3*readerBurst)*time.Hour), nil))
	}
	if got := flush(long...); len(got.Events) != 7*24 {
		t.Errorf("a long queue gave %d and %d events", got.Code, len(got.Events))
	}
	r.log.fail = model.Errorf(model.Unavailable, "down")
	if got := flush(queued(r.now, nil)); got.Code != http.StatusServiceUnavailable {
		t.Errorf("with the log down, the phone was told %d", got.Code)
	}
}

func TestPlausible(t *testing.T) {
	r := newRig(t, Config{PlausibleGoals: []string{"Signup"}})
	send := func(event object) reply { return r.do(http.MethodPost, "/api/event", encode(event)) }
	const page = "https://www.example.com/a"
	view := r.one(send(object{"n": "pageview", "u": page, "d": "www.example.com, example.com,all.example", "r": "https://t.co/", "p": `{"segment":"member"}`}))
	if view.Source != "plausible-cookieless" || view.Referrer != "https://t.co/" || view.Segment != "member" || view.Millis != noon.UnixMilli() {
		t.Errorf("the view is %+v", view.Visit)
	}
	beat := r.one(send(object{"name": "engagement", "url": page, "e": 12_600, "sd": 40, "props": object{"segment": "member"}}))
	if beat.Action != model.Heartbeat || beat.EngagedSecs != 13 || *beat.Visit != *view.Visit {
		t.Errorf("the engagement is %+v of %+v", beat, beat.Visit)
	}
	for name, want := range map[string]string{"Signup": model.Conversion, "File Download": "file download"} {
		if event := r.one(send(object{"n": name, "u": page, "d": "example.com", "r": nil})); event.Action != want {
			t.Errorf("%s became %s", name, event.Action)
		}
	}
	if got := send(object{"n": "pageview", "u": "https://copy.example/", "d": "example.com"}); got.Code != 202 || len(got.Events) != 0 || got.Header().Get("X-Plausible-Dropped") != "1" {
		t.Errorf("another domain gave %d %v", got.Code, got.Header())
	}
	if got := send(object{"u": page}); got.Code != http.StatusBadRequest {
		t.Errorf("no name gave %d", got.Code)
	}
}
