package upkeep

import (
	"context"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/prometheus/client_golang/prometheus"

	"byline/internal/status"
)

// Below Prometheus's default time-out of 10 s, so that a part that hangs does not hide the other metrics.
const healthTimeout = 8 * time.Second

var (
	statusUp     = prometheus.NewDesc("byline_status_up", "1 if the status could be read, without which the gauges of the installation are absent.", nil, nil)
	warnings     = prometheus.NewDesc("byline_status_warnings", "Warnings that `byline status` shows.", nil, nil)
	logRecords   = prometheus.NewDesc("byline_log_records", "Records that wait in the log.", []string{"lane"}, nil)
	logLag       = prometheus.NewDesc("byline_log_lag_seconds", "How long the oldest record has waited in the log.", []string{"lane"}, nil)
	dirtyDays    = prometheus.NewDesc("byline_dirty_days", "Days whose reports are behind the archive.", []string{"site"}, nil)
	engineHealth = prometheus.NewDesc("byline_engine_health", "1 for the search engine's present health.", []string{"health"}, nil)
	shards       = prometheus.NewDesc("byline_engine_shards", "Shards in the search cluster.", nil, nil)
	maxShards    = prometheus.NewDesc("byline_engine_max_shards", "Shards that the search cluster allows.", nil, nil)
	indexBytes   = prometheus.NewDesc("byline_tier_index_bytes", "Size of the indices on a tier.", []string{"tier"}, nil)
	tierFree     = prometheus.NewDesc("byline_tier_free_bytes", "Free disk space on a tier's nodes.", []string{"tier"}, nil)
	diskFree     = prometheus.NewDesc("byline_disk_free_bytes", "Free space on the disk of the data directory.", nil, nil)
)

// Health is a Prometheus collector of what `byline status` shows, and of the free disk space.
type Health struct {
	Status  status.Reader
	Disk    vfs.FS
	DataDir string
}

// Describe implements prometheus.Collector. It names nothing, because gauges that cannot be read are left out.
func (Health) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (h Health) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	if usage, err := h.Disk.GetDiskUsage(h.DataDir); err == nil {
		gauge(diskFree, float64(usage.AvailBytes))
	}
	ctx, cancel := context.WithTimeout(context.Background(), healthTimeout)
	defer cancel()
	now, err := h.Status(ctx)
	if err != nil {
		gauge(statusUp, 0)
		return
	}
	gauge(statusUp, 1)
	gauge(warnings, float64(len(now.Warnings)))
	gauge(engineHealth, 1, now.Engine.Health)
	gauge(shards, float64(now.Engine.Shards))
	gauge(maxShards, float64(now.Engine.MaxShards))
	for _, lane := range now.Lanes {
		gauge(logRecords, float64(lane.Records), lane.Name)
		gauge(logLag, lane.LagSecs, lane.Name)
	}
	for _, site := range now.Sites {
		gauge(dirtyDays, float64(site.DirtyBuckets), site.Domain)
	}
	for _, tier := range now.Tiers {
		gauge(indexBytes, float64(tier.Bytes), tier.Name)
		gauge(tierFree, float64(tier.FreeBytes), tier.Name)
	}
}
