package rules

import (
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// spelling says how one part of a URL is written in a key.
type spelling struct {
	reserved string // characters that mean something else when escaped, and so stay as they came
	space    byte
}

var (
	pathSpelling  = spelling{reserved: "/?#:@&=+$,;", space: ' '}
	nameSpelling  = spelling{reserved: "#&+=", space: '+'}
	valueSpelling = spelling{reserved: "#&+", space: '+'}
)

// byteSet checks text with one look a byte, which is most of the work on an ordinary URL.
type byteSet [256]bool

var (
	plainBytes     = newByteSet(func(c byte) bool { return c > ' ' && c <= '~' && c != '%' && c != '\\' })
	lowerHostBytes = newByteSet(func(c byte) bool { return c >= 'a' && c <= 'z' || isDigit(c) || c == '.' || c == '-' })
)

func newByteSet(has func(c byte) bool) *byteSet {
	var set byteSet
	for c := range set {
		set[c] = has(byte(c))
	}
	return &set
}

func (set *byteSet) holdsAll(s string) bool {
	for i := range len(s) {
		if !set[s[i]] {
			return false
		}
	}
	return true
}

// respell gives all spellings of the same text one form: decoded and in NFC, but for reserved characters
// and what cannot be shown, which are escaped in upper case.
func respell(s string, how spelling, fold bool) string {
	if plainBytes.holdsAll(s) {
		if fold {
			return strings.ToLower(s)
		}
		return s
	}
	const digits = "0123456789ABCDEF"
	out := make([]byte, 0, len(s))
	// Text between escapes is normalised on its own, so that no accent joins an escape's last digit.
	run := make([]byte, 0, len(s))
	flush := func() {
		text := norm.NFC.String(string(run))
		if fold {
			text = norm.NFC.String(strings.ToLower(text))
		}
		out, run = append(out, text...), run[:0]
	}
	for s != "" {
		r, width := nextRune(s)
		escaped := s[0] == '%'
		switch {
		case r == ' ':
			run = append(run, how.space)
		case r == utf8.RuneError || r == '%' || r == '\\' || unicode.IsControl(r) || isBidiControl(r) ||
			escaped && strings.ContainsRune(how.reserved, r):
			flush()
			for raw := s[:width]; raw != ""; {
				c, n := nextByte(raw)
				out, raw = append(out, '%', digits[c>>4], digits[c&15]), raw[n:]
			}
		default:
			run = utf8.AppendRune(run, r)
		}
		s = s[width:]
	}
	flush()
	return string(out)
}

func isBidiControl(r rune) bool { return r >= '\u061C' && unicode.Is(unicode.Bidi_Control, r) }

// nextByte decodes the first byte of s, and returns how much of s spelled it. A stray % stands for itself.
func nextByte(s string) (c byte, width int) {
	if s[0] == '%' && len(s) >= 3 {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], []byte(s[1:3])); err == nil {
			return decoded[0], 3
		}
	}
	return s[0], 1
}

// nextRune is nextByte for a whole character.
func nextRune(s string) (r rune, width int) {
	var encoded [utf8.UTFMax]byte
	var ends [utf8.UTFMax]int
	n := 0
	for ; width < len(s) && !utf8.FullRune(encoded[:n]); n++ {
		c, w := nextByte(s[width:])
		width += w
		encoded[n], ends[n] = c, width
	}
	r, size := utf8.DecodeRune(encoded[:n])
	return r, ends[size-1]
}

// formText decodes a query's value to free text.
func formText(s string) string {
	if strings.ContainsAny(s, "%+") {
		decoded := make([]byte, 0, len(s))
		for s = strings.ReplaceAll(s, "+", " "); s != ""; {
			c, n := nextByte(s)
			decoded, s = append(decoded, c), s[n:]
		}
		s = string(decoded)
	}
	return Text(s, MaxNameBytes)
}
