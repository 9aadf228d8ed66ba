-- The same changes as for SQLite, where they are explained.

ALTER TABLE entries RENAME TO steps;
ALTER TABLE steps RENAME COLUMN summary TO head;
ALTER TABLE steps RENAME COLUMN work TO ops;

ALTER TABLE steps ADD COLUMN diff TEXT;
CREATE INDEX steps_to_convert ON steps (change_id) WHERE diff IS NULL;

DROP INDEX changes_in_doubt;
ALTER TABLE changes DROP COLUMN in_doubt;
ALTER TABLE changes ADD COLUMN holds TEXT;
CREATE INDEX changes_with_holds ON changes (repository) WHERE holds IS NOT NULL;

ALTER TABLE steps ADD COLUMN outcome TEXT NOT NULL DEFAULT 'unchanged';
ALTER TABLE steps ADD COLUMN action TEXT NOT NULL DEFAULT '';
ALTER TABLE steps ADD COLUMN edit_group BIGINT NOT NULL DEFAULT 0;
ALTER TABLE steps ADD COLUMN recipe TEXT NOT NULL DEFAULT '';
-- The paths below a folder are a range only in the order of their bytes.
ALTER TABLE steps ALTER path_from TYPE TEXT COLLATE "C", ALTER path_to TYPE TEXT COLLATE "C";
CREATE INDEX steps_by_outcome ON steps (change_id, outcome, position);
CREATE INDEX steps_by_former_path ON steps (repository, path_from) WHERE path_from <> path_to;

ALTER TABLE changes ADD COLUMN running TEXT NOT NULL DEFAULT '[]';
ALTER TABLE changes ADD COLUMN tool TEXT NOT NULL DEFAULT '';
UPDATE changes SET tool = body::json ->> 'tool';
CREATE INDEX changes_by_status ON changes (repository, status, id);

CREATE TABLE remarks (
    change_id TEXT COLLATE "C" NOT NULL,
    kind      TEXT NOT NULL,
    number    BIGINT NOT NULL,
    body      TEXT NOT NULL,
    PRIMARY KEY (change_id, kind, number)
);

CREATE TABLE events (
    id       TEXT COLLATE "C" PRIMARY KEY,
    hook     TEXT NOT NULL,
    body     TEXT NOT NULL,
    due_at   BIGINT NOT NULL,
    attempts BIGINT NOT NULL
);
CREATE INDEX events_by_hook ON events (hook, due_at);
