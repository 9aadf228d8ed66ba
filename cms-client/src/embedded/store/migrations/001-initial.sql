-- Times are milliseconds since 1970. A migration that was released is never edited.

-- "cmsb": tells this file from other SQLite databases.
PRAGMA application_id = 0x636d7362;

-- One row, written with the first content.
CREATE TABLE repository (id TEXT NOT NULL) STRICT;

-- The tree. Ids below 1000 are kept for built-in items.
CREATE TABLE items (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    parent      INTEGER REFERENCES items,
    path        TEXT NOT NULL,
    -- The path in lower case with a final slash, so that a subtree is one range.
    path_key    TEXT NOT NULL UNIQUE,
    type        TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    -- Here and in versions, a user may be gone since.
    created_by  INTEGER NOT NULL,
    -- Rows of versions: the newest, and the newest that is published.
    latest      INTEGER NOT NULL DEFAULT 0,
    published   INTEGER,
    inherits    INTEGER NOT NULL DEFAULT 1,
    -- 0 promises that it inherits and has no entries, so its parent's permissions are its own.
    secured     INTEGER NOT NULL DEFAULT 0,
    -- A JSON list of types that it takes beyond those that its own type does.
    child_types TEXT NOT NULL DEFAULT '[]'
) STRICT;
INSERT INTO sqlite_sequence VALUES ('items', 999);
CREATE INDEX items_by_parent ON items (parent);
CREATE INDEX secured_items_by_parent ON items (parent) WHERE secured;

-- How many children are not secured, so that a page's total needs no count.
CREATE TABLE child_counts (
    parent       INTEGER NOT NULL,
    is_published INTEGER NOT NULL,
    count        INTEGER NOT NULL,
    PRIMARY KEY (parent, is_published)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER count_new_item AFTER INSERT ON items BEGIN
    INSERT INTO child_counts
    SELECT new.parent, new.published NOTNULL, 1 WHERE new.parent NOTNULL AND NOT new.secured
    ON CONFLICT DO UPDATE SET count = count + 1;
END;

CREATE TRIGGER count_changed_item AFTER UPDATE OF parent, published, secured ON items BEGIN
    UPDATE child_counts SET count = count - 1
    WHERE parent = old.parent AND is_published = (old.published NOTNULL) AND NOT old.secured;
    INSERT INTO child_counts
    SELECT new.parent, new.published NOTNULL, 1 WHERE new.parent NOTNULL AND NOT new.secured
    ON CONFLICT DO UPDATE SET count = count + 1;
END;

CREATE TRIGGER count_deleted_item AFTER DELETE ON items BEGIN
    UPDATE child_counts SET count = count - 1
    WHERE parent = old.parent AND is_published = (old.published NOTNULL) AND NOT old.secured;
    DELETE FROM child_counts WHERE parent = old.id;
END;

-- A row is never updated: each save adds one, and deletes those that it replaces. So the ids of
-- an item's rows are in the order of its history, and each id names one save.
CREATE TABLE versions (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    item        INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    major       INTEGER NOT NULL,
    minor       INTEGER NOT NULL,
    -- published, draft, locked, pending or rejected. A locked one is checked out to modified_by.
    state       TEXT NOT NULL,
    modified_at INTEGER NOT NULL,
    modified_by INTEGER NOT NULL,
    -- Both are set for a file, and for nothing else.
    blob        INTEGER REFERENCES blobs,
    size        INTEGER,
    -- A JSON object of the values that are not blank, each tagged with its kind, so that they
    -- outlive a change of the content type.
    fields      TEXT NOT NULL
) STRICT;
CREATE INDEX versions_by_item ON versions (item);
CREATE INDEX versions_by_blob ON versions (blob) WHERE blob NOTNULL;

CREATE TRIGGER forget_version AFTER DELETE ON versions BEGIN
    DELETE FROM field_index WHERE version = old.id;
    DELETE FROM word_index WHERE rowid = old.id;
    DELETE FROM blobs
    WHERE id = old.blob AND NOT EXISTS (SELECT 1 FROM versions WHERE blob = old.blob);
END;

-- Bytes, which never change, and which versions and copies share.
CREATE TABLE blobs (id INTEGER PRIMARY KEY AUTOINCREMENT) STRICT;

CREATE TABLE chunks (
    blob  INTEGER NOT NULL REFERENCES blobs ON DELETE CASCADE,
    start INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (blob, start)
) STRICT;

-- Blobs that are still being written.
CREATE TABLE uploads (
    blob       INTEGER PRIMARY KEY REFERENCES blobs ON DELETE CASCADE,
    user       INTEGER NOT NULL,
    path_key   TEXT NOT NULL,
    touched_at INTEGER NOT NULL
) STRICT;

-- Explicit permissions. allow and deny are JSON lists of names.
CREATE TABLE entries (
    item       INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    identity   INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    local_only INTEGER NOT NULL,
    allow      TEXT NOT NULL,
    deny       TEXT NOT NULL,
    PRIMARY KEY (item, identity, local_only)
) STRICT, WITHOUT ROWID;
CREATE INDEX entries_by_identity ON entries (identity);

-- Deleted items. Each lies alone in a bag under /Root/Trash, which holds what it inherited.
CREATE TABLE trash (
    item          INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    original_path TEXT NOT NULL
) STRICT;

-- Two indexes over each item's latest and published version. Both follow from the tables above.
CREATE TABLE field_index (
    field   TEXT NOT NULL,
    value   ANY NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (field, value, version)
) STRICT, WITHOUT ROWID;
CREATE INDEX field_index_by_version ON field_index (version);

CREATE VIRTUAL TABLE word_index USING fts5 (
    title, body, content = '', contentless_delete = 1, tokenize = 'unicode61 remove_diacritics 0'
);
