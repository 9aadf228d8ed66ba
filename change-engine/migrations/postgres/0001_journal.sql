-- The same tables as for SQLite, where they are explained.

CREATE TABLE locks (
    ticket     BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    holder     TEXT NOT NULL UNIQUE,
    owner      BIGINT NOT NULL,
    repository TEXT NOT NULL,
    claims     TEXT NOT NULL
);

CREATE TABLE changes (
    id         TEXT COLLATE "C" PRIMARY KEY,
    repository TEXT NOT NULL,
    caller     TEXT NOT NULL,
    roots      TEXT NOT NULL,
    status     TEXT NOT NULL,
    holder     TEXT NOT NULL,
    touched_at BIGINT NOT NULL,
    in_doubt   BIGINT NOT NULL DEFAULT 0,
    body       TEXT NOT NULL
);
CREATE INDEX changes_by_repository ON changes (repository, id);
CREATE INDEX changes_by_caller ON changes (repository, caller, id);
CREATE INDEX changes_pending ON changes (holder) WHERE status = 'pending';
CREATE INDEX changes_in_doubt ON changes (touched_at) WHERE in_doubt = 1;

CREATE TABLE tallies (
    repository TEXT NOT NULL,
    caller     TEXT NOT NULL,
    roots      TEXT NOT NULL,
    count      BIGINT NOT NULL,
    PRIMARY KEY (repository, caller, roots)
);

CREATE TABLE entries (
    change_id  TEXT COLLATE "C" NOT NULL,
    position   BIGINT NOT NULL,
    repository TEXT NOT NULL,
    item_id    BIGINT NOT NULL,
    touches    BIGINT NOT NULL,
    path_from  TEXT NOT NULL,
    path_to    TEXT NOT NULL,
    summary    TEXT NOT NULL,
    work       TEXT NOT NULL,
    PRIMARY KEY (change_id, position)
);
CREATE INDEX entries_by_item ON entries (repository, item_id);
CREATE INDEX entries_by_path ON entries (repository, path_to);

CREATE TABLE blobs (
    change_id  TEXT COLLATE "C" NOT NULL,
    position   BIGINT NOT NULL,
    part       BIGINT NOT NULL,
    repository TEXT NOT NULL,
    item_id    BIGINT NOT NULL,
    bytes      BYTEA NOT NULL,
    PRIMARY KEY (change_id, position, part)
);
CREATE INDEX blobs_by_item ON blobs (repository, item_id);

CREATE TABLE receipts (
    key         TEXT PRIMARY KEY,
    change_id   TEXT COLLATE "C" NOT NULL,
    fingerprint TEXT NOT NULL,
    result      TEXT NOT NULL
);
CREATE INDEX receipts_by_change ON receipts (change_id);
