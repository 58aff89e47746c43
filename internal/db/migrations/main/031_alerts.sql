-- +goose Up
-- No column of an alert can hold text that an outsider or an agent wrote.
CREATE TABLE alerts (
    workspace TEXT NOT NULL,
    seq       BIGINT NOT NULL,
    kind      BIGINT NOT NULL,
    actions   BIGINT NOT NULL, -- provenance.Capabilities
    ref       TEXT NOT NULL, -- an id of ours, or ''
    PRIMARY KEY (workspace, seq)
);

CREATE TABLE alert_channels (
    workspace   TEXT NOT NULL,
    name        TEXT NOT NULL,
    target      BYTEA NOT NULL, -- sealed JSON
    told_seq    BIGINT NOT NULL, -- the last alert dealt with
    digest_at   BIGINT NOT NULL, -- when the last digest was dealt with
    quiet_until BIGINT NOT NULL DEFAULT 0,
    hour_from   BIGINT NOT NULL DEFAULT 0,
    hour_sent   BIGINT NOT NULL DEFAULT 0,
    failures    BIGINT NOT NULL DEFAULT 0,
    last_sent   BIGINT NOT NULL DEFAULT 0,
    last_error  TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (workspace, name)
);
