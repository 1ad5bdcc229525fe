package query

import (
	"strings"

	"byline/internal/layout"
	"byline/internal/model"
)

const (
	// The documents left unread should hide at most this share of the last place's value.
	hiddenShare = 0.03
	// The lowest threshold skips most documents, and so is worth hiding this share.
	hiddenShareOfLowest = 0.4
	// An hour's threshold is this share of a day's.
	hourShare = 1.0 / 8
)

// thresholds let a ranking of pages skip its long tail, as in the TPUT algorithm: a page has one document
// a bucket, so those below a threshold can hide only so much. The zero value skips nothing.
type thresholds struct {
	metric model.Metric
	daily  float64
	// The most documents that one page can have, over all the sites that it belongs to.
	days, hours int64
}

func newThresholds(frames []*siteFrame, metric model.Metric) thresholds {
	t := thresholds{metric: metric, daily: float64(layout.MinHeavy[metric])}
	for _, f := range frames {
		length := map[layout.Grain]int64{}
		for _, p := range f.tile(f.span, allGrains) {
			length[p.grain] += p.to - p.from
		}
		// A day may have 23 or 25 hours, and its last hour may be a short one.
		t.days = max(t.days, (length[layout.Day]+model.DayMillis/2)/model.DayMillis)
		t.hours = max(t.hours, model.Ceil(length[layout.Hour], model.HourMillis)/model.HourMillis)
	}
	sites := mostOwners(frames)
	t.days, t.hours = t.days*sites, t.hours*sites
	return t
}

// mostOwners bounds how many of the sites have one host within their domains.
func mostOwners(frames []*siteFrame) (most int64) {
	listed := map[string]int64{}
	for _, f := range frames {
		for _, domain := range f.progress.Generation.Domains {
			listed[domain]++
		}
	}
	for domain := range listed {
		var owners int64
		for more := true; more; _, domain, more = strings.Cut(domain, ".") {
			owners += listed[domain]
		}
		most = max(most, owners)
	}
	return min(most, int64(len(frames)))
}

// least returns the threshold of a grain, or 0 if all its documents are read.
func (t thresholds) least(grain layout.Grain) int64 {
	least := int64(t.daily * map[layout.Grain]float64{layout.Day: 1, layout.Hour: hourShare}[grain])
	if least < layout.MinHeavy[t.metric] {
		return 0
	}
	return least
}

// hidden is the most that the skipped documents of one page add up to.
func (t thresholds) hidden() int64 {
	return max(0, t.least(layout.Day)-1)*t.days + max(0, t.least(layout.Hour)-1)*t.hours
}

// suiting returns the daily threshold for a last place of some value.
func (t thresholds) suiting(last int64) float64 {
	weight := float64(t.days) + float64(t.hours)*hourShare
	if last == 0 || weight == 0 {
		return 0
	}
	daily, lowest := hiddenShare*float64(last)/weight+1, float64(layout.MinHeavy[t.metric])
	if (lowest-1)*weight <= hiddenShareOfLowest*float64(last) {
		return max(daily, lowest)
	}
	return daily
}

// condition selects the documents of a piece that are read, or is nil for all.
func (t thresholds) condition(p piece) object {
	if least := t.least(p.grain); least > 0 {
		return atLeast(layout.HeavyField(t.metric), least)
	}
	return nil
}
