package public

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"byline/ingest/format"
	"byline/ingest/metadata"
	"byline/internal/model"
)

var pixelDialect = dialect{source: "parsely-pixel", maxEngagedSecs: 3600, maxAge: maxWebAge, terse: true}

const transparentGIF = "GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff!\xf9\x04\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"

// ampCache matches the part of an AMP cache's URL that comes before the publisher's host.
var ampCache = regexp.MustCompile(`^https://[^/]+\.(?:cdn\.ampproject\.org|bing-amp\.com)/[cv]/(?:s/)?`)

// collectPixel takes Parse.ly's web and AMP trackers. A site that asked Parse.ly to ignore addresses uses /px/.
func (c *Collectors) collectPixel(w http.ResponseWriter, r *http.Request) error {
	in := c.begin(r, pixelDialect)
	if len(r.URL.RawQuery) > maxEventBytes {
		return in.malformed(model.Errorf(model.TooLarge, "the query is over the limit of %d KiB", maxEventBytes>>10))
	}
	h := readPixel(r.URL.RawQuery, in.sender.userAgent)
	h.unaddressed = strings.HasPrefix(r.URL.Path, "/px")
	if err := in.take(&h); err != nil {
		return err
	}
	return answer(w, http.StatusOK, "image/gif", transparentGIF)
}

func readPixel(query, userAgent string) (h hit) {
	// Not url.ParseQuery, which refuses the semicolons that AMP leaves in, and decodes what is not needed.
	raw := make(map[string]string, 32)
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		raw[name] = value
	}
	param := func(name string) string {
		value, err := url.QueryUnescape(raw[name])
		if err != nil {
			return raw[name]
		}
		return value
	}
	number := func(name string) float64 {
		if raw[name] == "" {
			return 0
		}
		value, _ := strconv.ParseFloat(raw[name], 64) // what is no number is absent
		return value
	}

	h.Submission = model.Submission{
		Site: param("idsite"), Action: cmp.Or(param("action"), model.Pageview), URL: param("url"), Referrer: param("urlref"),
		Visitor: param("u"), UserAgent: userAgent, Time: epochMillis(number("rand")),
		EngagedSecs: wholeSecs(number("inc")), Familiarity: familiarity(number("sid"), number("sts"), number("slts")),
	}
	if h.Visitor == "" {
		h.Visitor = cmp.Or(fastjson.GetString([]byte(param("data")), "parsely_site_uuid"), param("ampid"))
	}
	if h.Visitor == "OPTOUT" { // shared by everyone without cookies
		h.Visitor, h.Familiarity = "", model.UnknownReader
	}
	if raw["ampid"] != "" {
		h.URL = ampCache.ReplaceAllLiteralString(h.URL, "https://")
	}
	if h.sent = h.Time; raw["rand"] != "" {
		h.ID = raw["rand"] + " " + raw["pvid"] + " " + raw["tt"]
	}
	if h.Action == model.Pageview { // on video events, the metadata is the video's
		h.head = metadata.ReadParsely(param("metadata"))
		h.head.Title = cmp.Or(h.head.Title, param("title"))
	}
	return h
}

// familiarity reads Parse.ly's count of sessions, and the starts of this one and the last in milliseconds.
func familiarity(sessions, start, lastStart float64) model.Familiarity {
	return format.ParselyFamiliarity(int(min(sessions, 2)), epochMillis(lastStart), epochMillis(start))
}
