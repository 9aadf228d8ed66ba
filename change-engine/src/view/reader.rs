//! One reading of the CMS: each fact is fetched once, and by the page where many are wanted.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use cms_client::{
    Blob, Details, Digest, Id, Item, Link, Listing, Located, Locator, Modes, Permissions, Query,
    RepoPath, Rights, Schema, Select, Spool, State, TrashRecord, Trashed, Use, Version,
    tasks::join_all,
};
use tokio::sync::{OnceCell, Semaphore};

use super::loader::Loader;
use crate::{
    actor::Actor,
    journal::ChangeRow,
    memory::Account,
    problem::{Found, Result},
    scope::IdentityKind,
};

/// The most items below one that are read, such as to compare them before an undo removes them.
pub const MOST_TREE_ITEMS: usize = 10_000;
const PARALLEL_DOWNLOADS: usize = 8;
/// More items below one are counted by a search, which takes a request but reads none of them.
const MOST_COUNTED_BY_READING: usize = 20;
const ASSUMED_RIGHTS: Rights = Rights {
    save: true,
    add: true,
    delete: true,
    delete_children: true,
    publish: true,
    approve: false,
    force_undo_checkout: false,
    restore_version: true,
    set_permissions: true,
};

/// `None` if the item was missing from a page, which does not tell why. Asking for it alone does.
type Lookup<T> = Option<Result<T>>;

/// It does not keep to the actor's roots. The `View` above it does.
pub struct Reader {
    actor: Actor,
    /// Whether it serves many steps.
    pub is_paged: bool,
    /// Whether an item that is named by its id is taken to allow all that its state does.
    pub assumes_rights: bool,
    pub account: Account,
    spool: OnceCell<Spool>,
    downloads: Semaphore,
    schema: Loader<(), Arc<Schema>>,
    details: Loader<Locator, Lookup<Details>>,
    items: Loader<Id, Option<Item>>,
    located: Loader<Locator, Lookup<Located>>,
    taken: Loader<RepoPath, bool>,
    descendants: Loader<Item, Option<Arc<[Item]>>>,
    surveys: Loader<Item, Option<(u64, String)>>,
    trashed: Loader<Id, Option<Trashed>>,
    trash_records: Loader<Item, Option<TrashRecord>>,
    uses: Loader<Item, Vec<Use>>,
    newest_changes: Loader<Id, Option<ChangeRow>>,
    obstacles: Loader<Item, Option<String>>,
    hidden_targets: Loader<Item, bool>,
    child_types: Loader<(), Vec<String>>,
    identities: Loader<(), Vec<Link>>,
    modes: Loader<(), Modes>,
    may_approve: Loader<(), bool>,
    permissions: Loader<(), Permissions>,
    bytes: Loader<(), Blob>,
    digests: Loader<(), Digest>,
}

impl Reader {
    pub fn new(actor: &Actor, is_paged: bool) -> Self {
        Self {
            actor: actor.clone(),
            is_paged,
            assumes_rights: false,
            account: actor.engine.memory.account(),
            spool: OnceCell::new(),
            downloads: Semaphore::new(PARALLEL_DOWNLOADS),
            schema: Loader::default(),
            details: Loader::default(),
            items: Loader::default(),
            located: Loader::default(),
            taken: Loader::default(),
            descendants: Loader::default(),
            surveys: Loader::default(),
            trashed: Loader::default(),
            trash_records: Loader::default(),
            uses: Loader::default(),
            newest_changes: Loader::default(),
            obstacles: Loader::default(),
            hidden_targets: Loader::default(),
            child_types: Loader::default(),
            identities: Loader::default(),
            modes: Loader::default(),
            may_approve: Loader::default(),
            permissions: Loader::default(),
            bytes: Loader::default(),
            digests: Loader::default(),
        }
    }

    pub async fn schema(&self) -> Result<Arc<Schema>> {
        self.schema.once("", self.actor.scope().schema()).await
    }

