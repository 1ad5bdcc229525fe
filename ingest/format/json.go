package format

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/valyala/fastjson"

	"byline/internal/model"
)

// parsers keeps their buffers between requests, most of which hold one event.
var parsers fastjson.ParserPool

// ReadMetas reads a page's metadata from a JSON object.
func ReadMetas(text []byte, zone *time.Location) (model.Metas, error) {
	if len(text) > MaxRecordBytes {
		return model.Metas{}, errTooLong
	}
	object, err := parseObject(new(fastjson.Parser), text)
	if err != nil {
		return model.Metas{}, invalid("metas: %w", err)
	}
	event := jsonEvent{fields: &fields{calendar: calendar{zone: cmp.Or(zone, time.UTC)}}}
	if event.readMetas(object); event.err != nil {
		return model.Metas{}, event.err
	}
	return *event.metas(), nil
}

func (r *reader) translateJSON(parser *fastjson.Parser, text []byte) error {
	object, err := parseObject(parser, text)
	if err != nil {
		return err
	}
	if r.format == "" {
		r.format = dialect(object)
	}
	event := jsonEvent{fields: &r.fields, validUTF8: !hasByteEscape(text) && utf8.Valid(text)}
	// An event's text is mostly values; a record longer than this is mostly fields that we ignore.
	const typicalText = 768
	event.text.Grow(min(len(text), typicalText))
	switch r.format {
	case Parsely:
		event.readParsely(object)
	case Caddy:
		event.readCaddy(object, r.domain)
	default:
		event.readNative(object)
	}
	return event.err
}

// dialect tells whose record an object is, or returns "" if it cannot.
func dialect(object *fastjson.Value) string {
	switch {
	case !object.Exists("ts") && (object.Exists("ts_action") || object.Exists("timestamp_info_nginx_ms")):
		return Parsely
	case object.Exists("url"):
		return JSON
	case object.Exists("request", "uri") || object.Exists("level") && object.Exists("msg"):
		return Caddy
	}
	return ""
}

func parseObject(parser *fastjson.Parser, text []byte) (*fastjson.Value, error) {
	if hasByteEscape(text) {
		text = withoutByteEscapes(text)
	}
	// Files that were joined with cat keep their byte-order marks, and lines cut from an array their commas.
	text = bytes.TrimSuffix(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte(","))
	value, err := parser.ParseBytes(text)
	if err != nil {
		// fastjson's message would repeat the line, which may hold a reader's address.
		if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
			return nil, invalid("not valid JSON: %w", err)
		}
		return nil, invalid("the JSON is nested more than %d deep", fastjson.MaxDepth)
	}
	if value.Type() != fastjson.TypeObject {
		return nil, invalid("expected a JSON object, not %s", describe(value))
	}
	return value, nil
}

func hasByteEscape(text []byte) bool { return bytes.Contains(text, []byte(`\x`)) }

// withoutByteEscapes rewrites the \xNN that nginx puts in JSON logs, and JSON does not know.
func withoutByteEscapes(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] != '\\' || i+1 == len(text) {
			out = append(out, text[i])
			continue
		}
		c, ok := byteEscape(string(text[i:min(i+4, len(text))]))
		switch {
		case !ok:
			out = append(out, text[i], text[i+1])
			i++
		case c < utf8.RuneSelf:
			out = append(append(out, `\u00`...), text[i+2:i+4]...)
			i += 3
		default:
			out = append(out, c)
			i += 3
		}
	}
	return out
}

// byteEscape decodes the \xNN at the start of s.
func byteEscape(s string) (byte, bool) {
	if len(s) < 4 || s[:2] != `\x` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:4], 16, 8)
	return byte(n), err == nil
}

// jsonEvent fills one record from a parsed object, and keeps the first fault.
type jsonEvent struct {
	*fields
	text      strings.Builder // backs all the record's strings, so that they take one allocation
	validUTF8 bool
	err       error
}

// shape is the JSON that a field accepts.
type shape uint8

const (
	aString shape = iota
	aStringOrNumber
	aBoolean
	aList
)

