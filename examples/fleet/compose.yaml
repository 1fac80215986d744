name: weirgate-fleet

services:
  nginx:
    image: nginx:stable-alpine
    ports: ['127.0.0.1:8080:8080']
    volumes: ['./nginx.conf:/etc/nginx/nginx.conf:ro']
    depends_on:
      # nginx looks the instances up once, as it starts.
      api: { condition: service_healthy, restart: true }

  api:
    build: { context: ../.., dockerfile: examples/fleet/Dockerfile }
    deploy: { replicas: 3 }
    environment:
      NODE_ENV: production
      REDIS_URL: redis://redis:6379
      # One hop. That is safe only while the instances publish no port, so that every request comes through nginx.
      TRUST_PROXY: '1'
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:3000/healthz').then((r) => process.exit(r.ok ? 0 : 1))"]
      interval: 5s
    stop_grace_period: 15s
    depends_on: [redis]

  redis:
    image: redis:8-alpine
    # Every key expires by itself. Evicting one early would hand its client a fresh budget.
    command: [--maxmemory, 256mb, --maxmemory-policy, noeviction, --appendonly, 'yes']
    volumes: ['redis:/data']

volumes:
  redis:
