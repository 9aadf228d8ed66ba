-- A change is a plan, with a row for each of its steps from before the first is sent.
ALTER TABLE entries RENAME TO steps;
ALTER TABLE steps RENAME COLUMN summary TO head;
ALTER TABLE steps RENAME COLUMN work TO ops;

-- What lists show, so that they need not read the values in ops. It is emptied together with ops.
-- It is null in a row of format 1, whose JSON the engine converts when it opens the journal.
ALTER TABLE steps ADD COLUMN diff TEXT;
CREATE INDEX steps_to_convert ON steps (change_id) WHERE diff IS NULL;

-- While a request of the change has had no answer: what it touches, and until when it may arrive.
DROP INDEX changes_in_doubt;
ALTER TABLE changes DROP COLUMN in_doubt;
ALTER TABLE changes ADD COLUMN holds TEXT;
CREATE INDEX changes_with_holds ON changes (repository) WHERE holds IS NOT NULL;

-- What has come of the step, the kind of its first op, and which steps make the same edit. Lists,
-- counts and filters use these, so that they need not read a large change's JSON.
ALTER TABLE steps ADD COLUMN outcome TEXT NOT NULL DEFAULT 'unchanged';
ALTER TABLE steps ADD COLUMN action TEXT NOT NULL DEFAULT '';
ALTER TABLE steps ADD COLUMN edit_group BIGINT NOT NULL DEFAULT 0;
CREATE INDEX steps_by_outcome ON steps (change_id, outcome, position);
CREATE INDEX steps_by_former_path ON steps (repository, path_from) WHERE path_from <> path_to;

-- Until a step of a set write or a proposal has run: what it is planned again from.
ALTER TABLE steps ADD COLUMN recipe TEXT NOT NULL DEFAULT '';

-- In a set write, the positions of the steps that run under the lock in holder.
ALTER TABLE changes ADD COLUMN running TEXT NOT NULL DEFAULT '[]';
ALTER TABLE changes ADD COLUMN tool TEXT NOT NULL DEFAULT '';
UPDATE changes SET tool = json_extract(body, '$.tool');
CREATE INDEX changes_by_status ON changes (repository, status, id);

-- The items that a change was refused for (kind 'error'), or that it passed over ('skipped').
CREATE TABLE remarks (
    change_id TEXT NOT NULL,
    kind      TEXT NOT NULL,
    number    BIGINT NOT NULL,
    body      TEXT NOT NULL,
    PRIMARY KEY (change_id, kind, number)
);

-- What a webhook has not yet accepted.
CREATE TABLE events (
    id       TEXT PRIMARY KEY,
    hook     TEXT NOT NULL,
    body     TEXT NOT NULL,
    due_at   BIGINT NOT NULL,
    attempts BIGINT NOT NULL
);
CREATE INDEX events_by_hook ON events (hook, due_at);
