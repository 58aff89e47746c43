-- +goose Up
CREATE INDEX wiki_revisions_deletions ON wiki_revisions (workspace, branch, path) WHERE blob_hash = '';
