-- +goose Up
CREATE TABLE trusted_senders (
    workspace    TEXT NOT NULL,
    address      TEXT NOT NULL,
    capabilities BIGINT NOT NULL,
    listed_by    TEXT NOT NULL,
    listed       BIGINT NOT NULL,
    PRIMARY KEY (workspace, address)
);
