-- +goose Up
-- Every page's header says how many items wait.
CREATE TABLE queue_totals (
    workspace TEXT PRIMARY KEY,
    pending   BIGINT NOT NULL
);
INSERT INTO queue_totals (workspace, pending) SELECT workspace, COUNT(*) FROM queue WHERE state = 'pending' GROUP BY workspace;
CREATE INDEX queue_by_age ON queue (workspace, state, created);

DROP INDEX queue_by_time;
CREATE INDEX queue_decided ON queue (workspace, updated) WHERE state <> 'pending';
