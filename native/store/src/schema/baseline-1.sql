CREATE TABLE nodes (
    path BLOB PRIMARY KEY,
    -- A `Node`, as JSON.
    node TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE brackets (
    began   INTEGER PRIMARY KEY,
    command INTEGER NOT NULL
) STRICT;

-- What an open bracket has seen so far.
CREATE TABLE steps (
    id      INTEGER PRIMARY KEY,
    bracket INTEGER NOT NULL REFERENCES brackets ON DELETE CASCADE,
    path    BLOB NOT NULL,
    before  TEXT NOT NULL,
    after   TEXT NOT NULL,
    seen    INTEGER NOT NULL
) STRICT;
CREATE INDEX steps_by_bracket ON steps (bracket);
