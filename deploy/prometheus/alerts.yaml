# Alerts for seqd, which Prometheus should scrape as the job `seqd`.
groups:
  - name: seqd
    rules:
      - alert: SeqdDown
        expr: up{job="seqd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: seqd on {{ $labels.instance }} does not answer.
          runbook: docs/runbook.md#seqddown

      - alert: SeqdRefusingEvents
        expr: seqd_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: seqd on {{ $labels.instance }} answers senders with 503.
          runbook: docs/runbook.md#seqdrefusingevents

      - alert: SeqdNotPublishing
        expr: |
          seqd_oldest_unpublished_age_seconds > seqd_rotate_age_seconds + 300
          or min_over_time(seqd_log_lag_bytes[5m]) > 0 and resets(seqd_log_lag_bytes[5m]) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Events on {{ $labels.instance }} are not reaching files.
          runbook: docs/runbook.md#seqdnotpublishing

      - alert: SeqdDiskNearlyFull
        expr: |
          seqd_disk_free_bytes - seqd_disk_reserved_bytes < 2^30
          or predict_linear(seqd_disk_free_bytes[1h], 4 * 3600) < seqd_disk_reserved_bytes
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The disk of {{ $labels.instance }} has under 1 GiB or 4 hours left.
          runbook: docs/runbook.md#seqddisknearlyfull

      - alert: SeqdRejectionsRising
        expr: |
          sum without (reason) (rate(seqd_events_rejected_total[5m]))
            > rate(seqd_events_accepted_total[5m]) / 19
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the events of stream {{ $labels.stream }} are rejected.
          runbook: docs/runbook.md#seqdrejectionsrising

      - alert: SeqdMqttUnmatched
        expr: rate(seqd_mqtt_unmatched_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: MQTT messages keep arriving on topics that no stream has.
          runbook: docs/runbook.md#seqdmqttunmatched

      - alert: SeqdWarningsRising
        expr: |
          rate(seqd_events_warned_total[5m])
            > ignoring (reason) group_left rate(seqd_events_accepted_total[5m]) / 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the events of stream {{ $labels.stream }} draw the warning {{ $labels.reason }}.
          runbook: docs/runbook.md#seqdwarningsrising

      - alert: SeqdRequestsFailing
        expr: |
          sum without (status) (rate(seqd_requests_failed_total{status!~"404|405"}[5m]))
            > rate(seqd_ack_duration_seconds_count[5m]) / 19
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the requests to {{ $labels.instance }} fail as a whole.
          runbook: docs/runbook.md#seqdrequestsfailing

      - alert: SeqdSequencesIncomplete
        expr: |
          rate(seqd_sequences_incomplete_total[15m]) > rate(seqd_records_written_total[15m]) / 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most sequences of stream {{ $labels.stream }} go to _incomplete.
          runbook: docs/runbook.md#seqdsequencesincomplete

      # seqd has waited for the sign to last, so this needs no `for`.
      - alert: SeqdGapTooShort
        expr: seqd_short_gap_distance > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            Stream {{ $labels.stream }} fills no windows: its steps are {{ $value }} or more apart,
            and close.gap is
            {{ with printf "seqd_window_gap{instance=%q,stream=%q}" $labels.instance $labels.stream | query }}{{ . | first | value }}{{ end }}
            (in seconds, for a timestamp).
          runbook: docs/runbook.md#seqdgaptooshort

      # With Kafka, the node that accepts a step is not always the one that writes it.
      - alert: SeqdStepsMissWindows
        expr: |
          sum without (instance) (rate(seqd_steps_late_total[15m]))
            > sum without (instance) (rate(seqd_steps_accepted_total[15m])) / 100
          or sum without (instance) (rate(seqd_steps_unwindowed_total[1h]))
            > (sum without (instance) (rate(seqd_steps_accepted_total[1h])) > 0) / 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the steps of stream {{ $labels.stream }} are late, or over half fill no window.
          runbook: docs/runbook.md#seqdstepsmisswindows

      - alert: SeqdHeldValuesLate
        expr: increase(seqd_held_values_late_total[10m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Held values of stream {{ $labels.stream }} keep coming after their steps were written.
          runbook: docs/runbook.md#seqdheldvalueslate

      - alert: SeqdFeatureAlwaysDefaulted
        expr: |
          increase(seqd_values_defaulted_total[15m]) > 0.99 * increase(seqd_values_total[15m])
          and increase(seqd_values_total[15m]) >= 100
          and increase(seqd_values_defaulted_total[1d] offset 30m)
            < 0.9 * increase(seqd_values_total[1d] offset 30m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Feature {{ $labels.feature }} of stream {{ $labels.stream }} has stopped arriving.
          runbook: docs/runbook.md#seqdfeaturealwaysdefaulted

      - alert: SeqdMemoryNearLimit
        expr: seqd_session_memory_bytes > 0.85 * seqd_session_memory_limit_bytes
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Sessions on {{ $labels.instance }} use over 85% of their memory.
          runbook: docs/runbook.md#seqdmemorynearlimit

      - alert: SeqdSessionsCutForMemory
        expr: increase(seqd_sequences_closed_total{reason="memory"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Sessions of stream {{ $labels.stream }} are being cut for memory.
          runbook: docs/runbook.md#seqdsessionscutformemory

      - alert: SeqdIdsDropped
        expr: increase(seqd_dedupe_ids_dropped_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} forgets ids before dedupe_window has passed.
          runbook: docs/runbook.md#seqdidsdropped

      - alert: SeqdSlowSyncs
        expr: histogram_quantile(0.99, rate(seqd_sync_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One sync in 100 on {{ $labels.instance }} takes over 250 ms.
          runbook: docs/runbook.md#seqdslowsyncs

      - alert: SeqdReloadRefused
        expr: increase(seqd_config_reload_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: seqd on {{ $labels.instance }} refused its new config.
          runbook: docs/runbook.md#seqdreloadrefused

      - alert: SeqdKafkaPartitionUnowned
        expr: sum by (job, topic, partition) (seqd_kafka_partition_owned) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No node follows partition {{ $labels.partition }} of {{ $labels.topic }}.
          runbook: docs/runbook.md#seqdkafkapartitionunowned

      - alert: SeqdKafkaLagging
        expr: seqd_kafka_lag_seconds > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Partition {{ $labels.partition }} of {{ $labels.topic }} is over 5 minutes behind.
          runbook: docs/runbook.md#seqdkafkalagging

      - alert: SeqdSourceStopped
        expr: seqd_source_stopped == 1
        labels: {severity: critical}
        annotations:
          summary: Stream {{ $labels.stream }} has stopped reading its topic, which has a gap.
          runbook: docs/runbook.md#seqdsourcestopped

      - alert: SeqdSourceLagging
        expr: seqd_source_lag_seconds > 300 unless seqd_source_stopped == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Stream {{ $labels.stream }} is over 5 minutes behind its topic.
          runbook: docs/runbook.md#seqdsourcelagging
