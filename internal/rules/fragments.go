package rules

import "strings"

// fragments finds any of many short strings in one pass over a text.
type fragments struct {
	// starts has a bit for each fragment's first two bytes, so that most places cost one look.
	starts  [1 << 16 / 64]uint64
	byStart map[uint16][]string
}

// newFragments takes a list separated by white space, in which _ stands for a space.
func newFragments(list string) *fragments {
	f := &fragments{byStart: map[uint16][]string{}}
	for fragment := range strings.FieldsSeq(list) {
		fragment = strings.ReplaceAll(fragment, "_", " ")
		start := firstTwo(fragment)
		f.starts[start/64] |= 1 << (start % 64)
		f.byStart[start] = append(f.byStart[start], fragment)
	}
	return f
}

func (f *fragments) in(text string) bool {
	for ; len(text) >= 2; text = text[1:] {
		if start := firstTwo(text); f.starts[start/64]&(1<<(start%64)) != 0 {
			for _, fragment := range f.byStart[start] {
				if strings.HasPrefix(text, fragment) {
					return true
				}
			}
		}
	}
	return false
}

func firstTwo(s string) uint16 { return uint16(s[0])<<8 | uint16(s[1]) }
