# Example Prometheus rules for Byline. operations.md says what to do about each alert.
groups:
  - name: byline
    rules:
      - alert: BylineDown
        expr: up{job="byline"} == 0 or byline_status_up == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "A node does not answer, or cannot reach its store."}
      - alert: BylineErrors
        expr: sum(rate(byline_http_requests_total{status=~"5.."}[5m])) / sum(rate(byline_http_requests_total[5m])) > 0.02
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Over 2% of requests fail."}
      - alert: BylineLiveLag
        expr: max(byline_log_lag_seconds{lane="live"}) > 60
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Live events wait over a minute to be archived."}
      - alert: BylineBackfillLag
        expr: max(byline_log_lag_seconds{lane="backfill"}) > 6 * 3600
        labels: {severity: ticket}
        annotations: {summary: "Imports and erasures have waited for six hours."}
      - alert: BylineReportsBehind
        expr: max by (site) (byline_dirty_days) > 0 and max by (site) (deriv(byline_dirty_days[30m])) >= 0
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "The reports of {{ $labels.site }} are behind the archive, and not catching up."}
      - alert: BylineEngineDown
        expr: byline_engine_health{health=~"red|unreachable"} == 1
        for: 5m
        labels: {severity: page}
        annotations: {summary: "The search engine is {{ $labels.health }}. Events are kept, and reports fail."}
      - alert: BylineShardsRunningOut
        expr: byline_engine_shards > 0.8 * byline_engine_max_shards
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "The search cluster has used 80% of its shards."}
      - alert: BylineDiskFilling
        expr: predict_linear(byline_disk_free_bytes[6h], 24 * 3600) < 2^30 or predict_linear(byline_tier_free_bytes[6h], 24 * 3600) < 2^30
        for: 30m
        labels: {severity: page}
        annotations: {summary: "A disk will be full within a day."}
      - alert: BylineEventsRejected
        expr: sum by (site) (rate(byline_events_total{outcome="rejected"}[15m])) > 0.05 * sum by (site) (rate(byline_events_total[15m]))
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "Over 5% of the events of {{ $labels.site }} are rejected."}
      - alert: BylineSlowReports
        expr: histogram_quantile(0.95, sum by (le) (rate(byline_http_request_duration_seconds_bucket{route=~".*/(top|details|timeline).*"}[10m]))) > 1
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "One report in twenty takes over a second."}
      - alert: BylineArchiveDamaged
        expr: increase(byline_checked_days_total{outcome="damaged"}[1d]) > 0
        labels: {severity: page}
        annotations: {summary: "A block of the archive cannot be read. The log names it."}
      - alert: BylineIndicesDrifted
        expr: increase(byline_checked_days_total{outcome="repaired"}[1d]) > 0
        labels: {severity: ticket}
        annotations: {summary: "The indices differed from the archive, and were repaired."}
