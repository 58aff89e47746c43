-- +goose Up
-- What each revision comes from, so that a trace reads only what it finds.
CREATE TABLE wiki_edges (
    workspace TEXT NOT NULL,
    origin    TEXT NOT NULL, -- a parent as path@revision, a source, or writer: and a session
    seq       BIGINT NOT NULL,
    branch    TEXT NOT NULL,
    path      TEXT NOT NULL,
    PRIMARY KEY (workspace, origin, seq, branch, path)
) WITHOUT ROWID;

WITH r AS (SELECT * FROM wiki_revisions WHERE json_valid(record) AND (branch = 'main' OR blob_hash <> ''))
INSERT INTO wiki_edges (workspace, origin, seq, branch, path)
SELECT workspace, value, seq, branch, r.path FROM r, json_each(record, '$.provenance.parents')
UNION SELECT workspace, value, seq, branch, r.path FROM r, json_each(record, '$.provenance.sources')
UNION SELECT workspace, 'writer:' || (record ->> '$.provenance.session'), seq, branch, path FROM r
    WHERE record ->> '$.provenance.session' IS NOT NULL AND record ->> '$.carried' IS NULL;

CREATE INDEX wiki_commits_by_hash ON wiki_commits (workspace, hash);
CREATE INDEX wiki_proposals_by_path ON wiki_proposals (workspace, path);
CREATE INDEX wiki_proposals_by_seq ON wiki_proposals (workspace, seq);
