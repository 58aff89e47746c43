-- +goose Up
-- A row is never deleted, so that a name in the record always means one person.
CREATE TABLE users (
    name     TEXT PRIMARY KEY,
    email    TEXT UNIQUE, -- matches the person at their first single sign-on
    identity TEXT UNIQUE, -- the provider's lasting name for them, from then on
    password TEXT NOT NULL, -- argon2id, or empty
    created  BIGINT NOT NULL
);

CREATE TABLE members (
    workspace TEXT NOT NULL,
    name      TEXT NOT NULL,
    role      BIGINT NOT NULL,
    PRIMARY KEY (workspace, name)
);
CREATE INDEX members_by_name ON members (name);

CREATE TABLE passes (
    hash      BYTEA PRIMARY KEY,
    kind      TEXT NOT NULL,
    workspace TEXT NOT NULL,
    name      TEXT NOT NULL,
    role      BIGINT NOT NULL,
    issuer    TEXT NOT NULL,
    browser   TEXT NOT NULL,
    expires   BIGINT NOT NULL
);
CREATE INDEX passes_by_name ON passes (name, kind);

CREATE TABLE sign_in_attempts (
    subject  BYTEA PRIMARY KEY, -- the hash of a name or of an address
    attempts BIGINT NOT NULL,
    until    BIGINT NOT NULL
);
CREATE INDEX sign_in_attempts_by_age ON sign_in_attempts (until);
