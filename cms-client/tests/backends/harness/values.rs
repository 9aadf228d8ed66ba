//! Short forms for values, and for what tests compare.

use std::fmt::Debug;

use cms_client::*;
use futures::TryStreamExt;

use crate::common::edit;

pub fn path(typed: &str) -> RepoPath {
    typed.parse().unwrap()
}

pub fn fields<const N: usize>(pairs: [(&str, Value); N]) -> Fields {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

pub fn text(text: &str) -> Value {
    Value::text(text)
}

pub fn choice(value: &str) -> Value {
    Value::Choices(vec![value.to_owned()])
}

pub fn date(typed: &str) -> Value {
    Value::Date(typed.parse().unwrap())
}

pub fn link(item: &Item) -> Link {
    let is_identity = matches!(item.type_name.as_str(), "User" | "Group");
    Link { id: item.id, path: Some(item.path.clone()), is_identity }
}

pub fn links(items: &[&Item]) -> Value {
    Value::links(items.iter().map(|item| link(item)).collect())
}

pub fn named(names: &[&str]) -> Select {
    Select::Named(names.iter().map(|name| name.to_string()).collect())
}

pub fn version(typed: &str) -> Version {
    typed.parse().unwrap()
}

pub fn blob(bytes: impl AsRef<[u8]>) -> Blob {
    bytes.as_ref().to_vec().into()
}

pub fn new_item(parent: &Item, type_name: &str, name: &str, fields: Fields) -> NewItem {
    NewItem { path: parent.path.join(name), type_name: type_name.into(), fields, password: None }
}

/// An explicit entry that allows these permissions, with all that they need.
pub fn allowing(identity: &Item, permissions: &[&str]) -> AccessEntry {
    let mut entry = AccessEntry::empty(link(identity), false);
    permissions.iter().for_each(|permission| entry.grant(permission));
    entry
}

pub fn denying(identity: &Item, permission: &str) -> AccessEntry {
    let mut entry = AccessEntry::empty(link(identity), false);
    entry.forbid(permission);
    entry
}

/// The first page, large enough for any test's items.
pub fn all() -> Listing {
    Listing::first(200, Select::Nothing)
}

pub fn under(item: &Item) -> Query {
    Query { within: vec![item.path.clone()], ..Query::default() }
}

pub fn names(page: &Page<Item>) -> Vec<&str> {
    page.items.iter().map(Item::name).collect()
}

/// Such as `1.2 draft`.
pub fn stamp(item: &Item) -> String {
    format!("{} {}", item.version, item.state.as_str())
}

#[track_caller]
pub fn refusal<T: Debug>(outcome: Result<T>) -> ErrorKind {
    outcome.unwrap_err().kind
}

/// Reads and writes that are expected to succeed.
pub trait Shorthand: Cms {
    async fn read(&self, item: &Item) -> Result<Item> {
        self.get(&item.id.into(), &Select::Content, None).await
    }

    async fn at(&self, path: &RepoPath) -> Result<Item> {
        self.get(&path.into(), &Select::Content, None).await
    }

    async fn add(&self, parent: &Item, type_name: &str, name: &str, fields: Fields) -> Item {
        self.create(&new_item(parent, type_name, name, fields)).await.unwrap()
    }

    async fn add_blank(&self, parent: &Item, type_name: &str, name: &str) -> Item {
        self.add(parent, type_name, name, Fields::new()).await
    }

    async fn add_file(&self, parent: &Item, name: &str, bytes: impl AsRef<[u8]>) -> Item {
        self.create_file(&cms_client::NewItem::new(&parent.path.join(name), "File"), &blob(bytes))
            .await
            .unwrap()
    }

    async fn set(&self, item: &Item, field: &str, value: Value) -> Item {
        self.update(item, &edit(&fields([(field, value)]), None)).await.unwrap()
    }

    async fn act(&self, item: &Item, action: Action) -> Item {
        self.change_state(item, action, None).await.unwrap()
    }

    async fn allow(&self, item: &Item, identity: &Item, permissions: &[&str]) {
        self.set_entries(item.id, &[allowing(identity, permissions)]).await.unwrap();
    }

    async fn list(&self, parent: &Item, listing: &Listing) -> Page<Item> {
        self.children(&parent.id.into(), &[RepoPath::root()], listing).await.unwrap()
    }

    /// The names of the hits, in alphabetical order.
    async fn hits(&self, query: &Query) -> Vec<String> {
        let page = self.search(query, &all()).await.unwrap();
        assert_eq!(page.total, page.items.len() as u64, "the total of {query:?}");
        let mut hits: Vec<_> = names(&page).into_iter().map(String::from).collect();
        hits.sort();
        hits
    }

    async fn history(&self, item: &Item) -> Vec<String> {
        self.versions(item.id, Paging::first(50)).await.unwrap().items.iter().map(stamp).collect()
    }

    async fn bytes(&self, file: &Item, version: Option<Version>) -> Vec<u8> {
        let download = self.download(file.id, None, version).await.unwrap();
        let bytes = download.bytes.try_collect::<Vec<_>>().await.unwrap().concat();
        assert_eq!(download.size, bytes.len() as u64);
        bytes
    }
}

impl<T: Cms + ?Sized> Shorthand for T {}
