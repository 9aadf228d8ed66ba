//! A stored item as the caller gets to see it.

use std::mem::discriminant;

use super::Transaction;
use crate::{
    Authorship, Details, Digest, Error, FieldDef, FieldKind, Fields, Holder, Id, Item, Link,
    Located, Locator, Native, Result, Select, State, Value, Version,
    embedded::store::{Node, Record},
    field,
};

const REVISION_CHARS: usize = 20;

/// Whether `value` is one that a field of `kind` holds.
pub fn is_of_kind(value: &Value, kind: FieldKind) -> bool {
    match value {
        Value::Text(_) => kind.is_text(),
        Value::Date(_) => kind == FieldKind::DateTime,
        Value::Choices(_) => kind == FieldKind::Choice,
        Value::Links(_) => kind == FieldKind::Reference,
        Value::Other(_) => kind == FieldKind::Other,
        _ => discriminant(value) == discriminant(&kind.blank()),
    }
}

/// A value that was stored while the field was of another kind stays stored, but is not shown.
fn value_for(record: &Record, field: &FieldDef) -> Value {
    let value = record.value(&field.name);
    if is_of_kind(&value, field.kind) { value } else { field.kind.blank() }
}

impl Transaction<'_> {
    pub fn get(&self, item: Locator, select: &Select, version: Option<Version>) -> Result<Item> {
        self.item(&self.open_version(item, version)?, select)
    }

    pub fn locate(&self, item: Locator) -> Result<Located> {
        let node = self.visible(item)?;
        let is_identity = self.type_of(&node).is_identity();
        Ok(Located { id: node.id, path: node.path, type_name: node.type_name, is_identity })
    }

    pub fn details(&self, item: Locator) -> Result<Details> {
        let record = self.open(item)?;
        let holder = self.db.snapshot(record.node.latest)?.holder();
        Ok(Details {
            item: self.item(&record, &Select::Content)?,
            rights: self.rights(&record.node)?,
            checked_out_to: holder.map(|user| self.holder(user)).transpose()?,
        })
    }

    pub fn hides_targets(&self, item: Id, field: &str, version: Option<Version>) -> Result<bool> {
        for link in self.value(&self.open_version(item.into(), version)?, field).as_links() {
            if let Some(target) = self.db.find(&link.id.into())?
                && !self.can_see(&target)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn current_user(&self) -> Result<Link> {
        Ok(self.link(self.db.node(self.user())?))
    }

    pub(super) fn open_version(&self, item: Locator, version: Option<Version>) -> Result<Record> {
        let record = self.open(item)?;
        let Some(version) = version else { return Ok(record) };
        let snapshot = self.db.numbered_snapshot(record.node.id, version)?.ok_or_else(|| {
            Error::not_found(format!(
                "{} has no version {version}. list_versions shows those that it has.",
                record.node.path
            ))
        })?;
        if snapshot.stamp.state != State::Published {
            self.require(&record.node, "OpenMinor")?;
        }
        Ok(Record { snapshot, ..record })
    }

    /// What conditions and sorting go by: unset where the item's type lacks the field.
    pub(super) fn value(&self, record: &Record, field: &str) -> Value {
        let field = self.type_of(&record.node).field(field);
        field.map_or(Value::Unset, |field| value_for(record, field))
    }

    pub(super) fn item(&self, record: &Record, select: &Select) -> Result<Item> {
        let Record { node, snapshot } = record;
        let mut revision =
            Digest::of(format!("{} {}", snapshot.stamp.row, node.path).as_bytes()).sha256;
        revision.truncate(REVISION_CHARS);
        let is_content = *select == Select::Content;
        let mut native = Native::new();
        if is_content && !snapshot.fields.contains_key(field::DISPLAY_NAME) {
            native.insert(field::DISPLAY_NAME.to_owned(), serde_json::Value::Null);
        }
        Ok(Item {
            id: node.id,
            path: node.path.clone(),
            type_name: node.type_name.clone(),
            display_name: record.display_name().to_owned(),
            version: snapshot.stamp.version,
            state: snapshot.stamp.state,
            modified_at: snapshot.modified_at,
            revision,
            size: snapshot.bytes.map(|bytes| bytes.size),
            fields: self.fields(record, select)?,
            authorship: is_content.then_some(Authorship {
                created_by: node.created_by,
                created_at: node.created_at,
                saved_by: snapshot.modified_by,
                is_edited: snapshot.modified_at != node.created_at,
            }),
            native,
        })
    }

    fn fields(&self, record: &Record, select: &Select) -> Result<Fields> {
        let mut fields = Fields::new();
        for field in &self.type_of(&record.node).fields {
            let selected = match select {
                Select::Nothing => false,
                Select::Form => field.is_shown(&value_for(record, field)),
                Select::Content => field.is_content(),
                Select::Named(names) => names.contains(&field.name),
            };
            if !selected {
                continue;
            }
            let value = match value_for(record, field) {
                Value::Links(links) => {
                    Value::links(self.visible_links(links.iter().map(|l| l.id))?)
                }
                value => value,
            };
            if value != Value::Unset {
                fields.insert(field.name.clone(), value);
            }
        }
        Ok(fields)
    }

    pub(super) fn visible_links(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Link>> {
        let targets = ids.into_iter().filter_map(|id| self.find_visible(&id.into()).transpose());
        targets.map(|target| Ok(self.link(target?))).collect()
    }

    pub(super) fn link(&self, node: Node) -> Link {
        let is_identity = self.type_of(&node).is_identity();
        Link { id: node.id, path: Some(node.path), is_identity }
    }

    pub(super) fn holder(&self, user: Id) -> Result<Holder> {
        let node = self.find_visible(&user.into())?;
        let name = node.as_ref().map_or("another user", |node| node.path.name());
        Ok(Holder { name: name.to_owned(), is_current_user: user == self.user() })
    }
}
