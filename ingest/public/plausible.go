package public

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"byline/internal/model"
	"byline/internal/rules"
)

// Its tracker reports when the page is hidden, and counts all the time before, active or not.
var plausibleDialect = dialect{source: "plausible", maxEngagedSecs: 30 * 60, terse: true}

// An event may name a site and the roll-ups that it belongs to.
const maxPlausibleSites = 10

// collectPlausible answers 202 for an event that it drops too, as Plausible's clients expect.
func (c *Collectors) collectPlausible(w http.ResponseWriter, r *http.Request) error {
	in := c.begin(r, plausibleDialect)
	h, err := in.readBody(r, readPlausible)
	if err != nil {
		return err
	}
	if h.Action == "" || h.URL == "" {
		return in.malformed(model.Errorf(model.Invalid, "an event needs a name and a url"))
	}
	if slices.Contains(c.config.PlausibleGoals, h.Action) {
		h.Action = model.Conversion
	}
	for _, domain := range plausibleSites(&h) {
		copied := h
		copied.Site = domain
		if outcome, err := in.add(&copied); err != nil && outcome != UnknownSite && outcome != Foreign {
			return err
		}
	}
	if err := in.flush(); err != nil {
		return err
	}
	if in.accepted == 0 {
		w.Header().Set("X-Plausible-Dropped", "1")
	}
	return answer(w, http.StatusAccepted, "text/plain; charset=utf-8", "ok")
}

// plausibleSites lists each site once, however it is spelled.
func plausibleSites(h *hit) (domains []string) {
	if h.Site == "" {
		link, _ := rules.Site{}.Link(h.URL) // a bad URL names no site
		return []string{link.Host}
	}
	for _, name := range strings.SplitN(h.Site, ",", maxPlausibleSites) {
		if domain, _ := rules.Domain(name); !slices.Contains(domains, domain) {
			domains = append(domains, domain)
		}
	}
	return domains
}

func readPlausible(event *fastjson.Value, userAgent string) (h hit) {
	either := func(short, long string) string { return cmp.Or(text(event, short), text(event, long)) }
	h.Submission = model.Submission{
		Site: either("d", "domain"), Action: either("n", "name"), URL: either("u", "url"), Referrer: either("r", "referrer"),
		UserAgent: userAgent,
	}
	if h.Action == "engagement" {
		h.Action, h.EngagedSecs = model.Heartbeat, wholeSecs(event.GetFloat64("e")/1000)
	}
	props := cmp.Or(event.Get("p"), event.Get("props"), event.Get("m"), event.Get("meta"))
	h.Segment = cmp.Or(text(props, "segment"), fastjson.GetString(props.GetStringBytes(), "segment"))
	return h
}
