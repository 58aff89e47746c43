-- +goose Up
-- What each revision comes from, so that a trace reads only what it finds.
CREATE TABLE wiki_edges (
    workspace TEXT NOT NULL,
    origin    TEXT NOT NULL, -- a parent as path@revision, a source, or writer: and a session
    seq       BIGINT NOT NULL,
    branch    TEXT NOT NULL,
    path      TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (workspace, origin, seq, branch, path)
);

WITH r AS (SELECT workspace, seq, branch, path, record::jsonb FROM wiki_revisions WHERE branch = 'main' OR blob_hash <> '')
INSERT INTO wiki_edges (workspace, origin, seq, branch, path)
SELECT workspace, jsonb_array_elements_text(record #> '{provenance,parents}'), seq, branch, path FROM r
UNION SELECT workspace, jsonb_array_elements_text(record #> '{provenance,sources}'), seq, branch, path FROM r
UNION SELECT workspace, 'writer:' || (record #>> '{provenance,session}'), seq, branch, path FROM r
    WHERE record #> '{provenance,session}' IS NOT NULL AND record -> 'carried' IS NULL;

-- The start of a hash is a range only if they sort bytewise.
ALTER TABLE wiki_commits ALTER COLUMN hash TYPE TEXT COLLATE "C";
CREATE INDEX wiki_commits_by_hash ON wiki_commits (workspace, hash);
CREATE INDEX wiki_proposals_by_path ON wiki_proposals (workspace, path);
CREATE INDEX wiki_proposals_by_seq ON wiki_proposals (workspace, seq);
