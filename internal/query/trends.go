package query

import "time"

// Trend is the recent past of one page.
type Trend struct {
	// From is the start of the first bucket.
	From      time.Time `json:"from"`
	Interval  Interval  `json:"interval"`
	PageViews []int64   `json:"page_views"`
	// Source is the referrer that brought the most of those views, or is empty if more came from none.
	Source  string `json:"main_referrer,omitempty"`
	Channel string `json:"main_channel,omitempty"`
}
