-- Times are milliseconds since 1970. Change ids are UUIDv7, so they sort by time.

-- A queue: a row holds its claims once no earlier row's claims clash with them.
CREATE TABLE locks (
    ticket     INTEGER PRIMARY KEY AUTOINCREMENT,
    holder     TEXT NOT NULL UNIQUE,
    owner      BIGINT NOT NULL, -- the process; 0 once it has let go of an unfinished change
    repository TEXT NOT NULL,
    claims     TEXT NOT NULL
);

CREATE TABLE changes (
    id         TEXT PRIMARY KEY,
    repository TEXT NOT NULL,
    caller     TEXT NOT NULL,
    roots      TEXT NOT NULL, -- the caller's, at the time
    status     TEXT NOT NULL,
    holder     TEXT NOT NULL, -- the lock that it ran under
    touched_at BIGINT NOT NULL,
    in_doubt   BIGINT NOT NULL DEFAULT 0, -- 1 if a request of it may yet arrive
    body       TEXT NOT NULL
);
CREATE INDEX changes_by_repository ON changes (repository, id);
CREATE INDEX changes_by_caller ON changes (repository, caller, id);
CREATE INDEX changes_pending ON changes (holder) WHERE status = 'pending';
CREATE INDEX changes_in_doubt ON changes (touched_at) WHERE in_doubt = 1;

-- How many changes there are, so that a total needs no scan.
CREATE TABLE tallies (
    repository TEXT NOT NULL,
    caller     TEXT NOT NULL,
    roots      TEXT NOT NULL,
    count      BIGINT NOT NULL,
    PRIMARY KEY (repository, caller, roots)
);

-- One for each write in a change.
CREATE TABLE entries (
    change_id  TEXT NOT NULL,
    position   BIGINT NOT NULL,
    repository TEXT NOT NULL,
    item_id    BIGINT NOT NULL, -- 0: not made yet
    touches    BIGINT NOT NULL, -- 0 for a write that changed nothing
    path_from  TEXT NOT NULL,   -- both in lower case; this one is empty where roots do not apply
    path_to    TEXT NOT NULL,
    summary    TEXT NOT NULL,
    work       TEXT NOT NULL,   -- all values are here; empty once the item is destroyed
    PRIMARY KEY (change_id, position)
);
CREATE INDEX entries_by_item ON entries (repository, item_id);
CREATE INDEX entries_by_path ON entries (repository, path_to);

-- The bytes that a change replaced.
CREATE TABLE blobs (
    change_id  TEXT NOT NULL,
    position   BIGINT NOT NULL,
    part       BIGINT NOT NULL,
    repository TEXT NOT NULL,
    item_id    BIGINT NOT NULL,
    bytes      BLOB NOT NULL,
    PRIMARY KEY (change_id, position, part)
);
CREATE INDEX blobs_by_item ON blobs (repository, item_id);

-- One for each idempotency key. A write that changed nothing has a receipt but no change.
CREATE TABLE receipts (
    key         TEXT PRIMARY KEY, -- a hash of the repository, the caller and the key
    change_id   TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    result      TEXT NOT NULL     -- empty: it is rebuilt from the entries
);
CREATE INDEX receipts_by_change ON receipts (change_id);
