-- +goose Up
CREATE TABLE revocations (
    workspace TEXT NOT NULL,
    source    TEXT NOT NULL,
    at        BIGINT NOT NULL,
    PRIMARY KEY (workspace, source)
);
