-- A tier is one scope's user, project or worker. Both names are hashes, so a forgotten scope leaves no name behind.
CREATE TABLE memory_tiers (
    tenant TEXT NOT NULL,
    scope TEXT NOT NULL,
    tier TEXT NOT NULL,
    PRIMARY KEY (tenant, scope, tier)
);
-- The commit log. `body` is the entry as JSON; the other columns repeat what it is looked up by.
CREATE TABLE memory_entries (
    tenant TEXT NOT NULL,
    tier TEXT NOT NULL,
    number BIGINT NOT NULL,
    id TEXT NOT NULL,
    depth BIGINT NOT NULL,
    fingerprint TEXT NOT NULL,
    standing INTEGER NOT NULL,
    conflict TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (tenant, tier, number)
);
CREATE UNIQUE INDEX memory_by_id ON memory_entries (tenant, tier, id);
CREATE INDEX memory_by_depth ON memory_entries (tenant, tier, depth, id);
CREATE INDEX memory_by_fingerprint ON memory_entries (tenant, tier, fingerprint);
CREATE INDEX memory_by_standing ON memory_entries (tenant, tier, standing, number);
CREATE INDEX memory_by_conflict ON memory_entries (tenant, tier, conflict);
-- Which entries hold which search term or topic key.
CREATE TABLE memory_postings (
    tenant TEXT NOT NULL,
    tier TEXT NOT NULL,
    term TEXT NOT NULL,
    number BIGINT NOT NULL,
    PRIMARY KEY (tenant, tier, term, number)
);
CREATE TABLE memory_queue (
    tenant TEXT NOT NULL,
    tier TEXT NOT NULL,
    id TEXT NOT NULL,
    place BIGINT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (tenant, tier, id)
);
-- Hashes of the messages already read and the proposals already rejected.
CREATE TABLE memory_seen (
    tenant TEXT NOT NULL,
    tier TEXT NOT NULL,
    id TEXT NOT NULL,
    PRIMARY KEY (tenant, tier, id)
);
CREATE TABLE memory_proposals (
    tenant TEXT NOT NULL,
    tier TEXT NOT NULL,
    id TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (tenant, tier, id)
);
