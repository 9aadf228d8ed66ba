//! What a CMS can be asked to do. A handle acts as one CMS user.
//!
//! Each method states an intent, and a backend hides the requests that it takes. [`Content`] and
//! [`Files`] are mandatory. The methods of the other traits refuse by default, so a backend
//! implements only those that its [`Capabilities`] declare.
//!
//! A method that takes a slice serves a page of up to [`PAGE_ITEMS`] items in as few requests as
//! the CMS allows. With a single entry, it costs no more than the method for one item would.
//!
//! Values reach a write already checked against the content type. The kind of a write's error tells
//! whether it may have been applied. Every save that changes a value changes [`Item::revision`],
//! however soon it follows another.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use secrecy::SecretString;

use crate::{
    About, AccessEntry, Action, Blob, Capabilities, ContentType, Details, Download, Edit, Error,
    ErrorKind, Fields, Grant, Hit, Id, Item, Link, Listing, Located, Locator, Modes, NewItem, Page,
    Paging, Permissions, Query, RepoPath, Result, Scan, Schema, Select, TrashRecord, Trashed, Use,
    Version, Visitor,
};

/// The most entries that a method which takes a slice is given.
pub const PAGE_ITEMS: usize = 200;

pub trait Cms: Content + Trash + Files + Versions + Identities + Access {}

impl<T: Content + Trash + Files + Versions + Identities + Access> Cms for T {}

fn lacking<T>(feature: &str) -> Result<T> {
    Err(Error::unsupported(format!("This CMS has no {feature}.")))
}

#[async_trait]
pub trait Content: Send + Sync {
    /// Tells this repository from every other. It is the same for all users and processes.
    fn repository(&self) -> String;

    fn capabilities(&self) -> Capabilities;

    /// A time that the CMS's own clock has reached, so no later save is stamped before it. It takes
    /// no request.
    fn clock(&self) -> Timestamp;

    /// Asks the CMS now, so it also shows that the CMS is up and knows the user.
    async fn about(&self) -> Result<About>;

    /// The user's id, perhaps from a cache.
    async fn user(&self) -> Result<Id>;

    /// The types, perhaps from a cache.
    async fn schema(&self) -> Result<Arc<Schema>>;

    /// The types, read again unless that was done a moment ago: for a name that `schema` lacks.
    async fn fresh_schema(&self) -> Result<Arc<Schema>>;

    /// Adds what a types file has and the CMS lacks, and gives a sentence for each change. All is
    /// checked first, and what would lose values is refused. After a failure, it can be run again.
    async fn define_types(&self, _file: &str, _dry_run: bool) -> Result<Vec<String>> {
        Err(Error::unsupported(
            "Only sensenet can be given types. The embedded repository reads its own from the \
             file that embedded.types_file names.",
        ))
    }

    /// The newest version that the user may open, or the one named. It also finds what lies in
    /// the trash. An item that may be seen but not opened is forbidden.
    async fn get(&self, item: &Locator, select: &Select, version: Option<Version>) -> Result<Item>;

    /// Where an item is. Seeing the item is enough for that.
    async fn locate(&self, item: &Locator) -> Result<Located>;

    /// Like `get`, with the user's rights.
    async fn details(&self, item: &Locator) -> Result<Details>;

    /// Those of `items` that `get` would give with [`Select::Content`], in any order. Their values
    /// are current, but a CMS may leave out an item that it has not indexed yet.
    async fn get_many(&self, items: &[Id]) -> Result<Vec<Item>>;

    /// Those of `items` that `locate` would give, on the terms of `get_many`.
    async fn locate_many(&self, items: &[Locator]) -> Result<Vec<Located>>;

    /// For each of `paths`, whether the user can see something there, on the terms of `get_many`.
    /// Most are likely to be free.
    async fn taken(&self, paths: &[RepoPath]) -> Result<Vec<bool>> {
        let places = Vec::from_iter(paths.iter().map(Locator::from));
        let found = self.locate_many(&places).await?;
        let answers = crate::answers(&places, &found, |it| (it.id, &it.path));
        Ok(answers.iter().map(Option::is_some).collect())
    }

    /// Those of `items` that `details` would give, on the terms of `get_many`.
    async fn details_many(&self, items: &[Locator]) -> Result<Vec<Details>>;

