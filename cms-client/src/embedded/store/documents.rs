//! The text of documents, as the full-text index needs it.

use formats::file::{FileText, Kind};
use rusqlite::{Connection, TransactionBehavior, params};

use super::{Db, RowId, StoredBytes, count_at, transact, words::INDEXED_BYTES};
use crate::{Id, Result};

const BACKLOG_PAGE: u32 = 100;

pub struct DocumentText {
    text: String,
    is_whole: bool,
}

impl From<FileText> for DocumentText {
    fn from(FileText { mut text, unread, .. }: FileText) -> Self {
        let is_whole = unread.is_none() && text.len() as u64 <= INDEXED_BYTES;
        text.truncate(text.floor_char_boundary(INDEXED_BYTES as usize));
        Self { text, is_whole }
    }
}

impl Db<'_> {
    pub fn store_document_text(self, blob: RowId, document: &DocumentText) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO document_texts VALUES (?, ?, ?)";
        self.run(sql, params![blob, document.text, document.is_whole]).map(drop)
    }

    /// Stores the text of these bytes, if they are a document that can be read. It can take seconds.
    fn extract_document(self, stored: StoredBytes) -> Result<()> {
        let is_document =
            stored.size > 0 && Kind::of(&self.chunk(stored.blob, 0)?) == Kind::Document;
        if !is_document || Kind::Document.check(stored.size).is_err() {
            return Ok(());
        }
        match FileText::read(&*self.start_of(stored, u64::MAX)?, Kind::Document, None) {
            Ok(text) => self.store_document_text(stored.blob, &text.into()),
            Err(_) => Ok(()),
        }
    }

    /// The text and whether that is all of it, if the blob is a document that could be read.
    pub(super) fn document_text(self, blob: RowId) -> Result<Option<(String, bool)>> {
        let sql = "SELECT text, is_whole FROM document_texts WHERE blob = ?";
        self.first(sql, [blob], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Gives false if nothing was left to do.
    fn index_some_of_backlog(self) -> Result<bool> {
        let sql = "SELECT v.id, v.item, v.blob, coalesce(v.size, 0)
                   FROM index_backlog b CROSS JOIN versions v ON v.id = b.version LIMIT ?";
        let page: Vec<(RowId, Id, Option<RowId>, u64)> = self.all(sql, [BACKLOG_PAGE], |row| {
            Ok((row.get(0)?, row.get(1)?, row.get(2)?, count_at(row, 3)?))
        })?;
        for &(row, item, blob, size) in &page {
            // An earlier version needs its text too, since it can be restored.
            if let Some(blob) = blob
                && self.document_text(blob)?.is_none()
            {
                self.extract_document(StoredBytes { blob, size })?;
            }
            let node = self.node(item)?;
            if node.current_rows().contains(&row) {
                self.index_version(&node, row)?;
            }
            self.run("DELETE FROM index_backlog WHERE version = ?", [row])?;
        }
        Ok(!page.is_empty())
    }
}

/// Commits page by page, so a start that is cut off loses little.
pub(super) fn index_backlog(connection: &mut Connection) -> Result<()> {
    while transact(connection, TransactionBehavior::Immediate, |db| db.index_some_of_backlog())? {}
    Ok(())
}
