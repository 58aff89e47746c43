-- +goose Up
CREATE TABLE sessions (
    workspace    TEXT NOT NULL,
    id           TEXT NOT NULL,
    key_id       TEXT NOT NULL,
    root         TEXT NOT NULL, -- the key's own session; a root names itself
    sources      BIGINT NOT NULL, -- how many outside sources it has seen
    level        BIGINT NOT NULL, -- with capabilities, the meet of those sources
    capabilities BIGINT NOT NULL,
    pages        BIGINT NOT NULL, -- how many page revisions it has seen
    frozen       BOOLEAN NOT NULL,
    created      BIGINT NOT NULL,
    PRIMARY KEY (workspace, id)
);
CREATE INDEX sessions_by_root ON sessions (workspace, root);
CREATE INDEX sessions_tainted ON sessions (workspace, root, level) WHERE sources > 0;
CREATE INDEX sessions_frozen ON sessions (workspace, root) WHERE frozen;
CREATE INDEX sessions_by_age ON sessions (workspace, created);

-- One row for each thing that a session has seen, however often.
CREATE TABLE session_reads (
    workspace TEXT NOT NULL,
    session   TEXT NOT NULL,
    ref       TEXT NOT NULL,
    kind      TEXT NOT NULL,
    direct    BOOLEAN NOT NULL, -- shown itself, not only through something derived from it
    ledger    BIGINT NOT NULL,  -- the entry that first recorded it
    latest    BIGINT NOT NULL,  -- the entry that last did
    at        BIGINT NOT NULL,
    PRIMARY KEY (workspace, session, ref)
);
CREATE INDEX session_reads_recent ON session_reads (workspace, session, kind, latest, ref);
CREATE INDEX session_reads_by_ref ON session_reads (workspace, ref);

-- The revision of each page that a session last read whole.
CREATE TABLE session_bases (
    workspace TEXT NOT NULL,
    session   TEXT NOT NULL,
    path      TEXT NOT NULL,
    revision  TEXT NOT NULL,
    PRIMARY KEY (workspace, session, path)
);
