-- +goose Up
CREATE TABLE workspaces (
    workspace TEXT PRIMARY KEY,
    created   BIGINT NOT NULL
);

CREATE TABLE keys (
    workspace        TEXT NOT NULL,
    id               TEXT NOT NULL,
    name             TEXT NOT NULL,
    runtime          BOOLEAN NOT NULL,
    scopes           TEXT NOT NULL,
    calls_per_minute BIGINT NOT NULL,
    session          TEXT NOT NULL,
    created          BIGINT NOT NULL,
    expires          BIGINT NOT NULL,
    last_used        BIGINT NOT NULL,
    revoked          BIGINT NOT NULL,
    PRIMARY KEY (workspace, id),
    UNIQUE (workspace, name)
);

CREATE TABLE key_secrets (
    hash      BYTEA PRIMARY KEY,
    workspace TEXT NOT NULL,
    key_id    TEXT NOT NULL,
    expires   BIGINT NOT NULL
);
