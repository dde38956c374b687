# The demo's database behind a gateway:
#   docker compose -f deploy/compose.yaml up --build
#   psql postgresql://analyst:analyst@127.0.0.1:6543/demo
# The console is on http://127.0.0.1:9543, and the gateway's log shows its token.
name: pgintent

services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_DB: demo
      POSTGRES_PASSWORD: demo-only
      POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256
    volumes:
      - ../gateway/demo/data.sql:/docker-entrypoint-initdb.d/data.sql:ro
    healthcheck:
      # Over TCP, which the server opens only once the data is loaded.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]
      interval: 2s
      retries: 30

  gateway:
    build: ..
    init: true
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      PGINTENT_UPSTREAM: postgresql://gateway:gateway@postgres/demo
      PGINTENT_POLICIES: /etc/pgintent/policies
    volumes:
      - ../gateway/demo/policies:/etc/pgintent/policies:ro
    ports:
      - 127.0.0.1:6543:6543
      - 127.0.0.1:9543:9543
    stop_grace_period: 30s
