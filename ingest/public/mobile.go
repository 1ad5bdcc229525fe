package public

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"byline/api/httpx"
	"byline/ingest/metadata"
	"byline/internal/model"
)

const (
	// About 15,000 events, which is weeks of reading offline.
	maxBatchBytes       = 8 << 20
	maxBatchEvents      = 50_000
	defaultMobileMaxAge = 7 * 24 * time.Hour
	// The advertising id of everyone who has opted out of having one.
	noAdvertisingID = "00000000-0000-0000-0000-000000000000"
)

// collectMobile takes the queue of Parse.ly's Android or iOS client. Bad events are dropped one by one,
// since after any error Android sends its whole queue again.
func (c *Collectors) collectMobile(w http.ResponseWriter, r *http.Request) error {
	in := c.begin(r, dialect{source: "parsely-mobile", maxEngagedSecs: 3600, maxAge: cmp.Or(c.config.MobileMaxAge, defaultMobileMaxAge), terse: true})
	var hits []hit
	var sent int
	err := httpx.WithBody(r, maxBatchBytes, func(body []byte) error {
		return eachQueued(body, func(event []byte) {
			sent++
			if h, err := in.readEvent(event, readMobile); err == nil {
				hits = append(hits, h)
			} else {
				in.count(Malformed, 1)
			}
		})
	})
	if err != nil {
		return in.malformed(err)
	}
	bringBack(hits, in.now)
	for i := range hits {
		if outcome, err := in.add(&hits[i]); outcome == "" || outcome == RateLimited {
			return err
		}
	}
	if err := in.flush(); err != nil {
		return err
	}
	return httpx.JSON(w, http.StatusOK, map[string]int{"accepted": in.accepted, "dropped": sent - in.accepted})
}

// eachQueued cuts {"events": [...]} into its events. Parsed whole, a large batch would take many times its size.
func eachQueued(body []byte, visit func(event []byte)) error {
	invalid := model.Errorf(model.Invalid, `the body must be {"events": [...]}`)
	decoder := json.NewDecoder(bytes.NewReader(body))
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return invalid
	}
	var event json.RawMessage
	for key, _ := decoder.Token(); key != "events"; key, _ = decoder.Token() {
		if key == nil || decoder.Decode(&event) != nil {
			return invalid
		}
	}
	if token, _ := decoder.Token(); token != json.Delim('[') {
		return invalid
	}
	for count := 0; decoder.More(); count++ {
		if count == maxBatchEvents {
			return model.Errorf(model.TooLarge, "a batch may hold %d events", maxBatchEvents)
		}
		if decoder.Decode(&event) != nil {
			return invalid
		}
		visit(event)
	}
	return nil
}

func readMobile(event *fastjson.Value, userAgent string) (h hit) {
	h.Submission = model.Submission{
		Site: text(event, "idsite"), Action: cmp.Or(text(event, "action"), model.Pageview),
		URL: text(event, "url"), Referrer: text(event, "urlref"), Visitor: text(event, "data", "parsely_site_uuid"),
		Time: epochMillis(event.GetFloat64("data", "ts")), EngagedSecs: wholeSecs(event.GetFloat64("inc")),
		Familiarity: familiarity(event.GetFloat64("sid"), event.GetFloat64("sts"), event.GetFloat64("slts")),
		// The user agent is an HTTP library's, and would pass for a bot's.
		Device: "mobile",
		// Whether a time needs correcting depends on when its batch is sent, so a copy may be judged otherwise.
		Corrected: true,
	}
	if strings.Contains(userAgent, "iPad") {
		h.Device = "tablet"
	}
	if h.Visitor == noAdvertisingID {
		h.Visitor = ""
	}
	// An id made from the address would change between two sendings of a queue.
	h.unaddressed = h.Visitor == ""
	if !h.Time.IsZero() {
		h.ID = text(event, "data", "ts") + " " + text(event, "pvid") + " " + text(event, "tt")
	}
	if h.Action == model.Pageview {
		h.head = metadata.Parsely(event.Get("metadata"))
	}
	return h
}

// bringBack corrects a phone whose clock is ahead. A batch does not say when it was sent,
// so its latest event is taken to have just happened. Events from before the clock went wrong stay.
func bringBack(hits []hit, now time.Time) {
	latest := now
	for i := range hits {
		if hits[i].Time.After(latest) {
			latest = hits[i].Time
		}
	}
	for i := range hits {
		if hits[i].Time.After(now) {
			hits[i].Time = now.Add(-min(latest.Sub(hits[i].Time), maxWebAge))
		}
	}
}