    /// For each item, all that the user can open below it, with [`Select::Content`], or `None` if
    /// that is more than `most` items. An item may lie in the trash.
    async fn descendants(&self, items: &[Item], most: usize) -> Result<Vec<Option<Vec<Item>>>>;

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

    /// Shows `visit` every hit once, in any order, and gives whether it came to the end. It is
    /// refused rather than leave a hit out. A backend overrides it to read less than a search does.
    async fn scan(&self, scan: &Scan, visit: &mut Visitor<'_>) -> Result<bool> {
        let select = scan.fields.clone().map_or(Select::Nothing, Select::Named);
        let mut listing = Listing::first(PAGE_ITEMS as u32, select);
        let is_wanted =
            |item: &Item| scan.among.as_ref().is_none_or(|ids| ids.binary_search(&item.id).is_ok());
        loop {
            let page = self.search(&scan.query, &listing).await?;
            if !page.items.into_iter().filter(is_wanted).all(|item| visit(item.into())) {
                return Ok(false);
            }
            let Some(next) = page.next else { return Ok(true) };
            listing.paging.position = next;
        }
    }

    /// For each item, the total that `children` would give.
    async fn child_counts(&self, parents: &[Id]) -> Result<Vec<u64>> {
        let (mut counts, listing) = (Vec::new(), Listing::first(1, Select::Nothing));
        for parent in parents {
            counts
                .push(self.children(&(*parent).into(), &[RepoPath::root()], &listing).await?.total);
        }
        Ok(counts)
    }

    /// The names of the types that this user can create in `parent`.
    async fn child_types(&self, parent: Id) -> Result<Vec<String>>;

    /// For each item, why it cannot be moved or restored into `target` with all that it holds, as a
    /// sentence for users. An item may lie in the trash or in `target`, and its own type fits there.
    async fn move_obstacles(&self, items: &[Item], _target: &Item) -> Result<Vec<Option<String>>> {
        Ok(vec![None; items.len()])
    }

    /// For each item, whether its reference `field` has targets that this user cannot see, and that
    /// a write would drop. Each was read with that field, and at `version` if one is named.
    async fn hidden_targets(
        &self,
        items: &[Item],
        _field: &str,
        _version: Option<Version>,
    ) -> Result<Vec<bool>> {
        Ok(vec![false; items.len()])
    }

    /// Refuses, without a request, a path at which this CMS would not store an item of that type,
    /// or would store it under another name.
    fn check_path(&self, content_type: &ContentType, path: &RepoPath) -> Result<()>;

    /// The nearest name to `text` that `check_path` takes for an item of this type. It may be empty.
    fn clean_name(&self, _type_name: &str, text: &str) -> String {
        crate::clean_name(text)
    }

    /// Gives values the form in which this CMS stores them, where that means the same.
    fn normalize_values(&self, _content_type: &ContentType, _fields: &mut Fields) {}

    /// Refuses a save of `item` that would change more than `edit` names, or store it otherwise.
    /// `item` was read with [`Select::Content`], or has no values if it is yet to be made. A move, a
    /// delete and a restore are saves with an empty edit. It takes no request once the types are read.
    async fn check_save(&self, _item: &Item, _edit: &Edit) -> Result<()> {
        Ok(())
    }

    /// Refuses, without a request, values that fit their fields but that this CMS would not store
    /// as they are.
    fn check_values(&self, _content_type: &ContentType, _fields: &Fields) -> Result<()> {
        Ok(())
    }

    /// Gives the new item with [`Select::Content`]. If the name is taken, a CMS may number it
    /// rather than refuse, so look at the path.
    async fn create(&self, new: &NewItem) -> Result<Item>;

    /// Makes `edit` in one save, and gives the item with [`Select::Content`]. `item` is as it was
    /// just read.
    async fn update(&self, item: &Item, edit: &Edit) -> Result<Item>;

    /// Moves an item with its subtree into `target`.
    async fn move_to(&self, _item: Id, _target: &RepoPath) -> Result<()> {
        lacking("moving")
    }

    /// Refuses a copy of `source` into `target` under `name` that would not be whole, or that could
    /// be open to more people than [`Self::copy`] allows. Otherwise gives the other paths at which
    /// the copy, or scaffolding for it, may lie while it is being made. `token` is unique to this
    /// copy, for naming those.
    async fn prepare_copy(
        &self,
        _source: &Item,
        _target: &Details,
        _name: &str,
        _token: &str,
    ) -> Result<Vec<RepoPath>> {
        lacking("copying")
    }

