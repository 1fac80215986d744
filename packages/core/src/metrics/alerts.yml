# Prometheus alert rules for Weirgate. Add this file to `rule_files`; docs/operations.md explains each alert.
groups:
  - name: weirgate
    rules:
      - record: job_policy:weirgate_decisions:rate5m
        expr: sum by (job, policy) (rate(weirgate_decisions_total[5m]))

      # Zero rather than absent for a policy that has never refused, so that its first spike has a baseline.
      - record: job_policy:weirgate_refusals:rate5m
        expr: |
          sum by (job, policy) (rate(weirgate_decisions_total{outcome="refused"}[5m]))
            or 0 * job_policy:weirgate_decisions:rate5m

      # Over one refusal a second, over 5% of the policy's traffic, and over three times the usual rate.
      - alert: WeirgateRefusalSpike
        expr: |
          job_policy:weirgate_refusals:rate5m > 1
            and job_policy:weirgate_refusals:rate5m > 0.05 * job_policy:weirgate_decisions:rate5m
            unless job_policy:weirgate_refusals:rate5m
              <= 3 * avg_over_time(job_policy:weirgate_refusals:rate5m[1h] offset 15m)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Policy {{ $labels.policy }} is refusing far more requests than usual'
          description: 'The status page shows whether it is one client or everyone.'

      - alert: WeirgateStoreDegraded
        expr: sum by (job) (weirgate_store_degraded) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: 'The rate-limit store is down for {{ $value }} instance(s) of {{ $labels.job }}'
          description: 'Each policy follows its onStoreFailure until the store answers again.'

      # Outages that are too short for the alert above.
      - alert: WeirgateStoreFlapping
        expr: max by (job) (increase(weirgate_store_outages_total[15m])) > 3
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.job }} keeps losing the rate-limit store'
          description: 'Compare weirgate_store_latency_seconds with the timeout of the store.'
