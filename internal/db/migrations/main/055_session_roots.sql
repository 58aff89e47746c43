-- +goose Up
-- A key's own sessions: the present one, and one for each reset.
CREATE INDEX sessions_roots ON sessions (workspace, key_id) WHERE id = root;
