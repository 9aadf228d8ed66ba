//! What a CMS must be able to do, by capability. A handle acts as one CMS user.
//!
//! Values reach a write already checked against the content type. A write is repeated only after
//! [`crate::ErrorKind::Busy`]; any other kind tells whether it may have been applied. Saves are
//! made so that [`Item::revision`] changes, however soon one follows another.

use std::sync::Arc;

use async_trait::async_trait;
use secrecy::SecretString;

use crate::{
    About, Action, Blob, ContentType, Details, Download, Entry, Fields, Grant, Id, Item, Link,
    Listing, Locator, NewItem, Page, Paging, Permissions, Policy, Query, RepoPath, Result, Schema,
    Select, Trashed, Version,
};

pub trait Cms: Content + Trash + Files + Versions + Identities + Access {}

impl<T: Content + Trash + Files + Versions + Identities + Access> Cms for T {}

#[async_trait]
pub trait Content: Send + Sync {
    /// Tells this repository from every other. It is the same for all users and processes.
    fn repository(&self) -> String;

    /// Asks the CMS now, so it also shows that the CMS is up and knows the user.
    async fn about(&self) -> Result<About>;

    /// The types, perhaps from a cache.
    async fn schema(&self) -> Result<Arc<Schema>>;

    /// The types, read again unless that was done a moment ago: for a name that `schema` lacks.
    async fn fresh_schema(&self) -> Result<Arc<Schema>>;

    /// The newest version that the user may open, or the one named. It also finds what lies in
    /// the trash. An item that may be seen but not opened is forbidden.
    async fn get(&self, item: &Locator, select: &Select, version: Option<Version>) -> Result<Item>;

    /// Where an item is, and the name of its type. Seeing the item is enough for that.
    async fn locate(&self, item: &Locator) -> Result<(Link, String)>;

    /// Like `get`, in one request.
    async fn details(&self, item: &Locator) -> Result<Details>;

    /// The items stored directly under `parent`. A parent that is missing, in the trash or not
    /// `within` one of those paths is not found (past the first page, it may just have no items).
    /// Here and in a search, items that the user may not open are neither listed nor counted.
    async fn children(
        &self,
        parent: &Locator,
        within: &[RepoPath],
        listing: &Listing,
    ) -> Result<Page<Item>>;

    async fn search(&self, query: &Query, listing: &Listing) -> Result<Page<Item>>;

    /// The names of the types that this user can create in `parent`.
    async fn child_types(&self, parent: &Item) -> Result<Vec<String>>;

    /// The same for a container that does not exist yet, if its type decides that. `None` where
    /// it follows its own parent, as a folder does.
    async fn default_child_types(&self, type_name: &str) -> Result<Option<Vec<String>>>;

    /// Why `item` cannot be moved or restored into `target` with all that it holds, as a
    /// sentence for users. `item` may lie in the trash, and its own type fits there.
    async fn move_obstacle(&self, item: &Item, target: &Item) -> Result<Option<String>>;

    /// Whether a reference field of `item` has targets that this user cannot see. `item` was read
    /// with that field, and at `version` if one is named.
    async fn hides_targets(
        &self,
        item: &Item,
        field: &str,
        version: Option<Version>,
    ) -> Result<bool>;

    /// Refuses, without a request, values that fit their fields but that this CMS would not store
    /// as they are.
    fn check_values(&self, content_type: &ContentType, fields: &Fields) -> Result<()>;

    /// Gives the new item with [`Select::Content`]. If the name is taken, a CMS may number it
    /// rather than refuse, so look at the path.
    async fn create(&self, new: &NewItem) -> Result<Item>;

    /// Sets the named fields and the name in one save, and gives the item with
    /// [`Select::Content`]. `item` is as it was just read.
    async fn update(&self, item: &Item, fields: &Fields, name: Option<String>) -> Result<Item>;

    /// Moves an item with its subtree into `target`.
    async fn move_to(&self, item: Id, target: &RepoPath) -> Result<()>;

    /// Copies an item with its subtree into `target`, under its own name; beside the original,
    /// under the first free [`crate::copy_name`]. Copies keep their explicit permissions, but
    /// they all inherit.
    async fn copy_to(&self, item: Id, target: &RepoPath) -> Result<Id>;

    /// Deletes an item with its subtree, for good.
    async fn destroy(&self, item: Id) -> Result<()>;
}

#[async_trait]
pub trait Trash: Send + Sync {
    /// Why deleting `item` would not keep it in the trash, or why that cannot be told: a clause
    /// such as "the trash is switched off". `None` if it is sure to be kept.
    async fn trash_obstacle(&self, item: &Item) -> Result<Option<String>>;

