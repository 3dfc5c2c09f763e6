# Each rule fires for a process just past its threshold, and not for one just short of it.
rule_files: [../../fleet/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - { series: 'tickscope_packets_lost_total{instance="ill",role="server",direction="down"}', values: 0+40x20 }
      - { series: 'tickscope_packets_lost_total{instance="well",role="server",direction="down"}', values: 0+20x20 }
      - { series: 'tickscope_packets_expected_total{instance="ill",role="server",direction="down"}', values: 0+1000x20 }
      - { series: 'tickscope_packets_expected_total{instance="well",role="server",direction="down"}', values: 0+1000x20 }
    alert_rule_test:
      - eval_time: 18m
        alertname: TickscopePacketLoss
        exp_alerts:
          - exp_labels: { instance: ill, severity: warning, role: server, direction: down }
            exp_annotations: { summary: "4% of packets down are lost" }
  - interval: 1m
    input_series:
      - { series: 'tickscope_updates_choked_total{instance="ill",role="server",direction="down"}', values: 0+120x20 }
      - { series: 'tickscope_updates_choked_total{instance="well",role="server",direction="down"}', values: 0+80x20 }
      - { series: 'tickscope_updates_wanted_total{instance="ill",role="server",direction="down"}', values: 0+1000x20 }
      - { series: 'tickscope_updates_wanted_total{instance="well",role="server",direction="down"}', values: 0+1000x20 }
    alert_rule_test:
      - eval_time: 18m
        alertname: TickscopeChoke
        exp_alerts:
          - exp_labels: { instance: ill, severity: warning, role: server, direction: down }
            exp_annotations: { summary: "Rate caps hold back 12% of updates" }
  - interval: 1m
    input_series:
      - { series: 'tickscope_inputs_missed_total{instance="ill",role="server"}', values: 0+30x20 }
      - { series: 'tickscope_inputs_missed_total{instance="well",role="server"}', values: 0+10x20 }
      - { series: 'tickscope_inputs_total{instance="ill",role="server"}', values: 0+1000x20 }
      - { series: 'tickscope_inputs_total{instance="well",role="server"}', values: 0+1000x20 }
    alert_rule_test:
      - eval_time: 18m
        alertname: TickscopeMissedInputs
        exp_alerts:
          - exp_labels: { instance: ill, severity: warning, role: server }
            exp_annotations: { summary: "3% of inputs miss their tick" }
  - interval: 1m
    input_series:
      - { series: 'tickscope_rtt_seconds_bucket{instance="ill",role="server",le="0.15"}', values: 0+0x20 }
      - { series: 'tickscope_rtt_seconds_bucket{instance="well",role="server",le="0.15"}', values: 0+60x20 }
      - { series: 'tickscope_rtt_seconds_bucket{instance="ill",role="server",le="0.2"}', values: 0+100x20 }
      - { series: 'tickscope_rtt_seconds_bucket{instance="well",role="server",le="0.2"}', values: 0+100x20 }
      - { series: 'tickscope_rtt_seconds_bucket{instance="ill",role="server",le="+Inf"}', values: 0+100x20 }
      - { series: 'tickscope_rtt_seconds_bucket{instance="well",role="server",le="+Inf"}', values: 0+100x20 }
    alert_rule_test:
      - eval_time: 18m
        alertname: TickscopeHighRoundTrip
        exp_alerts:
          - exp_labels: { instance: ill, severity: warning, role: server }
            exp_annotations: { summary: "The median player's round trip is 175ms" }
  - interval: 1m
    input_series:
      - { series: 'tickscope_packet_size_bytes_bucket{instance="ill",role="server",direction="down",le="1200"}', values: 0+980x20 }
      - { series: 'tickscope_packet_size_bytes_bucket{instance="well",role="server",direction="down",le="1200"}', values: 0+995x20 }
      - { series: 'tickscope_packet_size_bytes_bucket{instance="ill",role="server",direction="down",le="1472"}', values: 0+980x20 }
      - { series: 'tickscope_packet_size_bytes_bucket{instance="well",role="server",direction="down",le="1472"}', values: 0+995x20 }
      - { series: 'tickscope_packet_size_bytes_bucket{instance="ill",role="server",direction="down",le="+Inf"}', values: 0+1000x20 }
      - { series: 'tickscope_packet_size_bytes_bucket{instance="well",role="server",direction="down",le="+Inf"}', values: 0+1000x20 }
    alert_rule_test:
      - eval_time: 18m
        alertname: TickscopeOversizedPackets
        exp_alerts:
          - exp_labels: { instance: ill, severity: warning, role: server, direction: down }
            exp_annotations: { summary: "Over 1% of packets down exceed 1,200 B, which some paths drop" }
  - interval: 1m
    input_series:
      - { series: 'tickscope_server_late_updates_total{instance="ill"}', values: 0+60x20 }
      - { series: 'tickscope_server_late_updates_total{instance="well"}', values: 0+40x20 }
      - { series: 'tickscope_server_updates_total{instance="ill"}', values: 0+1000x20 }
      - { series: 'tickscope_server_updates_total{instance="well"}', values: 0+1000x20 }
    alert_rule_test:
      - eval_time: 18m
        alertname: TickscopeServerBehind
        exp_alerts:
          - exp_labels: { instance: ill, severity: critical }
            exp_annotations: { summary: "6% of the server's updates have ticks to catch up on" }
  - interval: 1m
    input_series:
      - { series: 'tickscope_server_updates_total{instance="ill"}', values: 9+0x20 }
      - { series: 'tickscope_server_updates_total{instance="well"}', values: 9+0x20 }
      - { series: 'tickscope_connections{instance="ill",role="server"}', values: 3+0x20 }
      - { series: 'tickscope_connections{instance="well",role="server"}', values: 0+0x20 }
    alert_rule_test:
      - eval_time: 18m
        alertname: TickscopeServerStalled
        exp_alerts:
          - exp_labels: { instance: ill, severity: critical }
            exp_annotations: { summary: "The server has players, and runs no ticks" }
  - interval: 1m
    input_series:
      - { series: 'tickscope_records_dropped_total{instance="ill"}', values: 0+1x20 }
      - { series: 'tickscope_records_dropped_total{instance="well"}', values: 7+0x20 }
    alert_rule_test:
      - eval_time: 18m
        alertname: TickscopeRecorderDropping
        exp_alerts:
          - exp_labels: { instance: ill, severity: info }
            exp_annotations: { summary: "The recorder drops records, so the other figures are low" }