func (e *jsonEvent) readNative(object *fastjson.Value) {
	object.GetObject().Visit(func(key []byte, value *fastjson.Value) {
		// Each name is spelled out, because a string made from key would be allocated.
		switch string(key) {
		case "id":
			e.take("id", aStringOrNumber, value)
		case "ts":
			e.take("ts", aStringOrNumber, value)
		case "action":
			e.take("action", aString, value)
		case "url":
			e.take("url", aString, value)
		case "referrer", "referer":
			e.take("referrer", aString, value)
		case "visitor":
			e.take("visitor", aStringOrNumber, value)
		case "returning":
			e.take("returning", aBoolean, value)
		case "device":
			e.take("device", aString, value)
		case "country":
			e.take("country", aString, value)
		case "segment":
			e.take("segment", aString, value)
		case "user_agent":
			e.take("user_agent", aString, value)
		case "ip":
			e.take("ip", aString, value)
		case "engaged_secs":
			e.take("engaged_secs", aStringOrNumber, value)
		case "event_key":
			e.take("event_key", aString, value)
		case "visitor_hash":
			e.take("visitor_hash", aString, value)
		case "metas_from":
			e.take("metas_from", aString, value)
		case "site":
			e.take("site", aString, value)
		case "metas":
			e.readMetas(value)
		}
	})
}

func (e *jsonEvent) readMetas(object *fastjson.Value) {
	if kind := object.Type(); kind != fastjson.TypeObject && kind != fastjson.TypeNull {
		e.fail(invalid("metas must be an object, not %s", describe(object)))
	}
	object.GetObject().Visit(func(key []byte, value *fastjson.Value) {
		switch string(key) {
		case "title":
			e.take("title", aStringOrNumber, value)
		case "authors":
			e.take("authors", aList, value)
		case "section":
			e.take("section", aStringOrNumber, value)
		case "tags":
			e.take("tags", aList, value)
		case "pub_date":
			e.take("pub_date", aStringOrNumber, value)
		case "page_type":
			e.take("page_type", aString, value)
		case "word_count":
			e.take("word_count", aStringOrNumber, value)
		case "aliases":
			e.take("aliases", aList, value)
		}
	})
}

// take sets a field from a value, which may be absent.
func (e *jsonEvent) take(name string, want shape, value *fastjson.Value) {
	if value == nil {
		return
	}
	var text string
	switch kind := value.Type(); {
	case kind == fastjson.TypeString:
		text = e.keep(value.GetStringBytes())
		if !e.validUTF8 {
			var err error
			text, err = checkText(name, text)
			e.fail(err)
		}
	case kind == fastjson.TypeNull:
	case kind == fastjson.TypeNumber && want != aString:
		text = e.number(name, value)
	case (kind == fastjson.TypeTrue || kind == fastjson.TypeFalse) && want == aBoolean:
		text = strconv.FormatBool(kind == fastjson.TypeTrue)
	case kind == fastjson.TypeArray && want == aList:
		for _, item := range value.GetArray() {
			e.take(name, aStringOrNumber, item)
		}
	default:
		wanted := [...]string{"a string", "a string or a number", "true or false", "an array of strings"}[want]
		e.fail(invalid("%s: expected %s, not %s", name, wanted, describe(value)))
	}
	e.fail(e.set(name, text))
}

// number returns a number's digits as written, so that long ids keep them all, but without an exponent.
func (e *jsonEvent) number(name string, value *fastjson.Value) string {
	e.digits = value.MarshalTo(e.digits[:0])
	text := e.keep(e.digits)
	if isDigits(strings.TrimPrefix(text, "-")) {
		return text
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		e.fail(invalid("%s: %q is not a number", name, excerpt(text)))
		return ""
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

// keep copies text out of the parser's buffer.
func (e *jsonEvent) keep(text []byte) string {
	start := e.text.Len()
	e.text.Write(text)
	return e.text.String()[start:]
}

func (e *jsonEvent) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func describe(value *fastjson.Value) string {
	switch kind := value.Type(); kind {
	case fastjson.TypeObject, fastjson.TypeArray:
		return "an " + kind.String()
	case fastjson.TypeString, fastjson.TypeNumber:
		return "a " + kind.String()
	default:
		return kind.String()
	}
}
