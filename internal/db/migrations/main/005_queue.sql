-- +goose Up
CREATE TABLE queue (
    workspace     TEXT NOT NULL,
    id            TEXT NOT NULL,
    version       BIGINT NOT NULL, -- counts changes of content
    kind          TEXT NOT NULL,
    ref           TEXT NOT NULL,
    state         TEXT NOT NULL,
    key_id        TEXT NOT NULL,
    author        TEXT NOT NULL,
    session       TEXT NOT NULL,
    digest        TEXT NOT NULL,
    title         TEXT NOT NULL,
    reason        TEXT NOT NULL,
    detail        TEXT NOT NULL,
    risk          BIGINT NOT NULL,
    action        TEXT NOT NULL,
    correspondent TEXT NOT NULL,
    thread        TEXT NOT NULL,
    message       TEXT NOT NULL,
    created       BIGINT NOT NULL,
    updated       BIGINT NOT NULL,
    expires       BIGINT NOT NULL,
    decided_by    TEXT NOT NULL,
    note          TEXT NOT NULL,
    PRIMARY KEY (workspace, id)
);
CREATE INDEX queue_by_ref ON queue (workspace, kind, ref);
CREATE INDEX queue_waiting ON queue (workspace, state, correspondent, thread, risk, kind, reason, created, id);
CREATE INDEX queue_by_time ON queue (workspace, updated);
CREATE INDEX queue_by_key ON queue (workspace, key_id, updated);
CREATE INDEX queue_by_session ON queue (workspace, session);
CREATE INDEX queue_expiring ON queue (workspace, expires) WHERE state = 'pending' AND expires > 0;
