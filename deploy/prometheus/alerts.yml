# Prometheus alert rules. docs/monitoring.md says what to do about each.
# The scrape job must be called "stele". To watch several clusters, give their targets a label
# called "cluster".
groups:
  - name: stele
    rules:
      - alert: SteleDown
        expr: up{job="stele"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus cannot scrape {{ $labels.instance }}"
      - alert: SteleNoMaster
        expr: sum by (cluster) (stele_master_active or 0 * stele_ready) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No master is active"
      - alert: SteleNotReady
        expr: stele_ready == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no valid lease or has not joined"
      - alert: SteleTabletsUnowned
        expr: stele_tablets_unowned > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} tablets have no server"
      - alert: SteleTabletsFailing
        expr: stele_tablets_failing > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} tablets cannot be loaded"
      - alert: SteleRecoverySlow
        expr: stele_tablets_recovering > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Tablets still depend on a dead server's log"
      - alert: SteleFailover
        expr: increase(stele_cluster_events_total{kind="failover"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A tablet server died, and its tablets were recovered"
      - alert: SteleLeasesLost
        expr: increase(stele_leases_lost_total[1h]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps losing its lease or its log"
      - alert: SteleStoreFilling
        expr: predict_linear(stele_store_free_bytes[1h], 6 * 3600) < 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The store will be full within 6 hours"
      - alert: SteleStoreFull
        expr: stele_store_free_bytes < 1024 ^ 3
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The store has less than 1 GiB free"
      - alert: SteleLogSyncsSlow
        expr: histogram_quantile(0.99, rate(stele_log_sync_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Log syncs are slow on {{ $labels.instance }}"
      - alert: SteleReadsSlow
        expr: histogram_quantile(0.99, rate(stele_read_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Reads are slow on {{ $labels.instance }}"
      - alert: SteleCompactionBehind
        expr: stele_compaction_debt_files > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Compaction is behind on {{ $labels.instance }}"
      - alert: SteleWritesThrottled
        expr: rate(stele_write_delay_seconds_total[5m]) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Backpressure is slowing writes on {{ $labels.instance }}"
      - alert: SteleOverloaded
        expr: rate(stele_request_errors_total{code="UNAVAILABLE"}[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is turning requests away"
      - alert: SteleDataLoss
        expr: increase(stele_request_errors_total{code="DATA_LOSS"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has read damaged data"
      - alert: SteleOverMemory
        expr: stele_resident_bytes > 1.25 * stele_memory_budget_bytes + 128 * 1024 ^ 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses far more memory than --memory"
