// Package status sums up an installation for its operator.
package status

import (
	"context"

	"byline/internal/metrics"
	"byline/migrations/rebuild"
)

// Status is what `byline status` shows.
type Status struct {
	Lanes []Lane `json:"lanes"`
	// DirtyBuckets counts the days, of all sites, whose reports are behind the archive.
	DirtyBuckets int `json:"dirty_buckets"`
	// RejectedEvents counts since the server that answers was started.
	RejectedEvents int64      `json:"rejected_events"`
	Engine         Engine     `json:"engine"`
	Tiers          []Tier     `json:"tiers"`
	Customers      []Customer `json:"customers"`
	Sites          []Site     `json:"sites"`
	// Rebuilds are those under way, and those that ended in the last day.
	Rebuilds []rebuild.Report `json:"rebuilds"`
	// Warnings are sentences on what needs attention, such as a part that did not answer.
	Warnings []string `json:"warnings"`
}

// Lane is what waits in one lane of the log.
type Lane struct {
	Name    string  `json:"name"`
	Records int64   `json:"records"`
	LagSecs float64 `json:"lag_secs"`
}

// Engine describes the search cluster. Its shards include those of other users.
type Engine struct {
	Name      string `json:"name"`   // with its version
	Health    string `json:"health"` // green, yellow, red or unreachable
	Shards    int    `json:"shards"`
	MaxShards int    `json:"max_shards"`
}

// Usage is what some indices take up, replicas included.
type Usage struct {
	Indices int   `json:"indices"`
	Shards  int   `json:"shards"`
	Bytes   int64 `json:"bytes"`
}

// Tier is the nodes of one tier. A node that names none is hot.
type Tier struct {
	Name      string `json:"name"`
	Nodes     int    `json:"nodes"`
	FreeBytes int64  `json:"free_bytes"`
	Usage
}

// Customer is the indices that hold a customer's documents. In shared ones, Bytes is its share by documents.
type Customer struct {
	Name     string `json:"name"`
	Sites    int    `json:"sites"`
	Isolated bool   `json:"isolated"`
	// ShouldIsolate is set for a customer large enough for indices of its own.
	ShouldIsolate bool `json:"should_isolate"`
	Usage
}

// Site says how far a site's reports have followed its archive.
type Site struct {
	Domain       string `json:"domain"`
	Indices      string `json:"indices"` // such as v1_shared
	DirtyBuckets int    `json:"dirty_buckets"`
	// Others are the indices of the generations that do not serve: being built, or kept for a rollback.
	Others []string `json:"others,omitempty"`
	// Events are those that the server that answers has been sent.
	Events metrics.Tally `json:"events"`
}

// Reader returns the present status.
type Reader func(context.Context) (Status, error)
