policies:
  wall: { limit: 600, window: 1m }
  api: { limit: 100, window: 1m, by: client }
edge: [wall]
defaults: [api]
routes:
  GET /search: 5
exempt: [/metrics]
deny: [192.0.2.0/24]
trustProxy: loopback
