-- +goose Up
CREATE TABLE mailboxes (
    workspace    TEXT NOT NULL,
    name         TEXT NOT NULL,
    revision     TEXT NOT NULL, -- changes when it is added again, which restarts its sync
    settings     TEXT NOT NULL,
    account      BYTEA NOT NULL, -- sealed
    connected_at BIGINT NOT NULL,
    health       TEXT NOT NULL,
    PRIMARY KEY (workspace, name)
);

CREATE TABLE mail_folders (
    workspace TEXT NOT NULL,
    mailbox   TEXT NOT NULL,
    name      TEXT NOT NULL,
    position  TEXT NOT NULL,
    PRIMARY KEY (workspace, mailbox, name),
    FOREIGN KEY (workspace, mailbox) REFERENCES mailboxes ON DELETE CASCADE
);

CREATE TABLE messages (
    workspace  TEXT NOT NULL,
    seq        BIGINT NOT NULL, -- its number in the search index
    id         TEXT NOT NULL,
    digest     BYTEA NOT NULL,
    size       BIGINT NOT NULL,
    received   BIGINT NOT NULL, -- Unix seconds
    arrival    TEXT NOT NULL,
    sent       BOOLEAN NOT NULL,
    self_sent  BOOLEAN NOT NULL,
    handled    BOOLEAN NOT NULL,
    thread     BIGINT NOT NULL,
    own_thread BIGINT NOT NULL, -- the thread that its Message-ID would start
    mailbox    TEXT NOT NULL,
    folder     TEXT NOT NULL,
    validity   BIGINT NOT NULL,
    uid        BIGINT NOT NULL,
    kind       TEXT NOT NULL,
    version    BIGINT NOT NULL, -- of the extractor; 0 asks for another try
    card       TEXT NOT NULL,
    PRIMARY KEY (workspace, seq)
);
-- Where a key is only ever looked up, the workspace comes second: SQLite is far
-- quicker when the first column settles a comparison.
CREATE UNIQUE INDEX messages_by_id ON messages (id, workspace);
CREATE INDEX messages_by_time ON messages (workspace, received, seq);
CREATE INDEX messages_by_thread ON messages (thread, workspace, received, seq);
CREATE INDEX messages_replies ON messages (own_thread, workspace) WHERE thread <> own_thread;
CREATE INDEX messages_unhandled ON messages (workspace, received, seq) WHERE NOT handled;

CREATE TABLE message_bodies (
    workspace TEXT NOT NULL,
    seq       BIGINT NOT NULL,
    body      BYTEA NOT NULL, -- compressed: what the extractor read, and the first part of the bytes
    PRIMARY KEY (seq, workspace)
);

-- The rest of a large message, in parts, since a driver copies a value whole.
CREATE TABLE message_parts (
    workspace TEXT NOT NULL,
    id        TEXT NOT NULL,
    part      BIGINT NOT NULL,
    raw       BYTEA NOT NULL,
    PRIMARY KEY (workspace, id, part)
);

-- What would otherwise take a scan of the messages.
CREATE TABLE mail_totals (
    workspace      TEXT PRIMARY KEY,
    messages       BIGINT NOT NULL,
    oldest_version BIGINT NOT NULL
);

CREATE TABLE mail_forgotten (
    workspace TEXT NOT NULL,
    id        TEXT NOT NULL,
    PRIMARY KEY (workspace, id)
);

CREATE TABLE correspondents (
    workspace TEXT NOT NULL,
    address   TEXT NOT NULL,
    name      TEXT NOT NULL,
    PRIMARY KEY (workspace, address)
);

-- The search index; see package index.
CREATE TABLE mail_segments (
    workspace TEXT NOT NULL,
    first_doc BIGINT NOT NULL,
    last_doc  BIGINT NOT NULL,
    shift     INTEGER NOT NULL,
    size      BIGINT NOT NULL,
    times     BYTEA NOT NULL,
    PRIMARY KEY (workspace, first_doc)
);

CREATE TABLE mail_blocks (
    workspace TEXT NOT NULL,
    segment   BIGINT NOT NULL,
    block     BIGINT NOT NULL,
    lists     BYTEA NOT NULL,
    PRIMARY KEY (workspace, segment, block)
);
