-- What was sent for each history. `prefix` is the history's hash and `opening` that of its task, which groups the rows
-- of one conversation. `plan` and `state` are compressed JSON; only a checkpoint's row has a state.
CREATE TABLE journal (
    tenant TEXT NOT NULL,
    prefix TEXT NOT NULL,
    opening TEXT NOT NULL,
    length BIGINT NOT NULL,
    budget BIGINT NOT NULL,
    plan BLOB NOT NULL,
    state BLOB,
    at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (tenant, prefix)
);
CREATE INDEX journal_by_opening ON journal (tenant, opening, at);
-- The latest bounded state of each thread that has an id.
CREATE TABLE threads (
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    prefix TEXT NOT NULL,
    state BLOB NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (tenant, id)
);
