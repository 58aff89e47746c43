-- +goose Up
CREATE TABLE policies (
    workspace TEXT NOT NULL,
    version   BIGINT NOT NULL,
    digest    TEXT NOT NULL,
    body      BYTEA NOT NULL,
    PRIMARY KEY (workspace, version)
);

-- What the ledger holds only a hash of, kept for reports and replay.
CREATE TABLE decisions (
    workspace TEXT NOT NULL,
    id        TEXT NOT NULL,
    ledger    BIGINT NOT NULL,
    at        BIGINT NOT NULL,
    session   TEXT NOT NULL,
    tool      TEXT NOT NULL,
    verdict   TEXT NOT NULL,
    because   TEXT NOT NULL,
    class     TEXT NOT NULL,
    action    TEXT NOT NULL,
    source    TEXT NOT NULL, -- the latest that had tainted the session; empty if it was clean
    item      TEXT NOT NULL, -- in the queue, if it was held
    record    BYTEA NOT NULL, -- sealed JSON
    PRIMARY KEY (workspace, id)
);
CREATE INDEX decisions_by_time ON decisions (workspace, at);
CREATE INDEX decisions_by_session ON decisions (workspace, session, ledger);

CREATE TABLE decision_evidence (
    workspace TEXT NOT NULL,
    ref       TEXT NOT NULL, -- mail:ID or path@revision
    decision  TEXT NOT NULL,
    PRIMARY KEY (workspace, ref, decision)
);

CREATE TABLE held_calls (
    workspace  TEXT NOT NULL,
    ref        TEXT NOT NULL,
    key_id     TEXT NOT NULL,
    own        BOOLEAN NOT NULL, -- chiusa performs it
    state      TEXT NOT NULL,
    approvals  BIGINT NOT NULL,
    rejections BIGINT NOT NULL,
    grants     TEXT NOT NULL, -- JSON: what would stop the asking
    updated    BIGINT NOT NULL,
    record     BYTEA NOT NULL, -- sealed JSON
    PRIMARY KEY (workspace, ref)
);
CREATE INDEX held_calls_by_state ON held_calls (workspace, state, key_id);
CREATE INDEX held_calls_by_time ON held_calls (workspace, updated);

CREATE TABLE approvals (
    workspace TEXT NOT NULL,
    id        TEXT NOT NULL,
    key_id    TEXT NOT NULL,
    session   TEXT NOT NULL, -- empty for any of the key's
    kind      TEXT NOT NULL, -- "call", whose value is the held call's ref, or a kind of grant
    value     TEXT NOT NULL,
    item      TEXT NOT NULL,
    decision  TEXT NOT NULL, -- the one that held the call
    person    TEXT NOT NULL,
    created   BIGINT NOT NULL,
    expires   BIGINT NOT NULL,
    ended     TEXT NOT NULL, -- empty, "used" or "revoked"
    PRIMARY KEY (workspace, id)
);
CREATE INDEX approvals_open ON approvals (workspace, key_id, expires) WHERE ended = '';
CREATE INDEX approvals_by_item ON approvals (workspace, item);

CREATE TABLE paid_invoices (
    workspace TEXT NOT NULL,
    invoice   TEXT NOT NULL, -- a hash
    PRIMARY KEY (workspace, invoice)
);

CREATE TABLE marked_files (
    workspace TEXT NOT NULL,
    fold      BYTEA NOT NULL, -- the path in lower case, as bytes so that both engines sort it alike
    path      BYTEA NOT NULL,
    session   TEXT NOT NULL,
    at        BIGINT NOT NULL,
    PRIMARY KEY (workspace, fold)
);
