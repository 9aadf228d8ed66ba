//! The step of `import_rows` for one row.

use async_trait::async_trait;
use change_engine::{
    Intent, View,
    ops::{NewItem, StepPlan},
};
use cms_client::{Id, RepoPath, check_name};
use formats::text::composed;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::cells::is_unedited;
use crate::{Problem, Result};

#[derive(Serialize, Deserialize)]
pub struct RowWrite {
    pub parent: RepoPath,
    /// Empty for a row that updates an item of any type.
    pub type_name: String,
    /// With none, the row makes an item.
    pub item: Option<Id>,
    pub name: Option<String>,
    /// The one that the row was exported with.
    pub revision: Option<String>,
    pub fields: Map<String, Value>,
}

#[async_trait]
impl Intent for RowWrite {
    async fn plan(&self, view: &View) -> Result<StepPlan> {
        let Some(id) = self.item else { return self.create(view).await };
        let subject = view.content(&id.to_string(), None).await?;
        let item = &subject.item;
        let schema = view.schema().await?;
        let content_type = schema.get_or_base(&item.type_name);
        let is_of_type = self.type_name.is_empty() || content_type.is_a(&self.type_name);
        if !is_of_type || !item.path.folder().is_within(&self.parent) {
            let what = if is_of_type { String::new() } else { format!("a {} ", self.type_name) };
            return Err(Problem::invalid_arguments(format!(
                "id: {id} is {}, which is not {what}below {}. To make new items, remove the \
                 columns id and revision.",
                item.path, self.parent
            )));
        }
        let name = self.name.as_deref().filter(|name| composed(name) != composed(item.name()));
        name.map_or(Ok(()), check_name)?;
        let mut cells = self.fields.clone();
        cells.retain(|name, cell| match content_type.field(name) {
            Some(field) => !is_unedited(cell, item.field(name), field),
            None => !cell.is_null(),
        });
        let fields = view.changed_fields(item, &cells, &[]).await?;
        let is_stale = self.revision.as_ref().is_some_and(|revision| *revision != item.revision);
        if is_stale && (name.is_some() || !fields.is_empty()) {
            return Err(Problem::stale_revision(format!(
                "{} has changed since the row's revision. Export it again, and redo the edit.",
                item.path
            )));
        }
        view.plan_update(subject, fields, name).await
    }
}

impl RowWrite {
    async fn create(&self, view: &View) -> Result<StepPlan> {
        let name = self.name.as_deref().unwrap_or_default();
        check_name(name).map_err(|error| Problem::from(error).at("Name"))?;
        let (parent, schema) = (view.container(self.parent.as_str()).await?, view.schema().await?);
        let path = parent.item.path.join(name);
        let (is_taken, may_add) =
            futures::join!(view.is_taken(&path), view.check_can_add(&parent, &self.type_name));
        if is_taken? {
            return Err(Problem::conflict(format!(
                "{path} exists already, or an earlier row makes it. To update items by their names, \
                 set key to Name."
            )));
        }
        may_add?;
        let content_type = schema.find(&self.type_name)?;
        // An empty cell overrides a default, so that the same table then imports with no change.
        let mut fields = self.fields.clone();
        fields.retain(|name, value| {
            let field = content_type.field(name);
            !value.is_null()
                || field.is_some_and(|it| it.has_default() && !it.read_only && !it.refuses_blank())
        });
        let fields = view.new_fields(content_type, &fields).await?;
        let new = NewItem { name, type_name: &self.type_name, fields, ..NewItem::default() };
        view.plan_create(&parent, new).await
    }
}
