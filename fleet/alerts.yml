# Alert rules for the figures of tickscope-metrics. Each is judged for one scraped process. The
# thresholds suit a fast game: tune them to yours.
groups:
  - name: tickscope
    rules:
      - alert: TickscopePacketLoss
        expr: |
          rate(tickscope_packets_lost_total[5m]) / rate(tickscope_packets_expected_total[5m]) > 0.03
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of packets {{ $labels.direction }} are lost"

      - alert: TickscopeChoke
        expr: |
          rate(tickscope_updates_choked_total[5m]) / rate(tickscope_updates_wanted_total[5m]) > 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Rate caps hold back {{ $value | humanizePercentage }} of updates"

      - alert: TickscopeMissedInputs
        expr: |
          rate(tickscope_inputs_missed_total[5m]) / rate(tickscope_inputs_total[5m]) > 0.02
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of inputs miss their tick"

      - alert: TickscopeHighRoundTrip
        expr: |
          histogram_quantile(0.5, rate(tickscope_rtt_seconds_bucket[5m])) > 0.15
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The median player's round trip is {{ $value | humanizeDuration }}"

      - alert: TickscopeOversizedPackets
        expr: |
          histogram_quantile(0.99, rate(tickscope_packet_size_bytes_bucket[5m])) > 1200
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 1% of packets {{ $labels.direction }} exceed 1,200 B, which some paths drop"

      - alert: TickscopeServerBehind
        expr: |
          rate(tickscope_server_late_updates_total[5m]) / rate(tickscope_server_updates_total[5m]) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the server's updates have ticks to catch up on"

      - alert: TickscopeServerStalled
        expr: |
          rate(tickscope_server_updates_total[2m]) == 0
            and ignoring (role) tickscope_connections{role="server"} > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The server has players, and runs no ticks"

      - alert: TickscopeRecorderDropping
        expr: |
          rate(tickscope_records_dropped_total[5m]) > 0
        for: 10m
        labels: { severity: info }
        annotations:
          summary: "The recorder drops records, so the other figures are low"
