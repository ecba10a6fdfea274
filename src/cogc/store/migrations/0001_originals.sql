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
