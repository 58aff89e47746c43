-- +goose Up
-- Which session a runtime's conversation is. A sub-agent has its parent's.
CREATE TABLE conversations (
    workspace TEXT NOT NULL,
    key_id    TEXT NOT NULL,
    id        BYTEA NOT NULL, -- the hash of the runtime's id
    session   TEXT NOT NULL,
    PRIMARY KEY (workspace, key_id, id)
);
CREATE INDEX conversations_by_session ON conversations (workspace, session);

-- Calls to chiusa's own tools that a hook has let through.
CREATE TABLE announcements (
    workspace TEXT NOT NULL,
    key_id    TEXT NOT NULL,
    digest    TEXT NOT NULL,
    id        TEXT NOT NULL,
    session   TEXT NOT NULL,
    at        BIGINT NOT NULL,
    arrived   BOOLEAN NOT NULL,
    PRIMARY KEY (workspace, key_id, digest, id)
);
CREATE INDEX announcements_by_age ON announcements (workspace, at);

-- Whether the server that a session's runtime calls chiusa is this one.
CREATE TABLE session_links (
    workspace TEXT NOT NULL,
    session   TEXT NOT NULL,
    announced BIGINT NOT NULL, -- when it first announced a call
    proven    BOOLEAN NOT NULL, -- one has arrived
    PRIMARY KEY (workspace, session)
);
