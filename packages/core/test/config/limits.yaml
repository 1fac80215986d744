# Every kind of option that a file can hold.
policies:
  edge:
    algorithm: sliding-window
    limit: 6000
    window: 1m
    by: ip
  api:
    by: client
    window: 10s
    defaultPlan: free
    warnAt: 0.9
    plans:
      free: { limit: 60, capacity: 20 }
      pro: { limit: 5000, window: 1h }
      enterprise: unlimited
  login:
    algorithm: sliding-log
    limit: 5
    window: 15m
    by: ip
    count: failures
    lockout: { base: 1m, max: 1d }
edge: [edge]
defaults: [api]
routes:
  GET /search: 5
  POST /exports/:id: { api: 20 }
exempt: [/metrics]
healthChecks: true
allow:
  - 10.1.0.0/16
deny:
  - 203.0.113.0/24
  - user: mallory
trustProxy: 1
ipv6Prefix: 64
headers: [ietf, legacy]
