-- +goose Up
-- The journal from which the git repository is made. Trees are not stored:
-- they follow from the revisions.
CREATE TABLE wiki_commits (
    workspace TEXT NOT NULL,
    branch    TEXT NOT NULL,
    seq       BIGINT NOT NULL, -- its ledger entry
    hash      TEXT NOT NULL,
    tree      TEXT NOT NULL,
    changes   BIGINT NOT NULL,
    object    BYTEA NOT NULL,
    PRIMARY KEY (workspace, branch, seq)
);

-- What each commit did to each file.
CREATE TABLE wiki_revisions (
    workspace TEXT NOT NULL,
    branch    TEXT NOT NULL,
    path      TEXT NOT NULL,
    seq       BIGINT NOT NULL,
    until     BIGINT NOT NULL, -- the commit that replaced it; the largest number while it is current
    fold      TEXT NOT NULL,   -- the path, less case and Unicode form
    id        TEXT NOT NULL,   -- the start of the commit's hash
    level     BIGINT NOT NULL,
    withdrawn BOOLEAN NOT NULL,
    blob_hash TEXT NOT NULL,   -- empty for a deletion
    born      BIGINT NOT NULL, -- the first of the unbroken run of edits that led here
    record    TEXT NOT NULL,   -- JSON: the provenance and the hash of the body
    signature BYTEA NOT NULL,
    -- The body is the previous one's first keep_head and last keep_tail bytes
    -- around text. Revision whole holds all of its body, and it takes reading
    -- cost bytes to get from there to here.
    whole     BIGINT NOT NULL,
    cost      BIGINT NOT NULL,
    keep_head BIGINT NOT NULL,
    keep_tail BIGINT NOT NULL,
    text      BYTEA NOT NULL,
    PRIMARY KEY (workspace, branch, path, seq)
);
CREATE INDEX wiki_revisions_by_commit ON wiki_revisions (workspace, branch, seq);
CREATE INDEX wiki_revisions_current ON wiki_revisions (workspace, branch, until, fold, level);
CREATE INDEX wiki_revisions_untrusted ON wiki_revisions (workspace, branch, until) WHERE level = 0;

-- The text of a proposal is the file id/path on the quarantine branch.
CREATE TABLE wiki_proposals (
    workspace TEXT NOT NULL,
    id        TEXT NOT NULL,
    state     TEXT NOT NULL,
    key_id    TEXT NOT NULL,
    tainted   BOOLEAN NOT NULL,
    path      TEXT NOT NULL,
    fold      TEXT NOT NULL,
    deletes   BOOLEAN NOT NULL,
    seq       BIGINT NOT NULL, -- the revision that holds its latest text
    PRIMARY KEY (workspace, id)
);
CREATE INDEX wiki_proposals_by_key ON wiki_proposals (workspace, state, key_id, fold, tainted);
CREATE INDEX wiki_proposals_by_age ON wiki_proposals (workspace, state, seq, tainted);