    /// With `alone`, it is not read as part of a page, so the answer is never `None`.
    pub async fn details(&self, item: &Locator, alone: bool) -> Result<Lookup<Details>> {
        let cms = self.actor.cms();
        let ask = |page: Vec<Locator>| async move {
            let found = match &page[..] {
                [only] => vec![Some(cms.details(only).await.map_err(Into::into))],
                _ => in_order(&page, self.many_details(&page).await?, |it| {
                    (it.item.id, &it.item.path)
                }),
            };
            self.charge(found.iter().flatten().flatten().map(|details| &details.item))?;
            // A step names a folder by its path and its inverse by its id, or the other way round.
            let is_known_both_ways = |it: &&Details| {
                !self.is_paged && !self.assumes_rights && !it.item.path.is_in_trash()
            };
            for details in found.iter().flatten().flatten().filter(is_known_both_ways) {
                for name in [details.item.id.into(), Locator::from(&details.item.path)] {
                    self.details.prime(address(&name, false), Some(Ok(details.clone())));
                }
            }
            Ok(found)
        };
        self.details.load(address(item, alone), item.clone(), ask).await
    }

    /// Reads in one page those of `items` that nobody has asked for yet.
    pub async fn prefetch_details(&self, mut items: Vec<Locator>) {
        items.retain(|item| !self.details.was_asked(&address(item, false)));
        if items.len() > 1 {
            join_all(items.iter().map(|item| self.details(item, false))).await;
        }
    }

    async fn many_details(&self, page: &[Locator]) -> Result<Vec<Details>> {
        let (mut ids, mut rest, mut found) = (Vec::new(), Vec::new(), Vec::new());
        for item in page {
            match item {
                Locator::Id(id) if self.assumes_rights => ids.push(*id),
                _ => rest.push(item.clone()),
            }
        }
        let cms = self.actor.cms();
        for item in if ids.is_empty() { Vec::new() } else { cms.get_many(&ids).await? } {
            match item.state {
                State::Published | State::Draft => {
                    found.push(Details { item, rights: ASSUMED_RIGHTS, checked_out_to: None })
                }
                // The engine's own rules ask who holds such an item, or may approve it.
                _ => rest.push(item.id.into()),
            }
        }
        if !rest.is_empty() {
            found.extend(cms.details_many(&rest).await?);
        }
        Ok(found)
    }

    /// How many items the user can open below `item`. With `in_full`, also a hash of their revisions,
    /// unless they are too many to read.
    pub async fn survey_below(&self, item: &Item, in_full: bool) -> Result<(u64, Option<String>)> {
        let most = if in_full { MOST_TREE_ITEMS - 1 } else { MOST_COUNTED_BY_READING };
        let survey = |below: Vec<Item>| {
            let revisions: BTreeMap<_, _> = below.iter().map(|it| (it.id, &it.revision)).collect();
            (below.len() as u64, Digest::of(crate::to_json(&revisions).as_bytes()).sha256)
        };
        let ask = |page: Vec<Item>| async move {
            let found = self.trees(&page, most).await?;
            Ok(found.into_iter().map(|below| below.map(survey)).collect())
        };
        let address = (most.to_string(), item.id.to_string());
        if let Some((count, hash)) = self.surveys.load(address, item.clone(), ask).await? {
            return Ok((count, (in_full && count > 0).then_some(hash)));
        }
        let _turn = self.downloads.acquire().await;
        let query = Query { within: vec![item.path.clone()], ..Query::default() };
        let total =
            self.actor.cms().search(&query, &Listing::first(1, Select::Nothing)).await?.total;
        Ok((total.saturating_sub(1), None))
    }

    /// `alone` is as in [`Self::details`].
    pub async fn locate(&self, item: &Locator, alone: bool) -> Result<Lookup<Located>> {
        let cms = self.actor.cms();
        let ask = |page: Vec<Locator>| async move {
            Ok(match &page[..] {
                [only] => vec![Some(cms.locate(only).await.map_err(Into::into))],
                _ => in_order(&page, cms.locate_many(&page).await?, |it| (it.id, &it.path)),
            })
        };
        self.located.load(address(item, alone), item.clone(), ask).await
    }

