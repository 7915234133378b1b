-- What the user last chose in a project, such as its mode. `project` is as in `grants`.
CREATE TABLE preferences (
    project BLOB NOT NULL,
    name    TEXT NOT NULL,
    -- JSON.
    value   TEXT NOT NULL,
    PRIMARY KEY (project, name)
) STRICT;

CREATE INDEX decisions_of_all_by_time ON decisions (at);

-- A change whose `turn` is null is unattributed: `doubt` says why, and `during` in which turn its call began.
ALTER TABLE changes ADD COLUMN conversation TEXT;
ALTER TABLE changes ADD COLUMN doubt TEXT;
ALTER TABLE changes ADD COLUMN during INTEGER;
UPDATE changes SET
    conversation = (SELECT conversation FROM turns WHERE turns.id = turn),
    doubt = iif(turn IS NULL, '"interrupted"', NULL),
    during = turn;
CREATE INDEX changes_by_time ON changes (tree, at);

-- What else a call did that undo does not take back, such as a commit. `began` is as in `changes`.
CREATE TABLE remarks (
    tree  INTEGER NOT NULL REFERENCES trees,
    turn  INTEGER,
    began INTEGER NOT NULL,
    text  TEXT NOT NULL,
    PRIMARY KEY (tree, began, text)
) STRICT;

-- An undo, or a redo of the undo `redoes`. It is written before any file is.
CREATE TABLE reversals (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    tree         INTEGER NOT NULL REFERENCES trees,
    conversation TEXT NOT NULL,
    -- What was asked. Asking for it again goes on with a reversal that did not finish.
    request      TEXT NOT NULL,
    redoes       INTEGER REFERENCES reversals ON DELETE CASCADE,
    at           INTEGER NOT NULL,
    finished     INTEGER,
    -- A `Report`, as JSON.
    report       TEXT
) STRICT;
CREATE INDEX reversals_by_end ON reversals (tree, finished);

-- What a reversal replaced, and with what.
CREATE TABLE reversal_steps (
    id       INTEGER PRIMARY KEY,
    reversal INTEGER NOT NULL REFERENCES reversals ON DELETE CASCADE,
    path     BLOB NOT NULL,
    before   TEXT NOT NULL,
    after    TEXT NOT NULL,
    seen     INTEGER NOT NULL,
    ignored  INTEGER NOT NULL,
    partner  BLOB,
    redone   INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX reversal_steps_by_reversal ON reversal_steps (reversal, path);

ALTER TABLE steps ADD COLUMN ignored INTEGER NOT NULL DEFAULT 0;
-- The other path of a move.
ALTER TABLE steps ADD COLUMN partner BLOB;
-- Here and below, null if format 1 made the undo, which kept nothing for a redo.
ALTER TABLE steps ADD COLUMN undo INTEGER REFERENCES reversals ON DELETE SET NULL;
-- An undo had to leave it, and took the rest.
ALTER TABLE steps ADD COLUMN passed INTEGER NOT NULL DEFAULT 0;
DROP INDEX steps_by_change;
CREATE INDEX steps_by_change ON steps (change, path);
CREATE INDEX steps_by_undo ON steps (undo) WHERE undo NOT NULL;

ALTER TABLE undone_hunks ADD COLUMN undo INTEGER REFERENCES reversals ON DELETE SET NULL;

-- A step that lost some of its work, or `wholly` all of it, when a hunk was undone.
CREATE TABLE cut_steps (
    step   INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE,
    undo   INTEGER REFERENCES reversals ON DELETE SET NULL,
    wholly INTEGER NOT NULL
) STRICT;
CREATE INDEX cut_steps_by_step ON cut_steps (step);
INSERT INTO cut_steps (step, wholly)
SELECT DISTINCT steps.id, 0 FROM undone_hunks
JOIN steps AS opening ON opening.id = first
JOIN steps ON steps.id BETWEEN first AND last AND steps.path = opening.path;
