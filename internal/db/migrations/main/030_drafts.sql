-- +goose Up
CREATE TABLE drafts (
    workspace  TEXT NOT NULL,
    id         TEXT NOT NULL,
    key_id     TEXT NOT NULL,
    version    BIGINT NOT NULL,
    message    TEXT NOT NULL, -- the one it answers, or ''
    recipient  TEXT NOT NULL, -- the first, in lower case
    state      TEXT NOT NULL,
    route      TEXT NOT NULL,
    due_at     BIGINT NOT NULL, -- when the courier next has work on it, or 0
    created_at BIGINT NOT NULL,
    details    TEXT NOT NULL, -- JSON
    PRIMARY KEY (workspace, id)
);
CREATE INDEX drafts_by_message ON drafts (workspace, message, created_at);
CREATE INDEX drafts_by_state ON drafts (workspace, state, created_at);
CREATE INDEX drafts_by_route ON drafts (workspace, route, created_at);
CREATE INDEX drafts_due ON drafts (workspace, due_at) WHERE due_at > 0;
