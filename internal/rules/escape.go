package rules

import (
	"strconv"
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

// respell gives all spellings of the same text one form: decoded and in NFC, but for reserved characters
// and what cannot be shown, which are escaped in upper case.
func respell(s string, how spelling, fold bool) string {
	if printableASCII(s) && !strings.ContainsAny(s, `% \`) {
		if fold {
			return strings.ToLower(s)
		}
		return s
	}
	const hex = "0123456789ABCDEF"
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
		case r == utf8.RuneError || r == '%' || r == '\\' || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) ||
			escaped && strings.ContainsRune(how.reserved, r):
			flush()
			for raw := s[:width]; raw != ""; {
				c, n := nextByte(raw)
				out, raw = append(out, '%', hex[c>>4], hex[c&15]), raw[n:]
			}
		default:
			run = utf8.AppendRune(run, r)
		}
		s = s[width:]
	}
	flush()
	return string(out)
}

// nextByte decodes the first byte of s, and returns how much of s spelled it. A stray % stands for itself.
func nextByte(s string) (c byte, width int) {
	if s[0] == '%' && len(s) >= 3 {
		if n, err := strconv.ParseUint(s[1:3], 16, 8); err == nil {
			return byte(n), 3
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
