-- +goose Up
CREATE TABLE dmarc_domains (
    workspace  TEXT NOT NULL,
    name       TEXT NOT NULL,
    offline    BOOLEAN NOT NULL, -- never looked up in DNS
    selectors  TEXT NOT NULL, -- JSON: the DKIM selectors that the owner named
    scanned_at BIGINT NOT NULL DEFAULT 0, -- when DNS last answered for DMARC and SPF
    unanswered TEXT NOT NULL DEFAULT '[]', -- JSON: what it did not answer last time
    rung_since BIGINT NOT NULL DEFAULT 0, -- when a scan saw the policy change
    PRIMARY KEY (workspace, name)
);

CREATE TABLE dmarc_rules (
    workspace TEXT NOT NULL,
    domain    TEXT NOT NULL,
    network   TEXT NOT NULL,
    name      TEXT NOT NULL,
    class     TEXT NOT NULL,
    PRIMARY KEY (workspace, domain, network)
);

-- Every file or message offered as a report, taken or not.
CREATE TABLE dmarc_inputs (
    workspace   TEXT NOT NULL,
    id          TEXT NOT NULL, -- from the hash of its bytes
    name        TEXT NOT NULL, -- of the file, or ''
    message     TEXT NOT NULL, -- its id in the mail store, or ''
    received_at BIGINT NOT NULL,
    cause       TEXT NOT NULL, -- why it was refused, or ''
    detail      TEXT NOT NULL,
    original    BYTEA, -- gzip; NULL for a message, which the mail store keeps
    PRIMARY KEY (workspace, id)
);
CREATE INDEX dmarc_inputs_by_cause ON dmarc_inputs (workspace, cause, received_at);

CREATE TABLE dmarc_reports (
    workspace TEXT NOT NULL,
    id        TEXT NOT NULL, -- from the organisation, the report id and the reported domain
    domain    TEXT NOT NULL, -- ours; the reported one may lie below it
    day       BIGINT NOT NULL, -- the UTC day in the middle of its range
    input     TEXT NOT NULL,
    digest    TEXT NOT NULL, -- of what it says
    summary   TEXT NOT NULL, -- JSON
    records   TEXT NOT NULL, -- JSON
    PRIMARY KEY (workspace, id)
);
CREATE INDEX dmarc_reports_by_day ON dmarc_reports (workspace, domain, day);
CREATE INDEX dmarc_reports_by_input ON dmarc_reports (workspace, input);

-- A row for each change in a domain's records.
CREATE TABLE dmarc_scans (
    workspace TEXT NOT NULL,
    domain    TEXT NOT NULL,
    seq       BIGINT NOT NULL,
    taken_at  BIGINT NOT NULL,
    snapshot  TEXT NOT NULL, -- JSON
    drift     TEXT NOT NULL, -- JSON
    PRIMARY KEY (workspace, domain, seq)
);

CREATE TABLE dmarc_keys (
    workspace    TEXT NOT NULL,
    domain       TEXT NOT NULL,
    selector     TEXT NOT NULL,
    record       TEXT NOT NULL,
    replaces     TEXT NOT NULL,
    private_key  BYTEA NOT NULL, -- sealed PEM
    created_at   BIGINT NOT NULL,
    published_at BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (workspace, domain, selector)
);

-- Who announces a network: a cache.
CREATE TABLE dmarc_holders (
    workspace TEXT NOT NULL,
    network   TEXT NOT NULL,
    holder    TEXT NOT NULL,
    found_at  BIGINT NOT NULL,
    PRIMARY KEY (workspace, network)
);

CREATE TABLE dmarc_advice (
    workspace TEXT NOT NULL,
    dossier   TEXT NOT NULL, -- SHA-256
    provider  TEXT NOT NULL,
    target    TEXT NOT NULL, -- JSON
    reason    TEXT NOT NULL,
    given_at  BIGINT NOT NULL,
    PRIMARY KEY (workspace, dossier)
);

CREATE TABLE dmarc_providers (
    workspace TEXT NOT NULL,
    name      TEXT NOT NULL,
    failures  BIGINT NOT NULL, -- in a row
    failed_at BIGINT NOT NULL,
    PRIMARY KEY (workspace, name)
);
