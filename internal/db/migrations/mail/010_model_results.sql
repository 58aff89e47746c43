-- +goose Up
-- What a model made of a message, once checked. It holds quotes, so it goes
-- when the message is forgotten.
CREATE TABLE model_results (
    workspace TEXT NOT NULL,
    message   TEXT NOT NULL,
    task      TEXT NOT NULL, -- a hash of the model and of what it was asked
    result    TEXT NOT NULL,
    PRIMARY KEY (workspace, message, task),
    FOREIGN KEY (workspace, message) REFERENCES messages (workspace, id) ON DELETE CASCADE
);
