# Cases for `promtool test rules`.
rule_files: [../../src/metrics/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a spike fires, and steady, rare or slight refusals do not
    interval: 1m
    input_series:
      - series: weirgate_decisions_total{job="api", policy="spiking", outcome="allowed"}
        values: 0+6000x120
      - series: weirgate_decisions_total{job="api", policy="spiking", outcome="refused"}
        values: 0+30x90 4500+1800x29
      - series: weirgate_decisions_total{job="api", policy="steady", outcome="allowed"}
        values: 0+6000x120
      - series: weirgate_decisions_total{job="api", policy="steady", outcome="refused"}
        values: 0+1800x120
      - series: weirgate_decisions_total{job="api", policy="rare", outcome="refused"}
        values: 0+0x90 30+30x29
      - series: weirgate_decisions_total{job="api", policy="slight", outcome="allowed"}
        values: 0+600000x120
      - series: weirgate_decisions_total{job="api", policy="slight", outcome="refused"}
        values: 0+0x90 1800+1800x29
      - series: weirgate_decisions_total{job="api", policy="shadow", outcome="would-refuse"}
        values: 0+0x90 1800+1800x29
    alert_rule_test:
      - { eval_time: 90m, alertname: WeirgateRefusalSpike, exp_alerts: [] }
      - { eval_time: 94m, alertname: WeirgateRefusalSpike, exp_alerts: [] }
      - eval_time: 100m
        alertname: WeirgateRefusalSpike
        exp_alerts: &spike
          - exp_labels: { job: api, policy: spiking, severity: warning }
            exp_annotations:
              summary: Policy spiking is refusing far more requests than usual
              description: The status page shows whether it is one client or everyone.

  - name: a policy that has never refused fires on its first spike
    interval: 1m
    input_series:
      - series: weirgate_decisions_total{job="api", policy="spiking", outcome="allowed"}
        values: 0+6000x120
      - series: weirgate_decisions_total{job="api", policy="spiking", outcome="refused"}
        values: _x90 1800+1800x29
    alert_rule_test:
      - { eval_time: 100m, alertname: WeirgateRefusalSpike, exp_alerts: *spike }

  - name: a newly deployed policy that refuses everything fires
    interval: 1m
    input_series:
      - series: weirgate_decisions_total{job="api", policy="spiking", outcome="refused"}
        values: 0+1800x30
    alert_rule_test:
      - { eval_time: 10m, alertname: WeirgateRefusalSpike, exp_alerts: *spike }

  - name: an outage fires after a minute and ends with the recovery
    interval: 1m
    input_series:
      - series: weirgate_store_degraded{job="api", instance="a"}
        values: 0 0 1 1 1 0 0
      - series: weirgate_store_degraded{job="api", instance="b"}
        values: 0 0 1 1 1 0 0
    alert_rule_test:
      - { eval_time: 2m, alertname: WeirgateStoreDegraded, exp_alerts: [] }
      - eval_time: 3m
        alertname: WeirgateStoreDegraded
        exp_alerts:
          - exp_labels: { job: api, severity: critical }
            exp_annotations:
              summary: The rate-limit store is down for 2 instance(s) of api
              description: Each policy follows its onStoreFailure until the store answers again.
      - { eval_time: 5m, alertname: WeirgateStoreDegraded, exp_alerts: [] }

  - name: many short outages fire, and a single one does not
    interval: 1m
    input_series:
      - series: weirgate_store_outages_total{job="api", instance="a"}
        values: 0 0 1 1 2 2 3 4 5 5 5 5 5 5 5 5
      - series: weirgate_store_outages_total{job="calm", instance="b"}
        values: 0 0 1+0x13
    alert_rule_test:
      - eval_time: 15m
        alertname: WeirgateStoreFlapping
        exp_alerts:
          - exp_labels: { job: api, severity: warning }
            exp_annotations:
              summary: api keeps losing the rate-limit store
              description: Compare weirgate_store_latency_seconds with the timeout of the store.
