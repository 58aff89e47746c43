-- +goose Up
-- Few messages are unread, flagged, labelled or sent, so listing them must not walk the rest.
CREATE INDEX messages_unread ON messages (workspace, received, seq) WHERE NOT seen;
CREATE INDEX messages_flagged ON messages (workspace, received, seq) WHERE flagged;
CREATE INDEX messages_labelled ON messages (workspace, received, seq) WHERE labels <> '';
CREATE INDEX messages_sent_by_time ON messages (workspace, received, seq) WHERE sent;
