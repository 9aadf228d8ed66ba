//! The step of an import for one item of a tree.

use change_engine::ops::NewItem;
use cms_client::{Blob, Details, Fields, Initial, Modes, Policy, RepoPath, State, Value};
use serde_json::Map;

use super::{local_bytes::LocalBytes, prelude::*};
use crate::values::parse;

/// The option of `VersioningMode` under which a save makes a draft.
const MAJOR_AND_MINOR: &str = "3";

#[derive(Serialize, Deserialize)]
pub struct TreeItem {
    pub path: RepoPath,
    pub type_name: String,
    pub fields: Map<String, serde_json::Value>,
    /// With none, a file keeps the bytes that it has, or starts empty.
    pub bytes: LocalBytes,
    pub is_draft: bool,
    /// Whether an earlier step has made the item, so that this one only completes it.
    pub is_rest: bool,
    /// This item or a folder above it, whose permissions must be restricted before this is written.
    pub closed: Option<RepoPath>,
}

#[async_trait]
impl Intent for TreeItem {
    fn bytes(&self) -> Option<&Blob> {
        self.bytes.to_keep()
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        if let Some(closed) = &self.closed
            && !view.permissions(&view.details(&closed.into()).await?.item).await?.is_closed()
        {
            return Err(Problem::conflict(format!(
                "{closed} could not be closed, so this was left out."
            )));
        }
        match view.existing(&self.path).await? {
            Some(there) => self.update(view, there).await,
            None if self.is_rest => Err(cms_client::Error::no_item(&self.path).into()),
            None => self.create(view).await,
        }
    }
}

impl TreeItem {
    async fn create(&self, view: &View) -> Result<StepPlan> {
        let (parent, schema) =
            (view.container(self.path.folder().as_str()).await?, view.schema().await?);
        view.check_can_add(&parent, &self.type_name).await?;
        let content_type = schema.find(&self.type_name)?;
        let mut sent = self.fields.clone();
        // What the CMS gives a new item anyway would only lengthen the diff.
        sent.retain(|name, value| {
            let field = content_type.field(name);
            let field = field.filter(|it| matches!(it.default, None | Some(Initial::Fixed(_))));
            field.is_none_or(|field| parse(value, field) != Ok(field.usual()))
        });
        let mut fields = view.new_fields(content_type, &sent).await?;
        let modes = Modes::of(&fields, Modes::OWN).or(view.child_modes(&parent.item).await?);
        let state =
            content_type.first_state.unwrap_or(modes.over(Policy::default()).state_after_save());
        let publishes = state == State::Published;
        if self.is_draft && publishes {
            keep_draft(&mut fields);
        }
        let (name, bytes) = (self.path.name(), self.bytes.blob.clone());
        let new = NewItem { name, type_name: &self.type_name, fields, bytes, password: None };
        let mut plan = view.plan_create(&parent, new).await?;
        if !self.is_draft && !publishes {
            plan.skipped.push("it was published, and is imported unpublished".to_owned());
        }
        Ok(plan)
    }

    async fn update(&self, view: &View, there: Details) -> Result<StepPlan> {
        let item = &there.item;
        view.check_content(item).await?;
        if item.type_name != self.type_name {
            return Err(Problem::conflict(format!(
                "{} is a {} in the CMS, and a {} in the tree. Move one of them away.",
                item.path, item.type_name, self.type_name
            )));
        }
        let mut fields = view.changed_fields(item, &self.fields, &[]).await?;
        let file = match self.bytes.blob.clone() {
            Some(bytes) => view.plan_replace_file(there.clone(), bytes, None, false, None).await?,
            None => StepPlan::nothing(there.clone()),
        };
        let mut after = item.clone();
        after.fields.extend(fields.clone());
        // Where a type has a first state, a save leaves the state as it is.
        if view.schema().await?.find(&self.type_name)?.first_state.is_some() {
            if self.is_draft && item.state == State::Published && !fields.is_empty() {
                return Err(Problem::conflict(format!(
                    "{} is published, so the tree's draft would be live at once. Unpublish it first.",
                    item.path
                )));
            }
        } else if (self.is_draft || item.state != State::Published)
            && view.policy(&after).await?.state_after_save() == State::Published
        {
            let [mode, _] = Modes::OWN;
            fields.remove(mode);
            let is_saved = !fields.is_empty() || file.changes_something();
            if is_saved && item.field(mode).as_choices() != [MAJOR_AND_MINOR] {
                keep_draft(&mut fields);
            }
        }
        Ok(view.plan_update(there, fields, None).await?.and(file))
    }
}

fn keep_draft(fields: &mut Fields) {
    fields.insert(Modes::OWN[0].to_owned(), Value::Choices(vec![MAJOR_AND_MINOR.to_owned()]));
}
