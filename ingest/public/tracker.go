package public

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/valyala/fastjson"

	"byline/ingest/metadata"
	"byline/internal/model"
)

// The tracker reports every ten seconds, or later if its page is too busy to run timers.
var trackerDialect = dialect{source: "tracker", maxEngagedSecs: 60, maxAge: maxWebAge}

// collectTracker answers with the canonical URL, which the view's later events carry in place of its tags.
func (c *Collectors) collectTracker(w http.ResponseWriter, r *http.Request) error {
	in := c.begin(r, trackerDialect)
	h, err := in.readBody(r, readTracker)
	if err == nil {
		err = in.take(&h)
	}
	if err != nil {
		return err
	}
	return answer(w, http.StatusAccepted, "text/plain; charset=utf-8", h.head.Link)
}

func readTracker(event *fastjson.Value, userAgent string) (h hit) {
	h.Submission = model.Submission{
		Site: text(event, "site"), ID: text(event, "id"), Action: text(event, "action"),
		URL: text(event, "url"), Referrer: text(event, "referrer"),
		Visitor: text(event, "visitor"), Segment: text(event, "segment"), UserAgent: userAgent,
		Time: epochMillis(event.GetFloat64("ts")), EngagedSecs: wholeSecs(event.GetFloat64("engaged_secs")),
	}
	h.Derived = h.Visitor == "" // the tracker's ids are random, and tell readers apart by themselves
	h.sent = cmp.Or(epochMillis(event.GetFloat64("sent")), h.Time)
	if event.GetBool("returning") {
		h.Familiarity = model.ReturningReader
	} else if event.Exists("returning") {
		h.Familiarity = model.NewReader
	}
	if event.GetBool("touch") && strings.Contains(userAgent, "Macintosh") { // an iPad passes for a Mac
		h.Device = "tablet"
	}
	h.head.Link = text(event, "canonical")
	for _, tag := range event.GetArray("head") {
		h.tags = append(h.tags, metadata.Tag{Name: text(tag, "0"), Content: text(tag, "1")})
	}
	return h
}
