//! Making groups, and changing who is in them.

use change_engine::ops::NewItem;
use cms_client::{
    Link, Locator, RepoPath, check_name, kind,
    tasks::{READS_AT_ONCE, side_by_side},
};
use secrecy::SecretString;
use serde_json::{Map, Value};

use super::prelude::*;
use crate::IdentityKind;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreateGroup {
    /// The last part of the path.
    name: String,
    /// Id or path. Default: /Root/IMS/Public.
    parent: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UpdateGroup {
    /// Id, path or name.
    group: String,
    /// Users or groups: ids, paths, login names or names.
    #[serde(default)]
    #[schemars(length(max = 500))]
    add: Vec<String>,
    /// As add.
    #[serde(default)]
    #[schemars(length(max = 500))]
    remove: Vec<String>,
    /// The revision you read.
    expected_revision: Option<String>,
}

#[tool_router(router = group_tools, vis = "pub(super)")]
impl Call {
    /// Create an empty group.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, idempotent_hint = true))]
    async fn create_group(
        &self,
        Parameters(write): Parameters<Writing<CreateGroup>>,
    ) -> Result<Json<Write>, Failure> {
        self.write(write).await
    }

    /// Add members to a group, or remove them. Others stay.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn update_group(
        &self,
        Parameters(write): Parameters<Writing<UpdateGroup>>,
    ) -> Result<Json<Write>, Failure> {
        self.write(write).await
    }
}

#[async_trait]
impl Intent for CreateGroup {
    fn locks(&self) -> Vec<LockHint> {
        vec![new_identity(self.parent.as_deref(), &self.name)]
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        plan_identity(view, self.parent.as_deref(), kind::GROUP, &self.name, &Map::new(), None)
            .await
    }
}

pub fn new_identity(parent: Option<&str>, name: &str) -> LockHint {
    LockHint::Child {
        parent: parent.map_or_else(|| RepoPath::default_domain().to_string(), String::from),
        name: name.to_owned(),
    }
}

/// Makes a user or a group, in the directory or within the roots.
pub async fn plan_identity(
    view: &View,
    parent: Option<&str>,
    type_name: &str,
    name: &str,
    fields: &Map<String, Value>,
    password: Option<SecretString>,
) -> Result<StepPlan> {
    check_name(name)?;
    let parent = match parent.map_or(Ok(RepoPath::default_domain().into()), str::parse)? {
        Locator::Path(path) if !path.is_within(&RepoPath::directory()) => {
            view.details(&path.into()).await?
        }
        place => match view.in_directory(&place).await? {
            Some(parent) => parent,
            None if matches!(place, Locator::Id(_)) => view.details(&place).await?,
            None => return Err(cms_client::Error::no_item(place).into()),
        },
    };
    let path = parent.item.path.join(name);
    let content_type =
        view.scope().find_type(type_name).await.map_err(|problem| match problem.status {
            400 => Problem::forbidden(format!("Your CMS user may not create a {type_name}.")),
            _ => problem,
        })?;
    let (may_add, is_free) =
        futures::join!(view.check_can_add(&parent, type_name), view.check_free(&path));
    may_add.and(is_free)?;
    let fields = view.new_fields(&content_type, fields).await?;
    let new = NewItem { name, type_name, fields, password, bytes: None };
    Ok(view.plan_create(&parent, new).await?.on_identity())
}

#[async_trait]
impl Intent for UpdateGroup {
    fn locks(&self) -> Vec<LockHint> {
        vec![LockHint::Identity(self.group.clone()), LockHint::Memberships]
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        if self.add.is_empty() && self.remove.is_empty() {
            return Err(Problem::invalid_arguments(
                "There is nothing to change. Give add or remove.",
            ));
        }
        let (group, add, remove) = futures::join!(
            view.identity_of_kind(&self.group, IdentityKind::GROUP),
            identities(view, &self.add),
            identities(view, &self.remove)
        );
        let group = group?;
        view.check_revision(&group.item, self.expected_revision.as_deref())?;
        let (add, remove) = (add?, remove?);
        if add.iter().any(|member| remove.contains(member)) {
            return Err(Problem::invalid_arguments("The same member is in add and in remove."));
        }
        let mut plan = StepPlan::nothing(group).on_identity();
        view.add_members(&mut plan, remove, false).await?;
        view.add_members(&mut plan, add, true).await?;
        Ok(plan)
    }
}

async fn identities(view: &View, input: &[String]) -> Result<Vec<Link>> {
    let mut links = Vec::new();
    for link in side_by_side(READS_AT_ONCE, input.iter().map(|it| view.identity(it))).await? {
        if !links.contains(&link) {
            links.push(link);
        }
    }
    Ok(links)
}