    pub async fn is_taken(&self, path: &RepoPath) -> Result<bool> {
        let ask = |page: Vec<RepoPath>| async move { Ok(self.actor.cms().taken(&page).await?) };
        // A page may be looked up in an index that lags, which a lone step need not risk.
        self.taken.load(address(&path.into(), !self.is_paged), path.clone(), ask).await
    }

    /// An item's content without the user's rights, which are slow to read.
    pub async fn item(&self, id: Id) -> Result<Option<Item>> {
        let ask = |page: Vec<Id>| async move {
            let found = self.actor.cms().get_many(&page).await?;
            self.charge(found.iter())?;
            Ok(by_id(&page, found, |item| item.id))
        };
        match self.items.load((String::new(), id.to_string()), id, ask).await? {
            Some(item) => Ok(Some(item)),
            None => self.actor.cms().get(&id.into(), &Select::Content, None).await.found(),
        }
    }

    /// `None` if they are more than [`MOST_TREE_ITEMS`] with the item itself, or too large to hold.
    pub async fn descendants(&self, item: &Item) -> Result<Option<Arc<[Item]>>> {
        let ask = |page: Vec<Item>| async move {
            let found = self.trees(&page, MOST_TREE_ITEMS - 1).await?;
            self.charge(found.iter().flatten().flatten())?;
            Ok(found.into_iter().map(|items| items.map(Arc::from)).collect())
        };
        self.descendants.load((String::new(), item.id.to_string()), item.clone(), ask).await
    }

    /// What lies below each of `tops`, unless that is more than `most` items or too large to hold.
    async fn trees(&self, tops: &[Item], most: usize) -> Result<Vec<Option<Vec<Item>>>> {
        match self.actor.cms().descendants(tops, most).await {
            Err(error) if error.kind == cms_client::ErrorKind::TooLarge => {
                Ok(vec![None; tops.len()])
            }
            found => Ok(found?),
        }
    }

    pub async fn trashed(&self, id: Id) -> Result<Option<Trashed>> {
        let ask = |page: Vec<Id>| async move {
            Ok(by_id(&page, self.actor.cms().trashed(&page).await?, |it| it.item.id))
        };
        self.trashed.load((String::new(), id.to_string()), id, ask).await
    }

    pub async fn trash_obstacle(&self, item: &Item) -> Result<Option<String>> {
        let ask =
            |page: Vec<Item>| async move { Ok(self.actor.cms().trash_obstacles(&page).await?) };
        self.obstacles.load(("trash".to_owned(), item.id.to_string()), item.clone(), ask).await
    }

    pub async fn trash_record(&self, item: &Item) -> Result<Option<TrashRecord>> {
        let ask = |page: Vec<Item>| async move { Ok(self.actor.cms().trash_records(&page).await?) };
        self.trash_records.load((String::new(), item.id.to_string()), item.clone(), ask).await
    }

    pub async fn uses(&self, item: &Item) -> Result<Vec<Use>> {
        let ask = |page: Vec<Item>| async move { Ok(self.actor.cms().uses(&page).await?) };
        self.uses.load((String::new(), item.id.to_string()), item.clone(), ask).await
    }

    /// The last change in the journal that wrote to an item.
    pub async fn newest_change_of(&self, id: Id) -> Result<Option<ChangeRow>> {
        let ask = |page: Vec<Id>| async move {
            let (journal, repository) =
                (self.actor.journal().await?, self.actor.scope().repository());
            let found = by_id(&page, journal.newest_changes(&repository, &page).await?, |it| it.0);
            Ok(found.into_iter().map(|it| Some(it?.1)).collect())
        };
        self.newest_changes.load((String::new(), id.to_string()), id, ask).await
    }

    pub async fn move_obstacle(&self, item: &Item, target: &Item) -> Result<Option<String>> {
        let cms = self.actor.cms();
        let ask = |page: Vec<Item>| async move { Ok(cms.move_obstacles(&page, target).await?) };
        self.obstacles.load((target.id.to_string(), item.id.to_string()), item.clone(), ask).await
    }

