-- What a compile worked out from a file, by the hash of its text, as MessagePack. Any row can be deleted and made again.
CREATE TABLE file_index (
    tenant TEXT NOT NULL,
    digest TEXT NOT NULL,
    kind TEXT NOT NULL,
    used_at DOUBLE PRECISION NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (tenant, digest, kind)
);
