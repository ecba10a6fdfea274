-- A worker's tasks. `task` is a hash of the worker's name, the owner and the thread's id. Row 0 is what was fixed when
-- the task started, and each later row is one message. `body` is compressed JSON.
CREATE TABLE worker_tasks (
    tenant TEXT NOT NULL,
    task TEXT NOT NULL,
    number BIGINT NOT NULL,
    body BLOB NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (tenant, task, number)
);
-- Results of read-only tools. `exact` is a hash of all that two calls must share in order to match, and `id` one of
-- the whole call. `call` and `result` are compressed JSON.
CREATE TABLE worker_cache (
    tenant TEXT NOT NULL,
    exact TEXT NOT NULL,
    id TEXT NOT NULL,
    call BLOB NOT NULL,
    result BLOB NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    until DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (tenant, exact, id)
);
