package format

import (
	"bytes"

	"github.com/valyala/fastjson"
)

const jsonSpace = " \t\r\n"

// readJSON cuts the input into JSON records. Line by line is the safest way, because damage ends
// with its line, so brackets are followed only for an array or pretty-printed objects.
func (r *reader) readJSON() error {
	parser := parsers.Get()
	defer parsers.Put(parser)
	translate := func(text []byte) error { return r.translateJSON(parser, text) }

	head := bytes.TrimLeft(r.in.window(), jsonSpace)
	first, rest, _ := bytes.Cut(head, []byte{r.in.newline})
	first, rest = bytes.TrimRight(first, jsonSpace), bytes.TrimLeft(rest, jsonSpace)
	switch {
	case len(first) == 0:
	case first[0] == '[':
		// "[1]" or "[INFO] started" above lines of objects is just a bad line.
		if !bytes.HasPrefix(rest, []byte("{")) || bytes.ContainsAny(first[len(first)-1:], "[,") {
			return r.eachValue(translate)
		}
	case first[0] == '{' && len(rest) > 0:
		if end := new(valueScanner).end(head); end > len(first) && (len(first) == 1 || fastjson.ValidateBytes(head[:end]) == nil) {
			return r.eachValue(translate)
		}
	}
	return r.eachLine(translate)
}

// eachValue translates each top-level object, and each element of top-level arrays.
func (r *reader) eachValue(translate func([]byte) error) error {
	inArray, position := false, 0
	for window := r.in.window(); len(window) > 0; window = r.in.window() {
		if rest := bytes.TrimLeft(window, jsonSpace+","); len(rest) < len(window) {
			r.in.advance(len(window) - len(rest))
			continue
		}
		if window[0] == '[' && !inArray || window[0] == ']' && inArray {
			inArray = !inArray
			r.in.advance(1)
			continue
		}
		position++
		if inArray {
			r.begin(position)
		} else {
			r.begin(r.in.lines + 1)
		}
		text, err := r.in.value()
		if err == nil {
			r.record.Bytes = len(text)
			err = translate(text)
		}
		if err := r.emit(err); err != nil {
			return err
		}
	}
	if !inArray {
		return nil
	}
	unclosed := invalid("the JSON array is truncated or damaged: it does not close after element %d", position)
	if r.file {
		return unclosed
	}
	r.begin(position + 1) // a body's good events are taken, so its sender must be told which they were
	return r.emit(unclosed)
}

// value consumes the next JSON value. The result is valid until the next call.
func (in *input) value() ([]byte, error) {
	var scanner valueScanner
	window := in.window()
	end := scanner.end(window)
	if end < 0 && in.source == nil {
		end = len(window)
	}
	if end >= 0 && end <= MaxRecordBytes {
		end = max(end, 1) // a stray bracket is a bad value of its own
		in.advance(end)
		return window[:end], nil
	}
	for end < 0 && len(window) > 0 {
		in.advance(len(window))
		window = in.window()
		end = scanner.end(window)
	}
	in.advance(max(end, 0))
	return nil, errTooLong
}

// valueScanner finds where a JSON value ends, without parsing it.
type valueScanner struct {
	depth           int
	quoted, escaped bool
}

// end returns the length of the value's part in text, or -1 if it goes on.
func (s *valueScanner) end(text []byte) int {
	for i, c := range text {
		switch {
		case s.escaped:
			s.escaped = false
		case s.quoted:
			// No string holds a line break, so an unclosed one ends there.
			s.escaped, s.quoted = c == '\\', c != '"' && c != '\n'
		case c == '"':
			s.quoted = true
		case c == '{' || c == '[':
			s.depth++
		case s.depth == 0 && (c == ',' || c == '\n' || c == ']' || c == '}'):
			return i
		case c == '}' || c == ']':
			if s.depth--; s.depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}
