package model

import "time"

// Bounds reads the value of a parameter: a date, which it returns as the half-open span of that local day,
// or an RFC 3339 instant, which is both ends.
func (c Calendar) Bounds(parameter, text string) (start, end int64, err error) {
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return c.Start(Date(date)), c.Start(Date(date) + 1), nil
	}
	instant, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return 0, 0, Errorf(Invalid, "%s %q is neither a date such as 2024-01-31 nor an instant such as 2024-01-31T08:00:00Z", parameter, text)
	}
	return instant.UnixMilli(), instant.UnixMilli(), nil
}
