# Alert rules for nsqd. The first expects a scrape job named "nsqd". The thresholds are a
# start; docs/operating.md says what to do about each alert.
groups:
  - name: nsq
    rules:
      - alert: NsqdDown
        expr: up{job="nsqd"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer; its messages wait until it is back."

      - alert: NsqdRefusesPublishes
        expr: nsq_healthy == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot write: its disk is full or failing."

      - alert: NsqdDataDamaged
        # Damage that is found at a start is counted before the first scrape, so a rise may never be seen.
        expr: >-
          increase(nsq_damaged_bytes_total[1h]) > 0
          or (nsq_damaged_bytes_total > 0 and time() - process_start_time_seconds < 3600)
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} found damaged records; its log names the files."

      - alert: NsqdSyncsLate
        expr: rate(nsq_late_syncs_total[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The disk of {{ $labels.instance }} is too slow for --sync-timeout."

      - alert: NsqdConnectionsNearLimit
        expr: nsq_connections / nsq_connections_max > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its connections."

      - alert: NsqdCertificateExpiring
        expr: nsq_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: { severity: warning }
        annotations:
          summary: "The certificate of {{ $labels.instance }} has less than 14 days left."

      - alert: NsqdLookupdUnreachable
        expr: nsq_lookupd_connected == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot reach the lookupd {{ $labels.address }}."

      - alert: NsqChannelBehind
        expr: nsq_channel_oldest_message_age_seconds > 600 unless nsq_channel_paused == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The oldest message of {{ $labels.topic }}/{{ $labels.channel }} on {{ $labels.instance }} is {{ $value | humanizeDuration }} old."

      - alert: NsqTopicNotDelivering
        expr: nsq_topic_depth > 0 unless nsq_topic_paused == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.topic }} on {{ $labels.instance }} holds messages that no channel takes."

      - alert: NsqDeadMessages
        expr: nsq_channel_dead > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.topic }}/{{ $labels.channel }} on {{ $labels.instance }} has {{ $value }} dead messages."
