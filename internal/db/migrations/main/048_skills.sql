-- +goose Up
-- The last row is in force. Earlier ones are what the ledgers' digests name.
CREATE TABLE skill_deploys (
    version BIGINT NOT NULL PRIMARY KEY,
    record  BYTEA NOT NULL -- sealed JSON, which no writer to the database can forge
);