    pub async fn hides_targets(
        &self,
        item: &Item,
        field: &str,
        version: Option<Version>,
    ) -> Result<bool> {
        let cms = self.actor.cms();
        let ask =
            |page: Vec<Item>| async move { Ok(cms.hidden_targets(&page, field, version).await?) };
        let address = (format!("{field} {version:?}"), item.id.to_string());
        self.hidden_targets.load(address, item.clone(), ask).await
    }

    pub async fn child_types(&self, parent: Id) -> Result<Vec<String>> {
        self.child_types
            .once(parent, async { Ok(self.actor.cms().child_types(parent).await?) })
            .await
    }

    pub async fn identities_known_as(
        &self,
        name: &str,
        kinds: &[IdentityKind],
    ) -> Result<Vec<Link>> {
        let types: Vec<_> = kinds.iter().map(|kind| kind.type_name).collect();
        let key = format!("{types:?} {}", name.to_lowercase());
        self.identities.once(key, self.actor.scope().identities_known_as(name, kinds)).await
    }

    pub async fn inherited_modes(&self, item: &Item) -> Result<Modes> {
        let ask = async { Ok(self.actor.cms().inherited_modes(item.id).await?) };
        self.modes.once(item.path.with_name("").key(), ask).await
    }

    pub async fn may_approve(&self, item: Id) -> Result<bool> {
        self.may_approve.once(item, async { Ok(self.actor.cms().may_approve(item).await?) }).await
    }

    pub async fn permissions(&self, item: Id) -> Result<Permissions> {
        self.permissions.once(item, async { Ok(self.actor.cms().permissions(item).await?) }).await
    }

    pub async fn bytes(&self, file: &Item, version: Option<Version>) -> Result<Blob> {
        let ask = async {
            let _turn = self.downloads.acquire().await;
            let download = self.actor.scope().download(file, None, version).await?;
            self.keep(self.actor.spool(download.bytes, u64::MAX).await?).await
        };
        self.bytes.once(format!("{} {version:?}", file.id), ask).await
    }

    /// Takes in bytes from the journal.
    pub async fn spool(&self, bytes: cms_client::ByteStream) -> Result<Blob> {
        let _turn = self.downloads.acquire().await;
        self.keep(self.actor.spool(bytes, u64::MAX).await?).await
    }

    pub async fn digest(&self, file: &Item) -> Result<Digest> {
        let ask = async {
            let _turn = self.downloads.acquire().await;
            let download = self.actor.scope().download(file, None, None).await?;
            Ok(Digest::of_stream(download.bytes).await?)
        };
        self.digests.once(file.id, ask).await
    }

    /// The same bytes in a form of which a change can hold hundreds.
    pub async fn keep(&self, bytes: Blob) -> Result<Blob> {
        if !self.is_paged {
            return Ok(bytes);
        }
        let open = || async { self.actor.spool_folder().map(|folder| Spool::new_in(&folder)) };
        Ok(self.spool.get_or_try_init(open).await?.keep(&bytes).await?)
    }

    fn charge<'a>(&self, items: impl Iterator<Item = &'a Item>) -> Result<()> {
        let values = items.flat_map(|item| item.fields.values());
        self.account.charge(values.map(|value| value.as_text().len()).sum())
    }
}

fn address(item: &Locator, alone: bool) -> (String, String) {
    let key = item.to_string().to_lowercase();
    (if alone { key.clone() } else { String::new() }, key)
}

fn in_order<T: Clone>(
    page: &[Locator],
    found: Vec<T>,
    place: impl Fn(&T) -> (Id, &RepoPath),
) -> Vec<Lookup<T>> {
    cms_client::answers(page, &found, place).into_iter().map(|it| it.cloned().map(Ok)).collect()
}

fn by_id<T>(page: &[Id], found: Vec<T>, id: impl Fn(&T) -> Id) -> Vec<Option<T>> {
    let mut found: HashMap<_, _> = found.into_iter().map(|each| (id(&each), each)).collect();
    page.iter().map(|id| found.remove(id)).collect()
}
