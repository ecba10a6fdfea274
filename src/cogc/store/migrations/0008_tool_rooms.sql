-- How much more room than usual each tool's results get, and the counts behind that. Any row can be deleted.
CREATE TABLE tool_rooms (
    tenant TEXT NOT NULL,
    tool TEXT NOT NULL,
    room DOUBLE PRECISION NOT NULL,
    results INTEGER NOT NULL,
    expanded INTEGER NOT NULL,
    used_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (tenant, tool)
);
