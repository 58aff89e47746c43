# Keeps chiusa's rows in PostgreSQL. Its data volume still holds secret.key.
services:
  chiusa:
    environment:
      CHIUSA_DATABASE_URL: postgres://chiusa@postgres/chiusa
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a long random password}
    networks: [default, database]
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: chiusa
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    networks: [database]
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=chiusa]
      interval: 5s
      retries: 12

networks:
  database:
    internal: true

volumes:
  postgres:
