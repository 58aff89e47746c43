-- +goose Up
-- The wiki's search index, which can be made again from the journal. See package search.
CREATE TABLE wiki_index (
    workspace TEXT PRIMARY KEY,
    steps     BIGINT NOT NULL, -- counts its changes
    dropped   BIGINT NOT NULL, -- counts the times that it was emptied
    through   BIGINT NOT NULL  -- the ledger entry up to which it has every commit
);

CREATE TABLE wiki_index_segments (
    workspace TEXT NOT NULL,
    id        BIGINT NOT NULL,
    blocks    BIGINT NOT NULL,
    roster    BYTEA NOT NULL,
    PRIMARY KEY (workspace, id)
);

CREATE TABLE wiki_index_blocks (
    workspace TEXT NOT NULL,
    segment   BIGINT NOT NULL,
    block     BIGINT NOT NULL,
    terms     BYTEA NOT NULL,
    PRIMARY KEY (workspace, segment, block)
);
