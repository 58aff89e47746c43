-- +goose Up
-- One row, which only the installation's secret.key opens.
CREATE TABLE key_check (
    id     BIGINT NOT NULL PRIMARY KEY,
    sealed BYTEA NOT NULL
);
