package format

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"byline/internal/model"
)

// parselyMemory is how long after a visit Parse.ly still calls a reader returning.
const parselyMemory = 30 * 24 * time.Hour

// readParsely translates a record of Parse.ly's Data Pipeline.
func (e *jsonEvent) readParsely(object *fastjson.Value) {
	e.calendar.zone = time.UTC // its times name no zone, and are documented as UTC
	var session, lastSession, received *fastjson.Value
	object.GetObject().Visit(func(key []byte, value *fastjson.Value) {
		switch string(key) {
		case "apikey":
			// It is usually the domain. Any other is passed on, to be refused as an unknown site.
			apikey := e.keep(value.GetStringBytes())
			if e.set("site", apikey) != nil {
				e.record.Submission.Site = repaired(apikey)
			}
		case "event_id":
			e.take("id", aString, value)
		case "ts_action":
			e.take("ts", aString, value)
		case "timestamp_info_nginx_ms":
			received = value
		case "action":
			e.take("action", aString, value)
		case "url":
			e.take("url", aString, value)
		case "referrer":
			e.take("referrer", aString, value)
		case "visitor_site_id":
			e.take("visitor", aStringOrNumber, value)
		case "visitor_ip":
			e.take("ip", aString, value)
		case "user_agent":
			e.take("user_agent", aString, value)
		case "ua_devicetype":
			e.take("device", aString, value)
		case "ip_country":
			e.take("country", aString, value)
		case "engaged_time_inc":
			e.take("engaged_secs", aStringOrNumber, value)
		case "metadata_canonical_url":
			e.record.Canonical = repaired(e.keep(value.GetStringBytes()))
		case "session_id":
			session = value
		case "ts_session_last":
			lastSession = value
		case "session_last_session_timestamp":
			if value.Type() == fastjson.TypeNumber {
				lastSession = value
			}
		default:
			e.readParselyMeta(key, value)
		}
	})
	s := &e.record.Submission
	if s.Time.IsZero() {
		e.take("ts", aStringOrNumber, received)
	}
	e.record.Local = false
	s.Familiarity = ParselyFamiliarity(int(wholeNumber(session)), e.optionalTime(lastSession), s.Time)
	if s.Visitor == "OPTOUT" { // shared by everyone without cookies
		s.Visitor, s.Familiarity = "", model.UnknownReader
	}
	if s.IP == "0.0.0.0" { // the site had address tracking off
		s.IP = ""
	}
	if !slices.Contains(model.Vocabulary[model.Device], s.Device) {
		s.Device = ""
	}
	if s.Action == "videostart" || s.Action == "vheartbeat" {
		s.Metas, e.record.Canonical = nil, "" // they describe the video, not the page that shows it
	}
}

func (e *jsonEvent) readParselyMeta(key []byte, value *fastjson.Value) {
	switch string(key) {
	case "metadata_title":
		e.take("title", aStringOrNumber, value)
	case "metadata_authors":
		e.take("authors", aList, value)
	case "metadata_section":
		e.take("section", aStringOrNumber, value)
	case "metadata_tags":
		e.take("tags", aList, value)
	case "metadata_full_content_word_count":
		e.take("word_count", aStringOrNumber, value)
	case "metadata_pub_date_tmsp":
		if published := e.optionalTime(value); !published.IsZero() {
			e.metas().PubDate = published
		}
	case "metadata_page_type":
		switch string(value.GetStringBytes()) {
		case "":
		case "post":
			e.metas().PageType = "post"
		default:
			e.metas().PageType = "index"
		}
	}
}

// wholeNumber reads a number however it is spelled, such as 1.0, 1.4592096E12 or "2". Anything else is 0.
func wholeNumber(value *fastjson.Value) int64 {
	if value == nil {
		return 0
	}
	n, _ := strconv.ParseFloat(strings.Trim(value.String(), `"`), 64)
	return int64(n)
}

// optionalTime reads epoch milliseconds or text. Parse.ly writes 0 or null for "none".
func (e *jsonEvent) optionalTime(value *fastjson.Value) time.Time {
	if text := value.GetStringBytes(); len(text) > 0 {
		if t, _, err := e.calendar.parse(string(text)); err == nil && t.Unix() != 0 {
			return t
		}
	} else if millis := wholeNumber(value); millis != 0 {
		return time.UnixMilli(millis).UTC()
	}
	return time.Time{}
}

// ParselyFamiliarity reads the number of a visitor's session, and when the last one was. Either may be zero.
func ParselyFamiliarity(session int, lastSession, now time.Time) model.Familiarity {
	switch {
	case session == 1 || !lastSession.IsZero() && now.Sub(lastSession) > parselyMemory:
		return model.NewReader
	case session > 1 || !lastSession.IsZero():
		return model.ReturningReader
	}
	return model.UnknownReader
}
