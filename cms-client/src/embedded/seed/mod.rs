//! Fills a new repository: the built-in items, then sample content.

use std::collections::BTreeMap;

use formats::file::FileText;
use serde::Deserialize;

use super::{
    rules::{NewNode, Transaction},
    store::{Db, bare_link},
    types::Types,
};
use crate::{
    AccessEntry, Action, Error, FieldKind, Fields, Id, Link, NewItem, PERMISSION_NAMES, RepoPath,
    Result, Value,
};

const FILES: [&str; 6] = [
    include_str!("built-in.toml"),
    include_str!("team.toml"),
    include_str!("lists.toml"),
    include_str!("documents.toml"),
    include_str!("packs.toml"),
    include_str!("office.toml"),
];

/// An item of one of these names has these bytes.
const DOCUMENTS: [(&str, &[u8]); 5] = [
    ("Supplier contract.docx", include_bytes!("files/Supplier contract.docx")),
    ("Budget.xlsx", include_bytes!("files/Budget.xlsx")),
    ("Kickoff.pptx", include_bytes!("files/Kickoff.pptx")),
    ("Travel policy.odt", include_bytes!("files/Travel policy.odt")),
    ("Price list.pdf", include_bytes!("files/Price list.pdf")),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SeedFile {
    items: Vec<SeedItem>,
    /// Set once the file's items exist.
    #[serde(default)]
    grants: Vec<SeedGrant>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SeedItem {
    /// Only a built-in item has one, and it is placed without checks.
    id: Option<Id>,
    path: RepoPath,
    r#type: String,
    /// References are lists of paths.
    #[serde(default)]
    fields: BTreeMap<String, toml::Value>,
    /// A file's bytes.
    text: Option<String>,
    #[serde(default)]
    extra_child_types: Vec<String>,
    #[serde(default)]
    breaks_inheritance: bool,
    #[serde(default)]
    history: Vec<Step>,
}

/// A new text, an action, or the one and then the other.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    by: Option<String>,
    text: Option<String>,
    action: Option<Action>,
    comment: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SeedGrant {
    on: RepoPath,
    to: RepoPath,
    /// With what they imply. With no list, everything.
    allow: Option<Vec<String>>,
    #[serde(default)]
    local_only: bool,
}

pub fn fill(db: Db, types: &Types) -> Result<()> {
    let seeder = Seeder { db, types };
    for text in FILES {
        let file: SeedFile = toml::from_str(text).map_err(broken)?;
        file.items.into_iter().try_for_each(|item| seeder.add(item))?;
        file.grants.into_iter().try_for_each(|grant| seeder.grant(grant))?;
    }
    Ok(())
}

struct Seeder<'a> {
    db: Db<'a>,
    types: &'a Types,
}

impl Seeder<'_> {
    fn add(&self, item: SeedItem) -> Result<()> {
        let tx = Transaction::for_seeding(self.db, self.types);
        let given = self.fields(&item)?;
        let SeedItem { id, path, r#type: type_name, .. } = item;
        let id = if id.is_some() {
            let parent = path.parent().map(|parent| self.link(&parent)).transpose()?;
            let mut fields = self.types.defaults(&type_name);
            fields.extend(given);
            let (parent, path, type_name) = (parent.map(|link| link.id), &path, &type_name);
            tx.insert(NewNode { id, parent, path, type_name, fields, bytes: None })?.id
        } else {
            let document = DOCUMENTS.iter().find(|(name, _)| *name == path.name());
            let bytes =
                item.text.as_deref().map(str::as_bytes).or(document.map(|(_, bytes)| *bytes));
            let bytes = bytes.map(|bytes| self.db.store_bytes(bytes)).transpose()?;
            if let (Some((_, document)), Some(stored)) = (document, bytes) {
                // These are the program's own files, so they need no child process.
                let text = formats::document::extract(document, usize::MAX).map_err(broken)?;
                self.db.store_document_text(stored.blob, &FileText::from(text).into())?;
            }
            tx.create(&NewItem { path, type_name, fields: given, password: None }, bytes)?.id
        };
        self.db.set_extra_child_types(id, &item.extra_child_types)?;
        self.db.set_inherits(id, !item.breaks_inheritance)?;
        item.history.into_iter().try_for_each(|step| self.take(id, step))
    }

    fn take(&self, item: Id, step: Step) -> Result<()> {
        let tx = Transaction::begin(self.db, self.types, step.by.as_deref())?;
        if let Some(text) = step.text {
            tx.replace_file(item, self.db.store_bytes(text.as_bytes())?)?;
        }
        step.action.map_or(Ok(()), |action| tx.change_state(item, action, step.comment).map(drop))
    }

    fn grant(&self, grant: SeedGrant) -> Result<()> {
        let mut entry = AccessEntry::empty(self.link(&grant.to)?, grant.local_only);
        let names = grant.allow.unwrap_or_else(|| PERMISSION_NAMES.map(String::from).into());
        names.iter().for_each(|name| entry.grant(name));
        self.db.put_entries(self.link(&grant.on)?.id, &[entry])
    }

    fn fields(&self, item: &SeedItem) -> Result<Fields> {
        let content_type = self.types.schema.find(&item.r#type)?;
        let read = |(name, given): (&String, &toml::Value)| {
            let field = content_type.find_field(name)?;
            let value = if field.kind == FieldKind::Reference {
                let paths: Vec<RepoPath> = given.clone().try_into().map_err(broken)?;
                Value::links(paths.iter().map(|path| self.link(path)).collect::<Result<_>>()?)
            } else {
                crate::types_file::literal(field, given).map_err(broken)?
            };
            Ok((name.clone(), value))
        };
        item.fields.iter().map(read).collect()
    }

    fn link(&self, path: &RepoPath) -> Result<Link> {
        let node = self.db.find(&path.into())?.ok_or_else(|| Error::no_item(path))?;
        Ok(bare_link(node.id))
    }
}

fn broken(why: impl std::fmt::Display) -> Error {
    Error::failed(format!("The sample content of this release is faulty: {why}"))
}
