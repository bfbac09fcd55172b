# promtool test rules deploy/prometheus/alerts_test.yaml
# In each test the instance `bad` has the fault, and the others come near it.
rule_files: [alerts.yaml]
tests:
  - name: a server that is down or refusing, but not one that restarts
    interval: 1m
    input_series:
      - {series: 'up{job="seqd", instance="bad"}', values: 1 0x5}
      - {series: 'up{job="seqd", instance="restarts"}', values: 1x4 0}
      - {series: 'up{job="other", instance="other"}', values: 0x5}
      - {series: 'seqd_ready{instance="bad"}', values: 1 0x5}
      - {series: 'seqd_ready{instance="stumbles"}', values: 1x4 0}
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="SeqdDown", instance="bad"}', value: 1}
          - {labels: '{alertname="SeqdRefusingEvents", instance="bad"}', value: 1}

  - name: a file long overdue or a log that is not read, but not slow rotation or a busy log
    interval: 1m
    input_series:
      - {series: 'seqd_oldest_unpublished_age_seconds{instance="bad"}', values: 0+60x30}
      - {series: 'seqd_rotate_age_seconds{instance="bad"}', values: 600x30}
      - {series: 'seqd_oldest_unpublished_age_seconds{instance="hourly"}', values: 0+60x30}
      - {series: 'seqd_rotate_age_seconds{instance="hourly"}', values: 3600x30}
      - {series: 'seqd_log_lag_bytes{instance="stuck"}', values: 0+500x30}
      - {series: 'seqd_log_lag_bytes{instance="busy"}', values: 9x19 5 9 7 8 3 9 4 6 2 9 5}
      - {series: 'seqd_log_lag_bytes{instance="idle"}', values: 0x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="SeqdNotPublishing", instance="bad"}', value: 1}
          - {labels: '{alertname="SeqdNotPublishing", instance="stuck"}', value: 1}

  - name: a disk that is nearly full or filling fast
    interval: 1m
    input_series:
      - {series: 'seqd_disk_free_bytes{instance="bad"}', values: 3e9x30}
      - {series: 'seqd_disk_reserved_bytes{instance="bad"}', values: 2.5e9x30}
      - {series: 'seqd_disk_free_bytes{instance="fast"}', values: 100e9-1e9x30}
      - {series: 'seqd_disk_reserved_bytes{instance="fast"}', values: 1e6x30}
      - {series: 'seqd_disk_free_bytes{instance="slow"}', values: 100e9-0.1e9x30}
      - {series: 'seqd_disk_reserved_bytes{instance="slow"}', values: 1e6x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="SeqdDiskNearlyFull", instance="bad"}', value: 1}
          - {labels: '{alertname="SeqdDiskNearlyFull", instance="fast"}', value: 1}

  - name: rejections and failures above 5%, but not a scanner's 404s
    interval: 1m
    input_series:
      - {series: 'seqd_events_accepted_total{instance="bad"}', values: 0+94x20}
      - {series: 'seqd_events_rejected_total{instance="bad", reason="key"}', values: 0+3x20}
      - {series: 'seqd_events_rejected_total{instance="bad", reason="value"}', values: 0+3x20}
      - {series: 'seqd_events_accepted_total{instance="all"}', values: 0x20}
      - {series: 'seqd_events_rejected_total{instance="all", reason="key"}', values: 0+9x20}
      - {series: 'seqd_events_accepted_total{instance="few"}', values: 0+96x20}
      - {series: 'seqd_events_rejected_total{instance="few", reason="key"}', values: 0+4x20}
      - {series: 'seqd_ack_duration_seconds_count{instance="bad"}', values: 0+90x20}
      - {series: 'seqd_requests_failed_total{instance="bad", status="401"}', values: 0+10x20}
      - {series: 'seqd_ack_duration_seconds_count{instance="scanned"}', values: 0+90x20}
      - {series: 'seqd_requests_failed_total{instance="scanned", status="404"}', values: 0+99x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SeqdRejectionsRising", instance="bad"}', value: 1}
          - {labels: '{alertname="SeqdRejectionsRising", instance="all"}', value: 1}
          - {labels: '{alertname="SeqdRequestsFailing", instance="bad"}', value: 1}

  - name: unmatched MQTT messages that keep coming, but not a single one
    interval: 1m
    input_series:
      - {series: 'seqd_mqtt_unmatched_total{instance="bad"}', values: 0+1x20}
      - {series: 'seqd_mqtt_unmatched_total{instance="once"}', values: 0x17 1x2}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SeqdMqttUnmatched", instance="bad"}', value: 1}

  - name: warnings above 1%
    interval: 1m
    input_series:
      - {series: 'seqd_events_accepted_total{instance="bad"}', values: 0+1000x20}
      - {series: 'seqd_events_warned_total{instance="bad", reason="stepless"}', values: 0+11x20}
      - {series: 'seqd_events_accepted_total{instance="few"}', values: 0+1000x20}
      - {series: 'seqd_events_warned_total{instance="few", reason="stepless"}', values: 0+9x20}
      - {series: 'seqd_events_accepted_total{instance="idle"}', values: 0x20}
      - {series: 'seqd_events_warned_total{instance="idle", reason="stepless"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SeqdWarningsRising", instance="bad"}', value: 1}

  - name: most sequences are incomplete
    interval: 1m
    input_series:
      - {series: 'seqd_sequences_incomplete_total{instance="bad"}', values: 0+6x30}
      - {series: 'seqd_records_written_total{instance="bad"}', values: 0+10x30}
      - {series: 'seqd_sequences_incomplete_total{instance="some"}', values: 0+4x30}
      - {series: 'seqd_records_written_total{instance="some"}', values: 0+10x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="SeqdSequencesIncomplete", instance="bad"}', value: 1}]

  - name: a feature that stops arriving, but not one that never did or a stream that is quiet
    interval: 5m
    input_series:
      - {series: 'seqd_values_total{instance="bad", stream="s", feature="f"}', values: 0+100x30}
      - series: seqd_values_defaulted_total{instance="bad", stream="s", feature="f"}
        values: 0+10x23 240+100x6
      - {series: 'seqd_values_total{instance="never"}', values: 0+100x30}
      - {series: 'seqd_values_defaulted_total{instance="never"}', values: 0+100x30}
      - {series: 'seqd_values_total{instance="quiet"}', values: 0+100x23 2400+1x6}
      - {series: 'seqd_values_defaulted_total{instance="quiet"}', values: 0x23 0+1x6}
    alert_rule_test:
      - alertname: SeqdFeatureAlwaysDefaulted
        eval_time: 150m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, stream: s, feature: f}
            exp_annotations:
              summary: Feature f of stream s has stopped arriving.
              runbook: docs/runbook.md#seqdfeaturealwaysdefaulted

  - name: memory that is nearly used up, and what gives way then
    interval: 1m
    input_series:
      - {series: 'seqd_session_memory_bytes{instance="bad"}', values: 90x15}
      - {series: 'seqd_session_memory_limit_bytes{instance="bad"}', values: 100x15}
      - {series: 'seqd_session_memory_bytes{instance="roomy"}', values: 80x15}
      - {series: 'seqd_session_memory_limit_bytes{instance="roomy"}', values: 100x15}
      - {series: 'seqd_sequences_closed_total{instance="bad", reason="memory"}', values: 0x12 1x2}
      - {series: 'seqd_sequences_closed_total{instance="once", reason="memory"}', values: 0 9x14}
      - {series: 'seqd_sequences_closed_total{instance="idle", reason="idle"}', values: 0+9x15}
      - {series: 'seqd_dedupe_ids_dropped_total{instance="bad"}', values: 0+5x15}
      - {series: 'seqd_dedupe_ids_dropped_total{instance="once"}', values: 0 9x14}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="SeqdMemoryNearLimit", instance="bad"}', value: 1}
          - {labels: '{alertname="SeqdSessionsCutForMemory", instance="bad"}', value: 1}
          - {labels: '{alertname="SeqdIdsDropped", instance="bad"}', value: 1}

  - name: slow syncs, but not a rare one
    interval: 1m
    input_series:
      - {series: 'seqd_sync_duration_seconds_bucket{instance="bad", le="0.25"}', values: 0+950x15}
      - {series: 'seqd_sync_duration_seconds_bucket{instance="bad", le="0.5"}', values: 0+1e3x15}
      - {series: 'seqd_sync_duration_seconds_bucket{instance="bad", le="+Inf"}', values: 0+1e3x15}
      - {series: 'seqd_sync_duration_seconds_bucket{instance="rare", le="0.25"}', values: 0+995x15}
      - {series: 'seqd_sync_duration_seconds_bucket{instance="rare", le="0.5"}', values: 0+1e3x15}
      - {series: 'seqd_sync_duration_seconds_bucket{instance="rare", le="+Inf"}', values: 0+1e3x15}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="SeqdSlowSyncs", instance="bad"}', value: 1}]

  - name: a gap that is too short, at the first evaluation and with both distances
    interval: 15s
    input_series:
      - {series: 'seqd_short_gap_distance{instance="bad", stream="s"}', values: 0 0.0025x3}
      - {series: 'seqd_window_gap{instance="bad", stream="s"}', values: 0.001x4}
      - {series: 'seqd_short_gap_distance{instance="bad", stream="slow"}', values: 0x4}
      - {series: 'seqd_window_gap{instance="bad", stream="slow"}', values: 300x4}
    alert_rule_test:
      - alertname: SeqdGapTooShort
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, stream: s}
            exp_annotations:
              summary: >-
                Stream s fills no windows: its steps are 0.0025 or more apart, and close.gap is
                0.001 (in seconds, for a timestamp).
              runbook: docs/runbook.md#seqdgaptooshort

  - name: many steps late or in no window, but not a few, audio, or another node's
    interval: 1m
    input_series:
      - {series: 'seqd_steps_accepted_total{instance="a", stream="late"}', values: 0+1000x40}
      - {series: 'seqd_steps_late_total{instance="a", stream="late"}', values: 0+20x40}
      - {series: 'seqd_steps_accepted_total{instance="a", stream="short"}', values: 0+1000x40}
      - {series: 'seqd_steps_unwindowed_total{instance="a", stream="short"}', values: 0+600x40}
      - {series: 'seqd_steps_accepted_total{instance="a", stream="few"}', values: 0+1000x40}
      - {series: 'seqd_steps_accepted_total{instance="b", stream="few"}', values: 0x40}
      - {series: 'seqd_steps_late_total{instance="b", stream="few"}', values: 0+5x40}
      - {series: 'seqd_steps_unwindowed_total{instance="b", stream="few"}', values: 0+100x40}
      - {series: 'seqd_steps_accepted_total{instance="a", stream="audio"}', values: 0x40}
      - {series: 'seqd_steps_unwindowed_total{instance="a", stream="audio"}', values: 0+9x40}
      - {series: 'seqd_held_values_late_total{instance="a", stream="labels"}', values: 0+1x40}
      - {series: 'seqd_held_values_late_total{instance="a", stream="once"}', values: 0 9x39}
    promql_expr_test:
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="SeqdStepsMissWindows", stream="late"}', value: 1}
          - {labels: '{alertname="SeqdStepsMissWindows", stream="short"}', value: 1}
          - {labels: '{alertname="SeqdHeldValuesLate", stream="labels"}', value: 1}

  - name: a reload that was refused lately
    interval: 1m
    input_series:
      - {series: 'seqd_config_reload_failures_total{instance="bad"}', values: 0x15 1x4}
      - {series: 'seqd_config_reload_failures_total{instance="once"}', values: 0 1x19}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="SeqdReloadRefused", instance="bad"}', value: 1}]

  - name: a partition that no node owns or that lags, but not one that changes hands
    interval: 1m
    input_series:
      - {series: 'seqd_kafka_partition_owned{instance="a", topic="t", partition="0"}', values: 0x10}
      - {series: 'seqd_kafka_partition_owned{instance="b", topic="t", partition="0"}', values: 0x10}
      - {series: 'seqd_kafka_partition_owned{instance="a", topic="t", partition="1"}', values: 0x10}
      - {series: 'seqd_kafka_partition_owned{instance="b", topic="t", partition="1"}', values: 1x9 0}
      - {series: 'seqd_kafka_lag_seconds{instance="a", topic="t", partition="2"}', values: 400x10}
      - {series: 'seqd_kafka_lag_seconds{instance="a", topic="t", partition="3"}', values: 20x10}
    promql_expr_test:
      - expr: count by (alertname, partition) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="SeqdKafkaPartitionUnowned", partition="0"}', value: 1}
          - {labels: '{alertname="SeqdKafkaLagging", partition="2"}', value: 1}

  - name: a source that lags or has stopped, each with one alert, but not one that catches up
    interval: 1m
    input_series:
      - {series: 'seqd_source_lag_seconds{stream="slow"}', values: 100+60x10}
      - {series: 'seqd_source_stopped{stream="slow"}', values: 0x10}
      - {series: 'seqd_source_lag_seconds{stream="gap"}', values: 100+60x10}
      - {series: 'seqd_source_stopped{stream="gap"}', values: 1x10}
      - {series: 'seqd_source_lag_seconds{stream="burst"}', values: 1x6 400x3}
      - {series: 'seqd_source_stopped{stream="burst"}', values: 0x10}
    promql_expr_test:
      - expr: count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="SeqdSourceLagging", stream="slow"}', value: 1}
          - {labels: '{alertname="SeqdSourceStopped", stream="gap"}', value: 1}
