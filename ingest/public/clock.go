package public

import (
	"time"

	"byline/internal/model"
)

// A time that the client gave is the same on every retry, which is how copies are recognised, so it is
// kept if the client's clock is within maxSkew. Beyond safeSkew a retry might fall on the other side
// of that line, so the worker is asked to remember the first time, as it does for corrected ones.
const (
	safeSkew = 10 * time.Second
	maxSkew  = 30 * time.Second
)

// settleTime puts a hit on the server's clock, and refuses one that would write history.
func (in *intake) settleTime(h *hit) error {
	if h.Time.IsZero() {
		return nil
	}
	if !h.sent.IsZero() {
		waited, skew := max(0, h.sent.Sub(h.Time)), h.sent.Sub(in.now).Abs()
		h.Corrected = skew > safeSkew || h.Time.After(h.sent)
		if skew > maxSkew || h.Time.After(h.sent) {
			h.Time = in.now.Add(-waited)
		}
	}
	if in.now.Sub(h.Time) > in.maxAge {
		return refuse(TooOld, model.Invalid, "the event is more than %s old: history needs a write key", in.maxAge)
	}
	return nil
}

// epochMillis reads a client's clock. What is not a time that JavaScript can hold is no time.
func epochMillis(millis float64) time.Time {
	if millis > 0 && millis < 8.64e15 {
		return time.UnixMilli(int64(millis))
	}
	return time.Time{}
}

// wholeSecs rounds engaged time, and keeps what is absurd from overflowing into something plausible.
func wholeSecs(secs float64) int64 {
	if secs >= 0 {
		return int64(min(secs, 1e15) + 0.5)
	}
	return -1
}
