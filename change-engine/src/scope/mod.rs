//! The CMS within one caller's roots: the only handle on it that a tool is given.
//!
//! A path outside the roots is forbidden, since the caller typed it. An id outside them is not
//! found, so that ids cannot be probed. The trash is outside all roots but for its own two calls.
//! Methods that take an [`Item`] trust that it came from here.

mod cache;
mod identities;
mod sets;
mod spelling;

use std::{sync::Arc, time::Duration};

use cms_client::{
    About, Capabilities, Cms, ContentType, Details, Download, Error, ErrorKind, Item, Link,
    Listing, Located, Locator, OrderCache, Page, Paging, Permissions, Query, RepoPath, Schema,
    Select, Trashed, Value, Version, field,
};

use self::cache::ContentCache;
pub(crate) use self::identities::{no_identity, only_one};
pub use self::{cache::WriteCount, identities::IdentityKind};
use crate::{
    boxed,
    problem::{Problem, Result},
};

#[derive(Clone)]
pub struct Scope {
    cms: Arc<dyn Cms>,
    roots: Arc<[RepoPath]>,
    trash: RepoPath,
    cache: Option<ContentCache>,
    orders: Arc<OrderCache>,
}

impl Scope {
    pub fn new(cms: Arc<dyn Cms>, roots: Vec<RepoPath>) -> Self {
        Self {
            cms,
            roots: roots.into(),
            trash: RepoPath::trash(),
            cache: None,
            orders: Arc::default(),
        }
    }

    pub(crate) fn cached(self, lifetime: Duration, writes: &WriteCount) -> Self {
        Self { cache: ContentCache::new(lifetime, writes), ..self }
    }

    /// The CMS with no regard to the roots.
    pub(crate) fn cms(&self) -> &dyn Cms {
        &*self.cms
    }

    /// The same user's scope over all of the CMS.
    pub(crate) fn unrestricted(&self) -> Self {
        Self::new(Arc::clone(&self.cms), vec![RepoPath::root()])
    }

    pub fn capabilities(&self) -> Capabilities {
        self.cms.capabilities()
    }

    /// The nearest name to `text` that an item of this type can have. It may be empty.
    pub fn clean_name(&self, type_name: &str, text: &str) -> String {
        self.cms.clean_name(type_name, text)
    }

    pub fn clean_file_name(&self, text: &str) -> String {
        self.clean_name(&self.cms.file_type(text, &[]), text)
    }

    pub fn roots(&self) -> &[RepoPath] {
        &self.roots
    }

    pub fn contains(&self, path: &RepoPath) -> bool {
        path.is_within_any(&self.roots) && !path.is_within(&self.trash)
    }

    pub fn admit(&self, path: &RepoPath) -> Result<()> {
        if self.contains(path) {
            return Ok(());
        }
        if path.is_within_any(&self.roots) {
            return Err(Problem::forbidden(
                "The trash is reached by list_trash and restore_content.",
            ));
        }
        let roots: Vec<&str> = self.roots.iter().map(RepoPath::as_str).collect();
        Err(Problem::forbidden(format!("{path} is outside your roots: [{}].", roots.join(", "))))
    }

    /// Where an id lies is known only once its item has been read.
    pub(crate) fn admit_if_path(&self, item: &Locator) -> Result<()> {
        if let Locator::Path(path) = item { self.admit(path) } else { Ok(()) }
    }

    /// Takes the paths off references that lead outside the roots.
    pub(crate) fn mask(&self, value: &mut Value) {
        let Value::Links(links) = value else { return };
        for link in links.iter_mut().filter(|link| !link.is_identity) {
            link.path.take_if(|path| !self.contains(path));
        }
    }

    pub(crate) fn masked(&self, mut item: Item) -> Item {
        item.fields.values_mut().for_each(|value| self.mask(value));
        item
    }

    pub fn repository(&self) -> String {
        self.cms.repository()
    }

    pub async fn about(&self) -> Result<About> {
        Ok(self.cms.about().await?)
    }

    pub async fn schema(&self) -> Result<Arc<Schema>> {
        Ok(self.cms.schema().await?)
    }

    /// Looks something up in the types, and again in fresh ones if it is not there: the type or
    /// field may be newer than the cache.
    pub async fn look_up<T>(&self, find: impl Fn(&Schema) -> Result<T, Error>) -> Result<T> {
        match find(&*self.schema().await?) {
            Ok(found) => Ok(found),
            Err(_) => Ok(find(&*self.cms.fresh_schema().await?)?),
        }
    }

    #[boxed]
    pub async fn find_type(&self, input: &str) -> Result<ContentType> {
        self.look_up(|schema| schema.find(input).cloned()).await
    }

    #[boxed]
    pub async fn get(
        &self,
        item: &Locator,
        select: &Select,
        version: Option<Version>,
    ) -> Result<Item> {
        if let Some(version) = version {
            return Box::pin(self.get_version(item, select, version)).await;
        }
        let read = |item: Locator| async move { self.cms.get(&item, select, None).await };
        Ok(self.masked(self.checked(item, read, |item| &item.path).await?))
    }

    async fn get_version(&self, item: &Locator, select: &Select, version: Version) -> Result<Item> {
        // Whether the version exists is told only of an item within the roots.
        let read = match item {
            Locator::Id(_) => {
                let (link, read) =
                    futures::join!(self.locate(item), self.cms.get(item, select, Some(version)));
                link.map(|_| read)?
            }
            Locator::Path(_) => {
                self.cms.get(&self.locate(item).await?.id.into(), select, Some(version)).await
            }
        };
        match read {
            Err(error) if error.kind == ErrorKind::NotFound => Err(Problem::not_found(format!(
                "{item} has no version {version} that you can open. See list_versions."
            ))),
            read => Ok(self.masked(read?)),
        }
    }

    /// Like `get`, but perhaps from the cache. No write may be checked against it.
    pub async fn get_cached(&self, item: &Locator, select: &Select) -> Result<Item> {
        let read = || self.get(item, select, None);
        match &self.cache {
            Some(cache) => cache.get_or(item, select, Box::pin(read())).await,
            None => read().await,
        }
    }

    #[boxed]
    pub async fn details(&self, item: &Locator) -> Result<Details> {
        let read = |item: Locator| async move { self.cms.details(&item).await };
        let details = self.checked(item, read, |found| &found.item.path).await?;
        Ok(Details { item: self.masked(details.item), ..details })
    }

    /// Where an item is. Seeing it is enough.
    #[boxed]
    pub async fn locate(&self, item: &Locator) -> Result<Link> {
        self.admit_if_path(item)?;
        match self.locate_anywhere(item).await {
            Ok(found) if self.contains(&found.path) => Ok(found.link()),
            Ok(_) => Err(Error::no_item(item).into()),
            Err(error) => Err(error.into()),
        }
    }

    async fn locate_anywhere(&self, item: &Locator) -> Result<Located, Error> {
        self.in_any_form(item, |item| async move { self.cms.locate(&item).await }).await
    }

    pub async fn path_of(&self, item: &Locator) -> Result<RepoPath> {
        self.locate(item).await?.path.ok_or_else(|| Error::no_item(item).into())
    }

    async fn checked<T, Read: Future<Output = Result<T, Error>>>(
        &self,
        item: &Locator,
        read: impl Fn(Locator) -> Read,
        path: impl Fn(&T) -> &RepoPath,
    ) -> Result<T> {
        self.admit_if_path(item)?;
        match self.in_any_form(item, read).await {
            Ok(found) if self.contains(path(&found)) => Ok(found),
            Ok(_) => Err(Error::no_item(item).into()),
            Err(error) if error.kind == ErrorKind::Forbidden => {
                self.locate(item).await.and(Err(error.into()))
            }
            Err(error) => Err(error.into()),
        }
    }

    #[boxed]
    pub async fn children(&self, parent: &Locator, listing: &Listing) -> Result<Page<Item>> {
        self.admit_if_path(parent)?;
        let read = |it: Locator| async move { self.cms.children(&it, &self.roots, listing).await };
        match self.in_any_form(parent, read).await {
            Err(error) if error.kind == ErrorKind::Forbidden => {
                self.locate(parent).await.and(Err(error.into()))
            }
            page => Ok(self.confined(page?)),
        }
    }

    pub async fn search(&self, query: &Query, listing: &Listing) -> Result<Page<Item>> {
        query.within.iter().try_for_each(|path| self.admit(path))?;
        Ok(self.confined(self.cms.search(query, listing).await?))
    }

    /// The ids of an item and of all below it.
    pub(crate) async fn tree_ids(&self, top: &RepoPath) -> Result<Vec<cms_client::Id>> {
        let query = Query { within: vec![top.clone()], ..Query::default() };
        let (mut listing, mut ids) = (Listing::first(200, Select::Nothing), Vec::new());
        loop {
            let page = self.search(&query, &listing).await?;
            ids.extend(page.items.iter().map(|item| item.id));
            let Some(next) = page.next else { return Ok(ids) };
            listing.paging.position = next;
        }
    }

    /// The backend was asked for no more than this. It is checked all the same.
    fn confined(&self, mut page: Page<Item>) -> Page<Item> {
        let count = page.items.len();
        page.items.retain(|item| self.contains(&item.path));
        page.total = page.total.saturating_sub((count - page.items.len()) as u64);
        Page { items: page.items.into_iter().map(|item| self.masked(item)).collect(), ..page }
    }

    /// What was deleted from `within` the roots, or from below one path in them.
    #[boxed]
    pub async fn list_trash(
        &self,
        within: Option<&RepoPath>,
        paging: Paging,
    ) -> Result<Page<Trashed>> {
        within.map_or(Ok(()), |path| self.admit(path))?;
        let within = within.map_or(&*self.roots, std::slice::from_ref);
        let mut page = self.cms.list_trash(within, paging).await?;
        page.items.retain(|trashed| self.contains(&trashed.original_path));
        Ok(page)
    }

    /// The bytes of a binary field; with no `field`, those of a file.
    #[boxed]
    pub async fn download(
        &self,
        item: &Item,
        field: Option<String>,
        version: Option<Version>,
    ) -> Result<Download> {
        if field.is_none() && item.size.is_none() {
            return Err(Problem::invalid_arguments(format!(
                "{} is a {}, not a file. Name one of its fields, or use get_content.",
                item.path, item.type_name
            )));
        }
        let is_file = field.as_deref().is_none_or(|field| field == field::BYTES);
        let download = self.cms.download(item.id, field, version).await?;
        Ok(if is_file { typed_by_name(item, download) } else { download })
    }

    /// A file's bytes from `start` on, if the CMS can begin there.
    pub(crate) async fn download_from(
        &self,
        file: &Item,
        version: Option<Version>,
        start: u64,
    ) -> Result<Option<Download>> {
        let download = self.cms.download_from(file.id, version, start).await?;
        Ok(download.map(|download| typed_by_name(file, download)))
    }

    /// Why a search by words `within` those paths could miss a file, as a sentence.
    pub async fn gap_in_index(&self, within: &[RepoPath]) -> Result<Option<String>> {
        within.iter().try_for_each(|path| self.admit(path))?;
        Ok(self.cms.gap_in_index(within).await?)
    }

    pub async fn child_types(&self, parent: &Item) -> Result<Vec<String>> {
        Ok(self.cms.child_types(parent.id).await?)
    }

    pub async fn versions(&self, item: &Item, paging: Paging) -> Result<Page<Item>> {
        Ok(self.confined(self.cms.versions(item.id, paging).await?))
    }

    pub async fn permissions(&self, item: &Item) -> Result<Permissions> {
        Ok(self.cms.permissions(item.id).await?)
    }
}

/// A CMS may know few media types, and keep the old one after a rename.
pub fn media_type_of(file: &Item) -> Option<&'static str> {
    mime_guess::from_path(file.name()).first_raw()
}

fn typed_by_name(file: &Item, download: Download) -> Download {
    Download { mime_type: media_type_of(file).map_or(download.mime_type, String::from), ..download }
}
