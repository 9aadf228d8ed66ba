-- The start of a document's text, kept so that a save need not extract it again.
CREATE TABLE document_texts (
    blob     INTEGER PRIMARY KEY REFERENCES blobs ON DELETE CASCADE,
    text     TEXT NOT NULL,
    is_whole INTEGER NOT NULL
) STRICT;

-- The files whose text is not all in word_index.
CREATE TABLE partly_indexed (version INTEGER PRIMARY KEY REFERENCES versions ON DELETE CASCADE) STRICT;

-- What format 1 left out of the index, or holds in another form: documents, UTF-16, HTML and accents.
-- It is worked off when the repository is opened.
CREATE TABLE index_backlog (version INTEGER PRIMARY KEY REFERENCES versions ON DELETE CASCADE) STRICT;
INSERT INTO index_backlog
SELECT v.id FROM versions v JOIN items i ON i.id = v.item
WHERE v.blob NOTNULL OR i.path GLOB '*[^ -~]*' OR v.fields GLOB '*[^ -~]*' OR v.fields LIKE '%</%';
