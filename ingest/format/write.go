package format

import (
	"strconv"
	"time"

	"byline/internal/model"
)

// AppendEvent appends s as one line of JSON, with its line break, which ReadFile and ReadBody read back.
func AppendEvent(dst []byte, s *model.Submission) []byte {
	dst = append(dst, '{')
	dst = appendText(dst, "id", s.ID)
	dst = appendTime(dst, "ts", s.Time)
	dst = appendText(dst, "site", s.Site)
	dst = appendText(dst, "action", s.Action)
	dst = appendText(dst, "url", s.URL)
	dst = appendText(dst, "referrer", s.Referrer)
	dst = appendText(dst, "visitor", s.Visitor)
	if s.Familiarity != model.UnknownReader {
		dst = strconv.AppendBool(appendKey(dst, "returning"), s.Familiarity == model.ReturningReader)
	}
	dst = appendText(dst, "device", s.Device)
	dst = appendText(dst, "country", s.Country)
	dst = appendText(dst, "segment", s.Segment)
	dst = appendText(dst, "user_agent", s.UserAgent)
	dst = appendText(dst, "ip", s.IP)
	dst = appendNumber(dst, "engaged_secs", s.EngagedSecs)
	dst = appendText(dst, "event_key", s.EventKey)
	dst = appendText(dst, "visitor_hash", s.VisitorHash)
	dst = appendText(dst, "metas_from", s.MetasFrom)
	if m := s.Metas; m != nil {
		dst = append(appendKey(dst, "metas"), '{')
		dst = appendText(dst, "title", m.Title)
		dst = appendList(dst, "authors", m.Authors)
		dst = appendText(dst, "section", m.Section)
		dst = appendList(dst, "tags", m.Tags)
		dst = appendTime(dst, "pub_date", m.PubDate)
		dst = appendText(dst, "page_type", m.PageType)
		dst = appendNumber(dst, "word_count", int64(m.WordCount))
		dst = appendList(dst, "aliases", m.Aliases)
		dst = append(dst, '}')
	}
	return append(dst, '}', '\n')
}

func appendKey(dst []byte, key string) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return append(append(append(dst, '"'), key...), '"', ':')
}

func appendText(dst []byte, key, value string) []byte {
	if value == "" {
		return dst
	}
	return appendQuoted(appendKey(dst, key), value)
}

func appendNumber(dst []byte, key string, n int64) []byte {
	if n == 0 {
		return dst
	}
	return strconv.AppendInt(appendKey(dst, key), n, 10)
}

func appendTime(dst []byte, key string, t time.Time) []byte {
	if t.IsZero() {
		return dst
	}
	return append(t.UTC().AppendFormat(append(appendKey(dst, key), '"'), time.RFC3339Nano), '"')
}

func appendList(dst []byte, key string, items []string) []byte {
	if len(items) == 0 {
		return dst
	}
	dst = appendKey(dst, key)
	before := byte('[')
	for _, item := range items {
		dst, before = appendQuoted(append(dst, before), item), ','
	}
	return append(dst, ']')
}

// appendQuoted writes a JSON string. encoding/json would allocate for each.
func appendQuoted(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	s = repaired(s)
	dst = append(dst, '"')
	start := 0
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			dst, start = append(append(dst, s[start:i]...), '\\', c), i+1
		case c < ' ':
			dst, start = append(append(dst, s[start:i]...), '\\', 'u', '0', '0', hex[c>>4], hex[c&15]), i+1
		}
	}
	return append(append(dst, s[start:]...), '"')
}
