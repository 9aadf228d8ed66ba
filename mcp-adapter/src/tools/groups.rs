//! Making groups, and changing who is in them.

use cms_client::{Link, Locator, check_name};
use secrecy::SecretString;
use serde_json::{Map, Value};

use super::prelude::*;
use crate::{
    scope::{IdentityKind, Scope},
    values::new_fields,
};

const DEFAULT_PARENT: &str = "/Root/IMS/Public";

#[derive(Deserialize, JsonSchema)]
pub struct CreateGroup {
    name: String,
    /// Id or path. Default: /Root/IMS/Public.
    parent: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UpdateGroup {
    /// Id, path or name.
    group: String,
    /// Users or groups: ids, paths, login names or names.
    #[serde(default)]
    #[schemars(length(max = 500))]
    add: Vec<String>,
    #[serde(default)]
    #[schemars(length(max = 500))]
    remove: Vec<String>,
    expected_revision: Option<String>,
}

#[tool_router(router = group_tools, vis = "pub(super)")]
impl Call {
    /// Create an empty group.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, idempotent_hint = true))]
    async fn create_group(
        &self,
        Parameters(write): Parameters<Writing<CreateGroup>>,
    ) -> Result<Json<Write>> {
        self.write(write.options, write.what).await.map(Json)
    }

    /// Add members to a group, or remove them. Others stay.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn update_group(
        &self,
        Parameters(write): Parameters<Writing<UpdateGroup>>,
    ) -> Result<Json<Write>> {
        self.write(write.options, write.what).await.map(Json)
    }
}

#[async_trait]
impl Planner for CreateGroup {
    fn wants(&self) -> Vec<Want> {
        vec![new_identity(self.parent.as_deref(), &self.name)]
    }

    async fn plan(&self, view: &View) -> Result<Plan> {
        plan_identity(view, self.parent.as_deref(), "Group", &self.name, &Map::new(), None).await
    }
}

pub fn new_identity(parent: Option<&str>, name: &str) -> Want {
    Want::Child { parent: parent.unwrap_or(DEFAULT_PARENT).to_owned(), name: name.to_owned() }
}

/// Makes a user or a group, in the directory or within the roots.
pub async fn plan_identity(
    view: &View,
    parent: Option<&str>,
    type_name: &str,
    name: &str,
    fields: &Map<String, Value>,
    password: Option<SecretString>,
) -> Result<Plan> {
    check_name(name)?;
    let parent = match parent.unwrap_or(DEFAULT_PARENT).parse()? {
        Locator::Path(path) if !path.is_within(&Scope::directory()) => {
            view.details(&path.into()).await?
        }
        place => match view.scope().in_directory().details(&place).await.found()? {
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
    view.check_can_add(&parent, type_name).await?;
    view.check_free(&path).await?;
    let fields = new_fields(view, &content_type, fields).await?;
    let subject = view.planned_item(&parent, name, type_name, fields.clone()).await?;
    Ok(view
        .making(subject, [Op::Create { path, type_name: content_type.name, fields, password }])
        .on_identity())
}

#[async_trait]
impl Planner for UpdateGroup {
    fn wants(&self) -> Vec<Want> {
        vec![Want::Identity(self.group.clone()), Want::Memberships]
    }

    async fn plan(&self, view: &View) -> Result<Plan> {
        if self.add.is_empty() && self.remove.is_empty() {
            return Err(Problem::invalid_arguments(
                "There is nothing to change. Give add or remove.",
            ));
        }
        let group = view.identity_of_kind(&self.group, IdentityKind::GROUP).await?;
        view.check_revision(&group.item, self.expected_revision.as_deref())?;
        let (mut add, mut remove) =
            (identities(view, &self.add).await?, identities(view, &self.remove).await?);
        if add.iter().any(|member| remove.contains(member)) {
            return Err(Problem::invalid_arguments("The same member is in add and in remove."));
        }
        let members = group.item.field("Members").as_links();
        add.retain(|member| !members.contains(member));
        remove.retain(|member| members.contains(member));
        view.plan_members(group, add, remove).await
    }
}

async fn identities(view: &View, typed: &[String]) -> Result<Vec<Link>> {
    let mut links = Vec::new();
    for typed in typed {
        let link = view.identity(typed).await?;
        if !links.contains(&link) {
            links.push(link);
        }
    }
    Ok(links)
}