    /// Copies `source` with its subtree to the free path `to`, and gives the copy with
    /// [`Select::Content`]. `via` is what `prepare_copy` gave.
    ///
    /// Each copy keeps its version and state, except that another name is a save of the top.
    ///
    /// Each copy has its original's explicit permissions and its break in inheritance. At no moment
    /// can anyone read more of it than that allows, even if the process dies on the way. Unless
    /// `via` is empty, nothing is at `to` before the copy is whole. After a failure, what was made
    /// may remain at `to` or at one of `via`, and the error is of a kind that says so.
    ///
    /// Where `via` is not empty, the top of the copy may be saved once in its new place, so its
    /// version and state can be those that a save there gives.
    async fn copy(&self, _source: &Item, _to: &RepoPath, _via: &[RepoPath]) -> Result<Item> {
        lacking("copying")
    }

    /// For each item, what would lose it without a word if it were destroyed.
    async fn uses(&self, items: &[Item]) -> Result<Vec<Vec<Use>>> {
        Ok(vec![Vec::new(); items.len()])
    }

    /// Deletes an item with its subtree, for good.
    async fn destroy(&self, item: Id) -> Result<()>;
}

#[async_trait]
pub trait Trash: Send + Sync {
    /// For each item, why the trash would not keep it, or why that cannot be told: a clause such as
    /// "the trash is switched off". Each was read with [`Select::Content`], and may lie in the trash
    /// now, to be restored first. The caller itself looks at [`Item::disables_trash`], of the item
    /// and of its parent.
    async fn trash_obstacles(&self, items: &[Item]) -> Result<Vec<Option<String>>> {
        Ok(vec![Some("the CMS has no trash".to_owned()); items.len()])
    }

    /// For each item, what the trash would forget of it, if anything.
    async fn trash_records(&self, items: &[Item]) -> Result<Vec<Option<TrashRecord>>> {
        Ok(vec![None; items.len()])
    }

    /// Ask for obstacles first: a CMS may destroy the item instead. Gives it as the trash holds it,
    /// or `None` if it cannot be found there.
    async fn trash(&self, _item: Id) -> Result<Option<Trashed>> {
        lacking("trash")
    }

    /// The deleted items whose original path lies `within` one of those paths, by id.
    async fn list_trash(&self, _within: &[RepoPath], _paging: Paging) -> Result<Page<Trashed>> {
        lacking("trash")
    }

    /// Those of `items` that were deleted on their own and lie in the trash, in any order.
    async fn trashed(&self, _items: &[Id]) -> Result<Vec<Trashed>> {
        lacking("trash")
    }

    /// Brings a deleted item back into `target`, under its own name. `item` is as it was just read.
    /// `record` is what `trash_records` gave before the delete, if the caller has that.
    async fn restore(
        &self,
        _item: &Item,
        _target: &RepoPath,
        _record: Option<TrashRecord>,
    ) -> Result<()> {
        lacking("trash")
    }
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

    /// A file's bytes from `start` on, if the CMS can begin there. `size` is still the whole file's.
    async fn download_from(
        &self,
        _file: Id,
        _version: Option<Version>,
        _start: u64,
    ) -> Result<Option<Download>> {
        Ok(None)
    }

    /// A sentence for users, if the index lacks text of some file `within` those paths that the user
    /// may open. Pictures and other media do not count.
    async fn gap_in_index(&self, within: &[RepoPath]) -> Result<Option<String>>;

    /// The type to store a file of this name as, in a folder that takes the types `allowed`.
    fn file_type(&self, name: &str, allowed: &[String]) -> String;

    /// Makes a file, and never touches another one. Like [`Content::create`], it may number the
    /// name. One with fields may be there, empty, before its bytes are. If it fails, it takes back
    /// what it had begun, as far as the CMS still answers.
    async fn create_file(&self, new: &NewItem, bytes: &Blob) -> Result<Item>;

    /// Replaces the bytes of `file`, which is as it was just read, in one save. A check-out of
    /// the user's stays. If it fails, it leaves the old file whole, as far as the CMS still answers.
    async fn replace_file(&self, file: &Item, bytes: &Blob) -> Result<Item>;

