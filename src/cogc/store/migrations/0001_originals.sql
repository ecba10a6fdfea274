-- A purged or evicted original keeps its row without content, so that its handle can say which, in `fate`.
-- `content` is compressed JSON, a list of [id, text]. It comes last, so that the rest is read without it.
CREATE TABLE originals (
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    origin TEXT NOT NULL,
    fate TEXT NOT NULL,
    used_at DOUBLE PRECISION NOT NULL,
    content BLOB,
    PRIMARY KEY (tenant, name)
);
-- An original is not evicted while any holder's time for it runs.
CREATE TABLE holds (
    tenant TEXT NOT NULL,
    holder TEXT NOT NULL,
    name TEXT NOT NULL,
    until DOUBLE PRECISION NOT NULL,
    used_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (tenant, holder, name)
);
CREATE INDEX holds_by_name ON holds (tenant, name);
