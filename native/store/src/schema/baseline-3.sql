-- A folder's files whose content git holds, packed. A row of `nodes` goes before these, and one
-- whose node is null says that the file is gone.
CREATE TABLE held (
    folder BLOB PRIMARY KEY,
    files  BLOB NOT NULL
) STRICT;

-- Git's state as it was last seen, as JSON.
CREATE TABLE repositories (
    top   BLOB PRIMARY KEY,
    state TEXT NOT NULL
) STRICT;
