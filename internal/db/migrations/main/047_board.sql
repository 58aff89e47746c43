-- +goose Up
CREATE TABLE board_routes (
    sender    TEXT NOT NULL, -- a workspace, or * for every one
    recipient TEXT NOT NULL, -- likewise
    PRIMARY KEY (sender, recipient)
);

CREATE TABLE board_posts (
    workspace TEXT NOT NULL, -- the sender
    id        TEXT NOT NULL,
    address   TEXT NOT NULL, -- as the sender gave it
    at        BIGINT NOT NULL,
    body      BYTEA NOT NULL,
    PRIMARY KEY (workspace, id)
);
CREATE INDEX board_posts_by_time ON board_posts (workspace, at);

CREATE TABLE board_deliveries (
    workspace TEXT NOT NULL, -- the recipient
    post      TEXT NOT NULL,
    sender    TEXT NOT NULL,
    at        BIGINT NOT NULL,
    PRIMARY KEY (workspace, post)
);
CREATE INDEX board_deliveries_by_time ON board_deliveries (workspace, at, post);
