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
