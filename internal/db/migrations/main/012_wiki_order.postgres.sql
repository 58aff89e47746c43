-- +goose Up
-- A folder is a range of paths only if they sort bytewise.
ALTER TABLE wiki_revisions ALTER COLUMN path TYPE TEXT COLLATE "C", ALTER COLUMN fold TYPE TEXT COLLATE "C";
