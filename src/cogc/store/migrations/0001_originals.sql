-- A purged original keeps its row without content, so that its handle can say what became of it.
CREATE TABLE originals (
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    origin TEXT NOT NULL,
    content BLOB,
    size BIGINT NOT NULL,
    used_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (tenant, name)
);
-- An original is not evicted while any holder's time for it runs.
CREATE TABLE holds (
    tenant TEXT NOT NULL,
    holder TEXT NOT NULL,
    name TEXT NOT NULL,
    until DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (tenant, holder, name)
);
CREATE INDEX holds_by_name ON holds (tenant, name);
