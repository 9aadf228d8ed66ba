//! The embedded repository: a small CMS in SQLite.
