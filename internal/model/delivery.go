package model

// Delivery is everything that collectors ask of a site's writer. Applying one twice changes nothing.
type Delivery struct {
	// Received is when the oldest part of it was acknowledged, in milliseconds.
	Received     int64
	Events       []Event
	Descriptions []Description
	Erasures     []Erasure
	// Hurry asks the writer not to wait for more changes before it recomputes: someone is waiting.
	Hurry bool
}

// Erasure removes events: one visitor's up to an instant, or else all that one import brought.
type Erasure struct {
	Visitor uint64 `json:"visitor,omitempty,string"`
	Through int64  `json:"through,omitempty"`
	Origin  string `json:"origin,omitempty"`
}
