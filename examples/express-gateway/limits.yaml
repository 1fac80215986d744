# yaml-language-server: $schema=./node_modules/weirgate/dist/core/config/schema.json
# Changes to `policies` apply while the server runs. A file with a mistake is refused, and the old one stays.
policies:
  # A flood wall for every request, before any work is spent on who sent it.
  edge:
    algorithm: sliding-window
    by: ip
    limit: 3000
    window: 1m

  # A token bucket per API key, else per user, else per address. A full bucket passes `capacity` at once, on
  # top of the `limit` that refills in each window.
  api:
    by: client
    defaultPlan: free
    plans:
      free: { limit: 30, window: 1m, capacity: 20 }
      pro: { limit: 600, window: 1m, capacity: 100 }
      enterprise: { limit: 3000, window: 1m, capacity: 500 }

  # How many exports one client may have running.
  exports:
    algorithm: concurrency
    by: client
    limit: 2

  # Only failed logins count. While Redis is down, logins answer 503 rather than allow more guesses.
  login-address:
    algorithm: sliding-log
    by: ip
    limit: 20
    window: 15m
    count: failures
    lockout: { base: 15m, max: 1d }
    onStoreFailure: closed

  # Its `by` is the account's name, given in code. It has no lockout, since anyone can type that name.
  login-account:
    algorithm: sliding-log
    limit: 5
    window: 15m
    count: failures
    onStoreFailure: closed

defaults: [api]

# What a request spends from `defaults`. Any other route costs 1.
routes:
  GET /search: 5
  POST /exports: 20
