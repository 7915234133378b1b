-- One log of operations: calls, undos and redos. What is undone is worked out from their marks.

CREATE TABLE operations (
    id           INTEGER PRIMARY KEY,
    tree         INTEGER NOT NULL REFERENCES trees,
    kind         TEXT NOT NULL CHECK (kind IN ('call', 'undo', 'redo')),
    -- What users type. Calls count apart from undos and redos. Null for a call that has no steps.
    number       INTEGER,
    conversation TEXT,
    -- For a call, when its bracket opened. Recording that again after a crash finds this row.
    began        INTEGER NOT NULL,
    at           INTEGER NOT NULL,

    -- Of a call. It is a part of its turn unless there is a `doubt`.
    turn         INTEGER,
    doubt        TEXT,
    call         TEXT,
    summary      TEXT NOT NULL DEFAULT '',
    -- Sentences, as JSON, about what it did and no undo takes back.
    remarks      TEXT NOT NULL DEFAULT '[]',
    -- At most this much content is kept for it.
    bytes        INTEGER NOT NULL DEFAULT 0,

    -- Of an undo or a redo, whose row is written before any file is. Asking for the same `request`
    -- again goes on with one that has not `finished`.
    request      TEXT,
    -- The number of the undo that a redo was asked to take back.
    redoes       INTEGER,
    finished     INTEGER,
    -- A `Report`, as JSON.
    report       TEXT
) STRICT;

INSERT INTO operations (id, tree, kind, number, conversation, began, at, turn, doubt, call, summary, bytes)
SELECT id, tree, 'call', id, conversation, abs(began), at, during, doubt, call, summary, bytes FROM changes;

INSERT INTO operations (tree, kind, began, at, turn)
SELECT tree, 'call', began, began, turn FROM remarks
WHERE NOT EXISTS (SELECT 1 FROM changes WHERE (changes.tree, changes.began) = (remarks.tree, remarks.began))
GROUP BY tree, began;

UPDATE operations SET remarks = (
    SELECT json_group_array(text ORDER BY remarks.rowid) FROM remarks
    WHERE (remarks.tree, remarks.began) = (operations.tree, operations.began)
) WHERE doubt IS NULL;

INSERT INTO operations (tree, kind, number, conversation, began, at, request, redoes, finished, report)
SELECT tree, iif(redoes IS NULL, 'undo', 'redo'), id, conversation, at, at, request, redoes, finished, report
FROM reversals ORDER BY id;

CREATE INDEX operations_by_number ON operations (number);
CREATE INDEX operations_by_turn ON operations (turn);
CREATE INDEX operations_by_time ON operations (tree, at);
CREATE INDEX operations_by_beginning ON operations (tree, began);
CREATE INDEX operations_by_end ON operations (finished) WHERE finished NOT NULL;
CREATE INDEX operations_by_redone ON operations (redoes) WHERE redoes NOT NULL;

-- The last number of each kind. One that was pruned is never given out again.
CREATE TABLE numbers (
    kind TEXT PRIMARY KEY,
    last INTEGER NOT NULL
) STRICT;
INSERT INTO numbers SELECT iif(name = 'changes', 'call', 'reversal'), seq FROM sqlite_sequence
WHERE name IN ('changes', 'reversals');

ALTER TABLE steps RENAME TO former_steps;

-- What an operation did to one path, or to the repository whose working tree is at `path`.
CREATE TABLE steps (
    id        INTEGER PRIMARY KEY,
    operation INTEGER NOT NULL REFERENCES operations ON DELETE CASCADE,
    path      BLOB NOT NULL,
    -- Each a `State`, as JSON.
    before    TEXT,
    after     TEXT,
    -- In their place, a `GitChange`.
    git       TEXT CHECK ((git IS NULL) = (before NOT NULL AND after NOT NULL)),
    seen      INTEGER NOT NULL,
    ignored   INTEGER NOT NULL DEFAULT 0,
    -- The other path of a move.
    partner   BLOB,
    reviewed  INTEGER NOT NULL DEFAULT 0
) STRICT;

INSERT INTO steps (id, operation, path, before, after, seen, ignored, partner, reviewed)
SELECT id, change, path, before, after, seen, ignored, partner, reviewed FROM former_steps;

CREATE TEMP VIEW operation_of AS SELECT number AS reversal, id AS operation FROM operations WHERE kind != 'call';

INSERT INTO steps (operation, path, before, after, seen, ignored, partner)
SELECT operation, path, before, after, seen, ignored, partner
FROM reversal_steps JOIN operation_of USING (reversal) ORDER BY id;

CREATE INDEX steps_by_operation ON steps (operation, path);

-- What an undo or a redo did to a call's step.
CREATE TABLE marks (
    id        INTEGER PRIMARY KEY,
    -- Null for an undo of format 1, which is not in the log.
    operation INTEGER REFERENCES operations ON DELETE CASCADE,
    step      INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE,
    -- An `Effect`, as JSON.
    effect    TEXT NOT NULL
) STRICT;

INSERT INTO marks (operation, step, effect)
SELECT operation, id, '{"undone":{"all_but":[]}}'
FROM former_steps LEFT JOIN operation_of ON reversal = undo WHERE undone;
INSERT INTO marks (step, effect) SELECT id, '"passed"' FROM former_steps WHERE passed;

CREATE INDEX marks_by_step ON marks (step);
CREATE INDEX marks_by_operation ON marks (operation);

-- The commits at which calls have pushed. Git itself remembers that only for the branches that it tracks.
CREATE TABLE pushes (
    tip TEXT PRIMARY KEY,
    at  INTEGER NOT NULL
) STRICT;

-- An undone hunk of the diff from before the step `first` to after the step `last`. Only the files'
-- content tells which edits that is, so each row becomes marks when its project is next opened.
CREATE TABLE former_hunks (
    first     INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE,
    last      INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE,
    hunk      INTEGER NOT NULL,
    operation INTEGER REFERENCES operations ON DELETE CASCADE
) STRICT;
INSERT INTO former_hunks
SELECT first, last, hunk, operation FROM undone_hunks LEFT JOIN operation_of ON reversal = undo;

DROP VIEW operation_of;
DROP TABLE cut_steps;
DROP TABLE undone_hunks;
DROP TABLE former_steps;
DROP TABLE reversal_steps;
DROP TABLE reversals;
DROP TABLE remarks;
DROP TABLE changes;

-- Grants are read with Claude Code's escapes from now on, so a backslash that would count as one is doubled.
UPDATE OR REPLACE grants SET rule = replace(rule, '\', '\\')
WHERE instr(rule, '\\') OR instr(rule, '\(') OR instr(substr(rule, 1, length(rule) - 1), '\)');
