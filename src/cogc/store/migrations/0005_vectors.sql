-- Sentence embeddings by the hash of their text, as little-endian 32-bit floats. Any row can be deleted and made again.
CREATE TABLE vectors (
    tenant TEXT NOT NULL,
    digest TEXT NOT NULL,
    model TEXT NOT NULL,
    vector BLOB NOT NULL,
    used_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (tenant, digest, model)
);
