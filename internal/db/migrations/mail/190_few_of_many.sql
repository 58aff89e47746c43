-- +goose Up
-- Few messages are unread, flagged or labelled, so listing them must not walk the rest.
CREATE INDEX messages_unread ON messages (workspace, received, seq) WHERE NOT seen;
CREATE INDEX messages_flagged ON messages (workspace, received, seq) WHERE flagged;
CREATE INDEX messages_labelled ON messages (workspace, received, seq) WHERE labels <> '';
