//! Which bytes may be read, and where bytes may go.

use super::Transaction;
use crate::{
    Error, FieldKind, Id, Item, RepoPath, Result, Select, Version,
    embedded::store::{Record, StoredBytes},
    field::BYTES,
};

impl Transaction<'_> {
    /// The MIME type, the revision and the bytes. No call can fill a binary field other than a
    /// file's own, so such a field has none.
    pub fn bytes_of(
        &self,
        item: Id,
        field: Option<&str>,
        version: Option<Version>,
    ) -> Result<(&'static str, String, Option<StoredBytes>)> {
        let record = self.open_version(item.into(), version)?;
        let revision = self.item(&record, &Select::Nothing)?.revision;
        let Some(field) = field.filter(|field| *field != BYTES) else {
            return Ok((record.mime_type(), revision, Some(file_bytes(&record)?)));
        };
        if self.type_of(&record.node).find_field(field)?.kind != FieldKind::Binary {
            return Err(Error::invalid(format!("The field {field} holds no bytes.")));
        }
        Ok(("application/octet-stream", revision, None))
    }

    pub fn check_new_file(&self, path: &RepoPath, type_name: &str) -> Result<()> {
        if !self.types.schema.find(type_name)?.is_a("File") {
            return Err(Error::invalid(format!("A {type_name} is not a file. Choose File.")));
        }
        self.parent_for_new(path, type_name).map(drop)
    }

    /// The latest version, if the caller may replace its bytes.
    pub fn replaceable_file(&self, file: Id) -> Result<Record> {
        let record = self.editable(file)?;
        file_bytes(&record).map(|_| record)
    }

    pub fn replace_file(&self, file: Id, bytes: StoredBytes) -> Result<Item> {
        let current = self.replaceable_file(file)?;
        self.save(&current, current.snapshot.fields.clone(), Some(bytes))
    }
}

fn file_bytes(Record { node, snapshot }: &Record) -> Result<StoredBytes> {
    let not_a_file = || format!("{} is a {}, not a file.", node.path, node.type_name);
    snapshot.bytes.ok_or_else(|| Error::invalid(not_a_file()))
}
