-- What the user last chose in a project, such as its mode. `project` is as in `grants`.
CREATE TABLE preferences (
    project BLOB NOT NULL,
    name    TEXT NOT NULL,
    -- JSON.
    value   TEXT NOT NULL,
    PRIMARY KEY (project, name)
) STRICT;
