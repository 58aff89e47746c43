-- +goose Up
CREATE TABLE settings (
    workspace TEXT NOT NULL,
    name      TEXT NOT NULL,
    value     BYTEA NOT NULL, -- sealed JSON
    PRIMARY KEY (workspace, name)
);
