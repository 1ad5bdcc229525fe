package model

import (
	"strings"
	"time"
)

// Bounds reads the value of a parameter: a date, which it returns as the half-open span of that local day,
// or an RFC 3339 instant, which is both ends.
func (c Calendar) Bounds(parameter, text string) (start, end int64, err error) {
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return c.Start(Date(date)), c.Start(Date(date) + 1), nil
	}
	// An offset's plus sign becomes a space in a query string, unless it was escaped.
	instant, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1))
	if err != nil {
		return 0, 0, Errorf(Invalid, "%s %q is neither a date such as 2024-01-31 nor an instant such as 2024-01-31T08:00:00Z", parameter, text)
	}
	return instant.UnixMilli(), instant.UnixMilli(), nil
}
