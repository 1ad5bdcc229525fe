package parsely

import (
	"regexp"
	"testing"
	"time"
)

// Whatever passes is in a spelling that a question takes, and an end is never before the same start.
func FuzzRespellTime(f *testing.F) {
	for _, seed := range []string{"7d", "2025-03-10", "2025-03-10+05:30", "2025-03-10T23:59", "2025-03-10T08:00:01-04:00"} {
		f.Add(seed)
	}
	spellings := regexp.MustCompile(`^(|\d+[mhdw]|\d{4}-\d\d-\d\d|-?\d{4,5}-\d\d-\d\dT\d\d:\d\d:\d\dZ)$`)
	f.Fuzz(func(t *testing.T, text string) {
		start, startOK := respellTime(text, false, time.UTC)
		end, endOK := respellTime(text, true, time.UTC)
		if !startOK || !endOK {
			return
		}
		from, _ := time.Parse(time.RFC3339, start)
		to, err := time.Parse(time.RFC3339, end)
		if !spellings.MatchString(start) || !spellings.MatchString(end) || err == nil && to.Before(from) {
			t.Fatalf("%q gave %q to %q", text, start, end)
		}
	})
}
