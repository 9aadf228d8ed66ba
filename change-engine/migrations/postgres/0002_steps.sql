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