    /// Ask `trash_obstacle` first: a CMS may destroy the item instead.
    async fn trash(&self, item: Id) -> Result<()>;

    /// The deleted items whose original path lies `within` one of those paths, by id.
    async fn list_trash(&self, within: &[RepoPath], paging: Paging) -> Result<Page<Trashed>>;

    /// A deleted item, by its own id. Any other item is not found.
    async fn trashed(&self, item: Id) -> Result<Trashed>;

    /// Brings a deleted item back into `target`, under its own name.
    async fn restore(&self, item: Id, target: &RepoPath) -> Result<()>;
}

#[async_trait]
pub trait Files: Send + Sync {
    /// The bytes of a binary field; with no `field`, those of a file.
    async fn download(
        &self,
        item: Id,
        field: Option<String>,
        version: Option<Version>,
    ) -> Result<Download>;

    /// Makes a file, and never touches another one. Like [`Content::create`], it may number the
    /// name. If it fails, it takes back what it had begun, as far as the CMS still answers.
    async fn create_file(&self, path: &RepoPath, type_name: &str, bytes: &Blob) -> Result<Item>;

    /// Replaces the bytes of `file`, which is as it was just read, in one save. A check-out of
    /// the user's stays. If it fails, it leaves the old file whole, as far as the CMS still answers.
    async fn replace_file(&self, file: &Item, bytes: &Blob) -> Result<Item>;

    /// Takes back an upload of this user's to `path` that was begun and never finished: the old
    /// file is whole and free again, and a half-made new one is gone. With none, it does nothing.
    async fn abandon_upload(&self, path: &RepoPath) -> Result<()>;
}

#[async_trait]
pub trait Versions: Send + Sync {
    /// The modes in force for `item`.
    async fn policy(&self, item: &Item) -> Result<Policy>;

    /// The modes that a new child of `parent` would have.
    async fn child_policy(&self, parent: &Item) -> Result<Policy>;

    /// Newest first, each with its own `modified_at` and, where they are set, the fields
    /// `ModifiedBy`, `CheckInComments` and `RejectReason`.
    async fn versions(&self, item: Id, paging: Paging) -> Result<Page<Item>>;

    /// Saves an earlier version's fields and bytes anew. Gives the item with [`Select::Content`].
    async fn restore_version(&self, item: &Item, version: Version) -> Result<Item>;

    /// `comment` goes with a check-in or a rejection. Gives the item with [`Select::Content`].
    async fn change_state(
        &self,
        item: &Item,
        action: Action,
        comment: Option<String>,
    ) -> Result<Item>;
}

/// Users and groups are items too: they are read, made and updated through [`Content`].
#[async_trait]
pub trait Identities: Send + Sync {
    /// The users and groups whose name, display name, login name, full name or e-mail address
    /// holds `text`; with `group`, its direct members only.
    async fn find_identities(
        &self,
        text: Option<String>,
        group: Option<Id>,
        listing: &Listing,
    ) -> Result<Page<Item>>;

    /// The groups that an identity is in, directly or through other groups.
    async fn groups_of(&self, identity: Id) -> Result<Vec<Link>>;

    /// Afterwards, `remove` holds no member at all. Nothing in `add` may be a member already.
    async fn change_members(&self, group: Id, add: &[Id], remove: &[Id]) -> Result<()>;

    async fn set_password(&self, user: Id, password: &SecretString) -> Result<()>;

    /// Ends every API key of a user, whether or not the user is enabled.
    async fn revoke_keys(&self, user: Id) -> Result<()>;
}

#[async_trait]
pub trait Access: Send + Sync {
    async fn permissions(&self, item: Id) -> Result<Permissions>;

    /// Makes each explicit entry exactly as given, so an empty one goes. Others stay.
    async fn set_entries(&self, item: Id, entries: &[Entry]) -> Result<()>;

    /// Breaking gives [`Permissions::broken`]. Inheriting again keeps the explicit entries.
    async fn set_inheritance(&self, item: Id, inherits: bool) -> Result<()>;

    /// The items at or below `item` that do not inherit. Forbidden if the user cannot tell.
    async fn inheritance_breaks(&self, item: &Item) -> Result<Vec<Link>>;

    /// The explicit entries of these identities, on the items `within` those paths.
    async fn grants(&self, identities: &[Link], within: &[RepoPath]) -> Result<Vec<Grant>>;
}
