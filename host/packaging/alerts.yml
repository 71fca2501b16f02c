# Example alert rules for `madcap exporter`, scraped by a job called madcap. They work with --compact too.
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

      # A link that flaps has errors too, at either end. FabricLinkFlaps speaks for it.
      - alert: FabricFinding
        expr: >
          madcap_finding{severity="error", code!="no_master_sm"} > 0
          unless on (instance, code, guid, port) label_replace(
            madcap_link_recent_flaps or label_replace(
              label_replace(madcap_link_recent_flaps, "guid", "$1", "peer_guid", "(.*)"),
              "port", "$1", "peer_port", "(.*)"),
            "code", "errors_rising", "", "") > 3
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.code }} at {{ $labels.node }} port {{ $labels.port }}; `madcap check` says what to do"

      - alert: FabricLinkErrors
        expr: increase(madcap_link_errors_total[15m]) > 10 unless on (instance, guid, port) madcap_link_recent_flaps > 3
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Errors rise on the link from {{ $labels.node }} port {{ $labels.port }} to {{ $labels.peer_node }}; see `madcap cables`"

      - alert: FabricLinkFlaps
        expr: madcap_link_recent_flaps > 3
        labels:
          severity: warning
        annotations:
          summary: "The link from {{ $labels.node }} port {{ $labels.port }} to {{ $labels.peer_node }} keeps going down"

      - alert: FabricErrorCounterStuck
        expr: madcap_port_saturated{counter!~"Port(Xmit|Rcv)(Data|Pkts)|PortXmitWait"}
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.counter }} of {{ $labels.node }} port {{ $labels.port }} is at its maximum, and hides new errors"

      - alert: FabricNoMaster
        expr: madcap_findings{code="no_master_sm"} > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "No subnet manager is master; start one"

      # What a dead switch has cut off raises nothing of its own.
      - alert: FabricSwitchGone
        expr: madcap_node_gone{kind="switch", cut_off="false"}
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.node }} has gone; check its power"

      # The wait is longer than a reboot takes.
      - alert: FabricHostGone
        expr: count by (job, instance, host) (madcap_node_gone{kind!="switch", cut_off="false"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} adapters of {{ or $labels.host \"hosts without a name\" }} have left the fabric"

      - alert: FabricLinkGone
        expr: madcap_link_gone{node_gone="false"} unless on (instance, guid, port) madcap_link_recent_flaps > 3
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The link from {{ $labels.node }} port {{ $labels.port }} to {{ $labels.peer_node }} port {{ $labels.peer_port }} is down"

      - alert: FabricKeepsRestarting
        expr: max by (job, instance, host) (madcap_node_recent_restarts{host!=""}) >= 3 or madcap_node_recent_restarts{host=""} >= 3
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.host $labels.node }} keeps restarting"

      - alert: FabricCongested
        expr: madcap_notice{code="congested"}
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "Traffic waits for {{ $labels.node }} port {{ $labels.port }}, which sends to {{ $labels.peer_node }}; see `madcap top`"
