# promtool test rules contrib/prometheus/alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a channel that is behind alerts unless it is paused
    interval: 1m
    input_series:
      - { series: 'nsq_channel_oldest_message_age_seconds{instance="a",topic="t",channel="stuck"}', values: 900x10 }
      - { series: 'nsq_channel_oldest_message_age_seconds{instance="a",topic="t",channel="paused"}', values: 900x10 }
      - { series: 'nsq_channel_paused{instance="a",topic="t",channel="stuck"}', values: 0x10 }
      - { series: 'nsq_channel_paused{instance="a",topic="t",channel="paused"}', values: 1x10 }
    alert_rule_test:
      - alertname: NsqChannelBehind
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, topic: t, channel: stuck }
            exp_annotations: { summary: The oldest message of t/stuck on a is 15m 0s old. }

  - name: damage that is found at a start alerts for an hour
    interval: 1m
    input_series:
      - { series: 'nsq_damaged_bytes_total{instance="a"}', values: 512x70 }
      - { series: 'process_start_time_seconds{instance="a"}', values: 0x70 }
    alert_rule_test:
      - alertname: NsqdDataDamaged
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: a found damaged records; its log names the files. }
      - alertname: NsqdDataDamaged
        eval_time: 65m
