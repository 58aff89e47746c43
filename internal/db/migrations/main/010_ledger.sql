-- +goose Up
CREATE TABLE ledger_keys (
    workspace TEXT NOT NULL,
    id        TEXT NOT NULL,
    first_seq BIGINT NOT NULL, -- the first entry that it signs
    created   BIGINT NOT NULL,
    sealed    BYTEA NOT NULL,  -- the public key and, until it is retired, the seed
    PRIMARY KEY (workspace, id)
);

CREATE TABLE ledger_entries (
    workspace TEXT NOT NULL,
    seq       BIGINT NOT NULL,
    -- Copies from the payload, to filter by.
    at        BIGINT NOT NULL,
    kind      TEXT NOT NULL,
    actor     TEXT NOT NULL,
    session   TEXT NOT NULL,
    action    TEXT NOT NULL,
    object    TEXT NOT NULL,
    signature BYTEA NOT NULL,
    payload   BYTEA NOT NULL,
    PRIMARY KEY (workspace, seq)
);
CREATE INDEX ledger_entries_by_session ON ledger_entries (workspace, session, seq) WHERE session <> '';

-- Signed too, so that removing the newest entries shows.
CREATE TABLE ledger_heads (
    workspace TEXT PRIMARY KEY,
    seq       BIGINT NOT NULL,
    hash      TEXT NOT NULL,
    key_id    TEXT NOT NULL,
    signature BYTEA NOT NULL
);
