-- Figures behind `cogc stats`. They hold counts and names, never content.
CREATE TABLE events (
    tenant TEXT NOT NULL,
    kind TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    fields BLOB NOT NULL
);
CREATE INDEX events_by_kind ON events (tenant, kind, at);
