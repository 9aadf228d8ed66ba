//! An item in one of its versions, and its values by field name.

use super::{Db, Node, RowId, Snapshot};
use crate::{Id, Link, Result, State, Value, mime_type_of};

/// The fields that are worked out rather than stored, but for `Path`, which changes without a save.
pub(super) const COMPUTED_FIELDS: [&str; 11] = [
    "Id",
    "Name",
    "DisplayName",
    "Type",
    "Version",
    "CreationDate",
    "CreatedBy",
    "ModificationDate",
    "ModifiedBy",
    "Size",
    "MimeType",
];

#[derive(Clone)]
pub struct Record {
    pub node: Node,
    pub snapshot: Snapshot,
}

impl Record {
    /// Whatever the content type says, and with links that hold nothing but an id.
    pub fn value(&self, field: &str) -> Value {
        let Self { node, snapshot } = self;
        let user = |id| Value::Links(vec![bare_link(id)]);
        match (field, snapshot.bytes) {
            ("Id", _) => Value::Integer(node.id.into()),
            ("Name", _) => Value::text(node.path.name()),
            ("DisplayName", _) => Value::text(self.display_name()),
            ("Path", _) => Value::text(node.path.as_str()),
            ("Type", _) => Value::text(node.type_name.as_str()),
            ("Version", _) => {
                let stamp = snapshot.stamp;
                Value::text(format!("V{}.{}", stamp.version, state_letter(stamp.state)))
            }
            ("CreationDate", _) => Value::Date(node.created_at),
            ("CreatedBy", _) => user(node.created_by),
            ("ModificationDate", _) => Value::Date(snapshot.modified_at),
            ("ModifiedBy", _) => user(snapshot.modified_by),
            ("Size", Some(bytes)) => Value::Number(bytes.size as f64),
            ("MimeType", Some(_)) => Value::text(self.mime_type()),
            _ => snapshot.fields.get(field).cloned().unwrap_or(Value::Unset),
        }
    }

    pub fn display_name(&self) -> &str {
        self.snapshot.fields.get("DisplayName").map_or(self.node.path.name(), Value::as_text)
    }

    pub fn mime_type(&self) -> &'static str {
        mime_type_of(self.node.path.name())
    }
}

/// A link as it is stored: what else there is to know about its target can change.
pub fn bare_link(id: Id) -> Link {
    Link { id, path: None, is_identity: false }
}

fn state_letter(state: State) -> char {
    match state {
        State::Published => 'A',
        State::Draft | State::Scheduled | State::Private => 'D',
        State::Locked => 'L',
        State::Pending => 'P',
        State::Rejected => 'R',
    }
}

impl Db<'_> {
    pub fn record(self, node: Node, row: RowId) -> Result<Record> {
        Ok(Record { node, snapshot: self.snapshot(row)? })
    }

    pub fn latest(self, node: Node) -> Result<Record> {
        let row = node.latest;
        self.record(node, row)
    }
}
