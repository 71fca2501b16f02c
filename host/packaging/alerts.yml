# Example alert rules for `madcap exporter`, scraped by a job called madcap.
groups:
  - name: madcap
    rules:
      - alert: FabricNotWatched
        expr: up{job="madcap"} == 0 or madcap_up == 0 or madcap_sweep_age_seconds > 600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "madcap on {{ $labels.instance }} has no fresh view of the fabric"

      - alert: FabricNodesSilent
        expr: madcap_complete == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Something does not answer; `madcap scan` says what"

      - alert: FabricFinding
        expr: madcap_finding{severity="error"} > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.code }} at {{ $labels.node }} port {{ $labels.port }}; `madcap check` says what to do"

      - alert: FabricLinkErrors
        expr: increase(madcap_port_errors_total{counter=~"SymbolErrorCounter|PortRcvErrors|LinkErrorRecoveryCounter"}[15m]) > 10
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.counter }} rises at {{ $labels.node }} port {{ $labels.port }}, cabled to {{ $labels.peer_node }}"

      - alert: FabricLinkFlaps
        expr: increase(madcap_port_errors_total{counter="LinkDownedCounter"}[1h]) > 3
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} keeps going down"

      - alert: FabricErrorCounterStuck
        expr: madcap_port_saturated{counter!~"Port(Xmit|Rcv)(Data|Pkts)|PortXmitWait"}
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.counter }} of {{ $labels.node }} port {{ $labels.port }} is at its maximum, and hides new errors"