    /// Takes back an upload of this user's to `path` that was begun and never finished: the old
    /// file is whole and free again, and a half-made new one is gone. With none, it does nothing.
    async fn abandon_upload(&self, _path: &RepoPath) -> Result<()> {
        Ok(())
    }
}

#[async_trait]
pub trait Versions: Send + Sync {
    /// What the ancestors of `item` pass down to it. A mode is left open only where the user cannot
    /// find it out.
    async fn inherited_modes(&self, _item: Id) -> Result<Modes> {
        Ok(crate::Policy::default().into())
    }

    /// Whether the user may approve `item`, or what is put into it, whatever state that is in now.
    /// False where the CMS does not tell.
    async fn may_approve(&self, _item: Id) -> Result<bool> {
        Ok(false)
    }

    /// Newest first, each with its own `modified_at` and, where they are set, the fields
    /// `ModifiedBy`, `CheckInComments` and `RejectReason`.
    async fn versions(&self, _item: Id, _paging: Paging) -> Result<Page<Item>> {
        lacking("versions")
    }

    /// Saves an earlier version's fields and bytes anew. The item keeps its present modes. Gives it
    /// with [`Select::Content`].
    async fn restore_version(&self, _item: &Item, _version: Version) -> Result<Item> {
        lacking("versions")
    }

    /// `comment` goes with a check-in or a rejection. Gives the item with [`Select::Content`].
    async fn change_state(
        &self,
        _item: &Item,
        _action: Action,
        _comment: Option<String>,
    ) -> Result<Item> {
        lacking("workflow")
    }
}

/// Users and groups are items too: they are read, made and updated through [`Content`].
#[async_trait]
pub trait Identities: Send + Sync {
    /// The users and groups whose name, display name, login name, full name or e-mail address
    /// holds `text`; with `group`, its direct members only.
    async fn find_identities(
        &self,
        _text: Option<String>,
        _group: Option<Id>,
        _listing: &Listing,
    ) -> Result<Page<Item>> {
        lacking("users")
    }

    /// Whether the user administers the whole CMS. It asks the CMS now.
    async fn is_administrator(&self) -> Result<bool> {
        lacking("administrators")
    }

    /// The groups that an identity is in, directly or through other groups.
    async fn groups_of(&self, _identity: Id) -> Result<Vec<Link>> {
        lacking("groups")
    }

    /// Afterwards, `remove` holds no member at all. Nothing in `add` may be a member already.
    async fn change_members(&self, _group: Id, _add: &[Id], _remove: &[Id]) -> Result<()> {
        lacking("groups")
    }

    async fn set_password(&self, _user: Id, _password: &SecretString) -> Result<()> {
        lacking("passwords")
    }

    /// Ends every API key of a user, whether or not the user is enabled.
    async fn revoke_keys(&self, _user: Id) -> Result<()> {
        lacking("API keys")
    }
}

#[async_trait]
pub trait Access: Send + Sync {
    async fn permissions(&self, _item: Id) -> Result<Permissions> {
        lacking("permissions")
    }

    /// Those of a tree's items whose permissions are [closed](Permissions::is_closed), or `None` if
    /// the user may not find that out for all of them. The top comes first.
    async fn closed_items(&self, tree: &[Hit]) -> Result<Option<Vec<Id>>> {
        let mut closed = Vec::new();
        for item in tree {
            match self.permissions(item.id).await {
                Ok(permissions) => closed.extend(permissions.is_closed().then_some(item.id)),
                Err(error) if error.kind == ErrorKind::Forbidden => return Ok(None),
                Err(error) if error.kind == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Some(closed))
    }

    /// Makes each explicit entry exactly as given, so an empty one goes. Others stay.
    async fn set_entries(&self, _item: Id, _entries: &[AccessEntry]) -> Result<()> {
        lacking("permissions")
    }

    /// Breaking gives [`Permissions::broken`]. Inheriting again keeps the explicit entries.
    async fn set_inheritance(&self, _item: Id, _inherits: bool) -> Result<()> {
        lacking("permissions")
    }

    /// The explicit entries of these identities, on the items `within` those paths.
    async fn grants(&self, _identities: &[Link], _within: &[RepoPath]) -> Result<Vec<Grant>> {
        lacking("permissions")
    }
}
