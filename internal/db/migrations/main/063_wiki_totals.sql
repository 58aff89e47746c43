-- +goose Up
-- What would otherwise take a count of main's pages.
CREATE TABLE wiki_totals (
    workspace TEXT PRIMARY KEY,
    pages     BIGINT NOT NULL,
    untrusted BIGINT NOT NULL
);
INSERT INTO wiki_totals (workspace, pages, untrusted)
SELECT workspace, COUNT(*), COUNT(*) FILTER (WHERE level = 0) FROM wiki_revisions
WHERE branch = 'main' AND until = 9223372036854775807 GROUP BY workspace;
DROP INDEX wiki_revisions_untrusted;
