-- +goose Up
CREATE TABLE metrics_tokens (
    workspace  TEXT NOT NULL,
    everywhere BOOLEAN NOT NULL, -- it reads every workspace's metrics
    hash       BYTEA NOT NULL UNIQUE,
    PRIMARY KEY (workspace, everywhere)
);
