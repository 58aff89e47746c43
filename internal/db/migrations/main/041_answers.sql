-- +goose Up
-- How much each session has been told of each message by mail_ask.
CREATE TABLE answer_budgets (
    workspace  TEXT NOT NULL,
    session    TEXT NOT NULL,
    message    TEXT NOT NULL,
    questions  BIGINT NOT NULL,
    characters BIGINT NOT NULL,
    PRIMARY KEY (workspace, session, message)
);
