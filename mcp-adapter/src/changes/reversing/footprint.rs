//! What an item and all below it were like after a write, for an undo that would remove them.

use std::collections::HashMap;

use cms_client::{Digest, Grant, Id, Item, Link, RepoPath, Schema, Select, State, Value, Version};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Problem, Result,
    changes::{MOST_ITEMS_REMOVED, Op, View},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Footprint(Vec<Mark>);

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
    /// `None` for an op whose undo removes nothing. `item` is as `op` left it.
    pub async fn after(
        op: &Op,
        item: &Item,
        is_identity: bool,
        view: &View,
    ) -> Result<Option<Self>> {
        let (items, with_content) = match op {
            Op::Create { .. } | Op::CreateFile { .. } => (vec![item.clone()], true),
            Op::ChangeState { to: Some(State::Locked), .. } => (vec![item.clone()], true),
            Op::Copy { .. } => (tree(view, item, Select::Content).await?, true),
            Op::Restore { .. } => (tree(view, item, Select::Nothing).await?, false),
            _ => return Ok(None),
        };
        let schema = view.schema().await?;
        let mut marks = Vec::new();
        for item in items {
            let bytes = match (op.new_bytes(), item.size) {
                (Some(bytes), _) => Some(bytes.digest.clone()),
                (None, Some(size)) if with_content && size <= view.limits().undo_file_bytes => {
                    Some(view.digest(&item).await?)
                }
                _ => None,
            };
            marks.push(Mark {
                id: item.id,
                content: with_content.then(|| content(&item, bytes, &schema)),
            });
        }
        if is_identity {
            // A CMS may put each new user into some groups.
            let groups = view.direct_groups(item.id).await?;
            marks.extend(groups.iter().map(|group| Mark { id: group.id, content: None }));
        }
        Ok(Some(Self(marks)))
    }

    /// Takes in what a later op of the same write made of the top item.
    pub fn refresh(&mut self, item: &Item, schema: &Schema) {
        for mark in self.0.iter_mut().filter(|mark| mark.id == item.id) {
            mark.content = mark.content.take().map(|old| content(item, old.bytes, schema));
        }
    }

    /// Refuses if anything was added below `top`, or if any of it was changed.
    pub async fn check_tree(&self, top: &Item, view: &View) -> Result<()> {
        for item in tree(view, top, Select::Content).await? {
            self.check_item(&item, view).await?;
        }
        Ok(())
    }

    /// Refuses if versions were added since, for an undo that would destroy them. `own` holds the
    /// versions that the change itself left.
    pub async fn check_history(
        &self,
        top: &Item,
        own: &HashMap<Id, Version>,
        view: &View,
    ) -> Result<()> {
        for item in tree(view, top, Select::Nothing).await? {
            let mark = self.0.iter().find(|mark| mark.id == item.id);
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
    pub async fn check_identity(&self, identity: &Item, view: &View) -> Result<()> {
        self.check_item(identity, view).await?;
        // Earlier steps may take those away. Each step is checked again once they have run.
        if view.has_planned_steps() {
            return Ok(());
        }
        let mut groups = view.direct_groups(identity.id).await?;
        groups.retain(|group| self.0.iter().all(|mark| mark.id != group.id));
        let link = Link { id: identity.id, path: Some(identity.path.clone()), is_identity: true };
        let grants = view.cms().grants(&[link], &[RepoPath::root()]).await?;
        let own = [identity.path.clone(), RepoPath::stored("/Root/Profiles")];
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
        let is_in_reach = view.caller().scope().contains(&item.path);
        let holder = if is_in_reach { item.path.as_str() } else { "an item outside your roots" };
        Err(Problem::conflict(format!(
            "{} was put in {field} of {holder} since, which would be lost. Undo that first.",
            identity.path
        )))
    }

    pub async fn check_item(&self, item: &Item, view: &View) -> Result<()> {
        let Some(mark) = self.0.iter().find(|mark| mark.id == item.id) else {
            return Err(Problem::conflict(format!(
                "{} was added since, and would be removed too. Move it away first.",
                item.path
            )));
        };
        let Some(then) = &mark.content else { return Ok(()) };
        if then.revision == item.revision && !item.revision.is_empty() {
            return Ok(());
        }
        let schema = view.schema().await?;
        let mut now = content(item, None, &schema);
        // A display name follows a rename unless it was set, which only the CMS knows.
        if now.fields != then.fields && item.revision.is_empty() {
            let mut named = item.clone();
            named.fields.insert("DisplayName".to_owned(), Value::text(item.name()));
            now = content(&named, None, &schema);
        }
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

async fn tree(view: &View, top: &Item, select: Select) -> Result<Vec<Item>> {
    view.tree(top, select, MOST_ITEMS_REMOVED).await?.ok_or_else(|| {
        Problem::conflict(format!("{} holds more than {MOST_ITEMS_REMOVED} items.", top.path))
    })
}

fn content(item: &Item, bytes: Option<Digest>, schema: &Schema) -> Content {
    let content_type = schema.get_or_base(&item.type_name);
    let mut fields = item.fields.clone();
    fields.retain(|name, value| {
        content_type
            .field(name)
            .is_some_and(|field| !field.read_only && *value != field.kind.blank())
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
