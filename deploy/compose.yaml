# chiusa on SQLite, at http://localhost:8025 and for this machine alone.
# Add -f compose.tls.yaml to publish it, and -f compose.postgres.yaml for PostgreSQL.
name: chiusa

services:
  chiusa:
    build: ..
    restart: unless-stopped
    environment:
      # The proxy here is Docker's own, from the port below.
      CHIUSA_BEHIND_PROXY: "true"
      CHIUSA_PUBLIC_URL: http://localhost:8025
      TZ: ${TZ:-UTC}
    ports:
      - 127.0.0.1:8025:8025
    volumes:
      - data:/data
    # The sandbox needs no capability and no seccomp profile of its own.
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s

volumes:
  data:
