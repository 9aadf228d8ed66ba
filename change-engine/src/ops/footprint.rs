//! What an item and all below it were like after a write, for an undo that would remove them.

use std::collections::HashMap;

use cms_client::{
    Digest, FieldDef, Grant, Id, Item, Link, RepoPath, Schema, State, Value, Version,
    tasks::{all_at_once, join_all},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    problem::{Problem, Result},
    view::{MOST_TREE_ITEMS, View},
};

/// The files of a larger copy are not read back. The time of each one's last save vouches for it.
const MOST_FILES_READ: usize = 1000;

/// It holds only what is provably the write's own, so an empty one lets nothing be removed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Mark>")]
pub struct Footprint(Vec<Mark>);

impl From<Vec<Mark>> for Footprint {
    fn from(mut marks: Vec<Mark>) -> Self {
        marks.sort_by_key(|mark| mark.id);
        Self(marks)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Mark {
    id: Id,
    /// `None` where the write did not make the content, so that later edits do not matter to it.
    content: Option<Content>,
}

/// Revisions alone would not do: an edit that was undone leaves the same content under another.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Content {
    revision: String,
    is_published: bool,
    fields: Digest,
    /// `None` also for a file too large to read back, which `saved_at` vouches for instead.
    bytes: Option<Digest>,
    saved_at: Option<Timestamp>,
    version: Option<Version>,
}

impl Footprint {
    /// `item` is just as the write made it, with `bytes` if those are known.
    pub async fn of_new(item: &Item, bytes: Option<Digest>, view: &View) -> Result<Self> {
        let bytes = bytes.or_else(|| (item.size == Some(0)).then(|| Digest::of(&[])));
        let mut marks =
            vec![Mark { id: item.id, content: Some(content(item, bytes, &*view.schema().await?)) }];
        if view.is_identity(item).await? {
            // A CMS may put each new user into some groups.
            let groups = view.direct_groups(item.id).await?;
            marks.extend(groups.iter().map(|group| Mark { id: group.id, content: None }));
        }
        Ok(marks.into())
    }

    /// `item` is just as the write left it.
    pub async fn of_item(item: &Item, view: &View) -> Result<Self> {
        Ok(Self(vec![mark(item, view).await?]))
    }

    /// Others can reach a copy while it is being made, so it takes in only the items that the user
    /// copied and nobody has saved since. With `saves_top`, the copy itself saved its top.
    pub async fn of_copy(top: &Item, saves_top: bool, view: &View) -> Result<Self> {
        let (user, begun) =
            (view.cms().user().await?, top.authorship.ok_or_else(Problem::fault)?.created_at);
        let mut items = tree(top, view).await?;
        items.retain(|item| {
            item.authorship.is_some_and(|it| {
                let is_own_save = saves_top && item.id == top.id && it.saved_by == user;
                it.created_by == user && it.created_at >= begun && (!it.is_edited || is_own_save)
            })
        });
        let files = items.iter().filter(|item| item.size.is_some()).count();
        if files == 0 || files > MOST_FILES_READ {
            let schema = view.schema().await?;
            let mark =
                |item: &Item| Mark { content: Some(content(item, None, &schema)), id: item.id };
            return Ok(Vec::from_iter(items.iter().map(mark)).into());
        }
        // The reader bounds the downloads.
        let marks = all_at_once(items.iter().map(|item| mark(item, view))).await?;
        // A file that was saved while the bytes were read may have given the new ones.
        let again = View::unrestricted(view.actor(), 1);
        let top = again.details(&top.id.into()).await?.item;
        let revisions: HashMap<_, _> =
            tree(&top, &again).await?.into_iter().map(|it| (it.id, it.revision)).collect();
        let is_unsaved =
            |mark: &Mark| mark.content.as_ref().map(|it| &it.revision) == revisions.get(&mark.id);
        Ok(Vec::from_iter(marks.into_iter().filter(is_unsaved)).into())
    }

    /// For a write that brings back `top` and all below it. `None` if they are too many.
    pub async fn of_ids(top: &Item, view: &View) -> Result<Option<Self>> {
        let mark = |item: &Item| Mark { id: item.id, content: None };
        Ok(view.tree(top).await?.map(|tree| Vec::from_iter(tree.iter().map(mark)).into()))
    }

    fn mark(&self, id: Id) -> Option<&Mark> {
        self.0.get(self.0.binary_search_by_key(&id, |mark| mark.id).ok()?)
    }

    pub fn obstacle(&self) -> Option<&'static str> {
        self.0
            .is_empty()
            .then_some("what it made is too large, or cannot be told from the work of others")
    }

    /// Refuses if anything was added below `top`, or if any of it was changed.
    pub async fn check(&self, top: &Item, view: &View) -> Result<()> {
        if view.is_identity(top).await? {
            return self.check_identity(top, view).await;
        }
        let tree = tree(top, view).await?;
        join_all(tree.iter().map(|item| self.check_item(item, view))).await.into_iter().collect()
    }

    /// Refuses if versions were added since, for an undo that would destroy them. `own` holds the
    /// versions that the change itself left.
    pub async fn check_history(
        &self,
        top: &Item,
        own: &HashMap<Id, Version>,
        view: &View,
    ) -> Result<()> {
        for item in tree(top, view).await? {
            let mark = self.mark(item.id);
            let then = own.get(&item.id).copied().or_else(|| mark?.content.as_ref()?.version);
            if then.is_some_and(|then| then != item.version) {
                return Err(Problem::conflict(format!(
                    "{} has got new versions since, and the trash would not keep them. An admin \
                     can destroy it with delete_content.",
                    item.path
                )));
            }
        }
        Ok(())
    }

    /// Refuses if a user or a group was changed, was given groups or permissions, or is referred to.
    async fn check_identity(&self, identity: &Item, view: &View) -> Result<()> {
        self.check_item(identity, view).await?;
        // Earlier steps may take those away. Each step is checked again once they have run.
        if !view.overlay().is_empty() {
            return Ok(());
        }
        let mut groups = view.direct_groups(identity.id).await?;
        groups.retain(|group| self.0.iter().all(|mark| mark.id != group.id));
        let link = Link { id: identity.id, path: Some(identity.path.clone()), is_identity: true };
        let grants = view.cms().grants(&[link], &[RepoPath::root()]).await?;
        let own = [identity.path.clone(), RepoPath::profiles()];
        let is_given =
            |grant: &Grant| !grant.item.path.as_ref().is_some_and(|path| path.is_within_any(&own));
        if !groups.is_empty() || grants.iter().any(is_given) {
            return Err(Problem::conflict(format!(
                "{} was given groups or permissions since, which would be lost. Undo that first; \
                 get_user shows them.",
                identity.path
            )));
        }
        let Some((item, field)) = view.mention_of(identity.id).await? else { return Ok(()) };
        let is_in_reach = view.actor().scope().contains(&item.path);
        let holder = if is_in_reach { item.path.as_str() } else { "an item outside your roots" };
        Err(Problem::conflict(format!(
            "{} was put in {field} of {holder} since, which would be lost. Undo that first.",
            identity.path
        )))
    }

    pub async fn check_item(&self, item: &Item, view: &View) -> Result<()> {
        let Some(mark) = self.mark(item.id) else {
            return Err(Problem::conflict(format!(
                "{} was added since, or changed while it was made, and would be removed too. Move \
                 it away first.",
                item.path
            )));
        };
        let Some(then) = &mark.content else { return Ok(()) };
        if then.revision == item.revision && !item.revision.is_empty() {
            return Ok(());
        }
        let schema = view.schema().await?;
        let now = content(item, None, &schema);
        let has_same_bytes = match (&then.bytes, item.size) {
            (Some(bytes), _) => view.digest(item).await? == *bytes,
            (None, size) => size.is_none() || then.saved_at == Some(item.modified_at),
        };
        if has_same_bytes && now.fields == then.fields && now.is_published <= then.is_published {
            return Ok(());
        }
        Err(Problem::conflict(format!(
            "{} was changed since, and that would be lost. Undo the later change first.",
            item.path
        )))
    }
}

async fn tree(top: &Item, view: &View) -> Result<Vec<Item>> {
    view.tree(top).await?.ok_or_else(|| too_many(top))
}

pub fn too_many(top: &Item) -> Problem {
    Problem::conflict(format!(
        "{} holds more than {MOST_TREE_ITEMS} items, which no undo removes.",
        top.path
    ))
}

async fn mark(item: &Item, view: &View) -> Result<Mark> {
    let is_read = item.size.is_some_and(|size| size <= view.actor().limits().undo_file_bytes);
    let bytes = if is_read { Some(view.digest(item).await?) } else { None };
    Ok(Mark { id: item.id, content: Some(content(item, bytes, &*view.schema().await?)) })
}

fn content(item: &Item, bytes: Option<Digest>, schema: &Schema) -> Content {
    let content_type = schema.get_or_base(&item.type_name);
    let mut fields = item.fields.clone();
    fields.retain(|name, value| {
        // Unlike a display name, a date that the CMS fills in moves with each save.
        let moves = matches!(value, Value::Date(_)) && item.is_filled_in(name);
        let is_set = |field: &FieldDef| !field.read_only && *value != field.kind.blank();
        !moves && content_type.field(name).is_some_and(is_set)
    });
    // A reference is the same when its target has moved.
    for value in fields.values_mut() {
        if let Value::Links(links) = value {
            links.iter_mut().for_each(|link| link.path = None);
        }
    }
    Content {
        revision: item.revision.clone(),
        is_published: item.state == State::Published,
        fields: Digest::of(crate::to_json(&fields).as_bytes()),
        bytes,
        saved_at: Some(item.modified_at),
        version: Some(item.version),
    }
}
