//! Finding, making and changing users.

use cms_client::{
    Listing, Select, check_name, clean_name,
    field::{EMAIL, ENABLED, FULL_NAME, LOGIN_NAME},
    kind,
};
use secrecy::SecretString;
use serde_json::{Map, json};

use super::{
    groups::{new_identity, plan_identity},
    permissions::PermissionEntry,
    prelude::*,
};
use crate::{
    IdentityKind,
    shapes::{Cursor, DEFAULT_MAX_CHARS, Reference},
};

const LISTED_FIELDS: [&str; 4] = [LOGIN_NAME, FULL_NAME, EMAIL, ENABLED];

#[derive(Deserialize, JsonSchema)]
pub struct FindUsers {
    /// Part of a name or an e-mail address.
    #[schemars(length(max = 200))]
    text: Option<String>,
    /// Only this group's direct members.
    #[schemars(extend("x-needs" = Feature::UserManagement))]
    group: Option<String>,
    #[serde(flatten)]
    page: PageArguments,
}

#[derive(Deserialize, JsonSchema)]
pub struct GetUser {
    /// Id, path, login name or e-mail address.
    user: String,
}

#[derive(Serialize, JsonSchema)]
pub struct User {
    item: Item,
    /// Those that the user is in through other groups too.
    groups: Vec<Reference>,
    /// What is set for the user or these groups, within your roots.
    grants: Vec<Grant>,
}

#[derive(Serialize, JsonSchema)]
struct Grant {
    /// The item that the entry is set on.
    #[serde(flatten)]
    item: Reference,
    #[serde(flatten)]
    entry: PermissionEntry,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CreateUser {
    /// What the user signs in with.
    #[schemars(length(max = 100))]
    login_name: String,
    /// An e-mail address.
    email: String,
    /// As others see it.
    full_name: String,
    /// Default: a random one, which nobody learns.
    #[schemars(with = "Option<String>", length(max = 256))]
    #[serde(skip_serializing)]
    password: Option<SecretString>,
    /// Id or path. Default: /Root/IMS/Public.
    parent: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UpdateUser {
    /// Id, path, login name or e-mail address.
    user: String,
    /// A new address.
    email: Option<String>,
    /// A new name.
    full_name: Option<String>,
    /// A new password.
    #[schemars(with = "Option<String>", length(max = 256))]
    #[serde(skip_serializing)]
    password: Option<SecretString>,
    /// False locks the user out.
    enabled: Option<bool>,
    /// The revision you read.
    expected_revision: Option<String>,
}

#[tool_router(router = find_users_tools, vis = "pub(super)")]
impl Call {
    /// Find users and groups, for a reference such as AssignedTo.
    #[tool(annotations(read_only_hint = true))]
    async fn find_users(
        &self,
        Parameters(arguments): Parameters<FindUsers>,
    ) -> Result<Json<Page>, Failure> {
        let scope = self.scope();
        let cursor: Cursor = arguments.page.cursor(("users", &arguments.text, &arguments.group))?;
        let group = match &arguments.group {
            Some(input) => Some(
                View::new(&self.caller.actor, 1)
                    .identity_of_kind(input, IdentityKind::GROUP)
                    .await?
                    .item
                    .id,
            ),
            None => None,
        };
        let select = Select::Named(LISTED_FIELDS.map(String::from).to_vec());
        let listing = Listing { select, sort: None, paging: cursor.paging() };
        let text = arguments.text.map(|text| text.trim().to_owned());
        let (page, schema) =
            (scope.find_identities(text, group, &listing).await?, scope.schema().await?);
        Ok(Json(cursor.page(page, |item| {
            let content_type = schema.get_or_base(&item.type_name);
            Item::new(item, content_type, &[], DEFAULT_MAX_CHARS)
        })))
    }
}

#[tool_router(router = user_tools, vis = "pub(super)")]
impl Call {
    /// Show a user or a group, the groups that it is in, and what it is granted where.
    #[tool(annotations(read_only_hint = true))]
    async fn get_user(
        &self,
        Parameters(arguments): Parameters<GetUser>,
    ) -> Result<Json<User>, Failure> {
        let scope = self.scope();
        let user = scope.identity(&arguments.user, IdentityKind::ANY).await?;
        let (details, groups) =
            futures::join!(scope.identity_details(&user), scope.groups_of(&user));
        let (item, mut identities) = (details?.item, groups?);
        let groups = identities.iter().map(Reference::from).collect();
        identities.push(user);
        let grant = |grant: &cms_client::Grant| Grant {
            item: (&grant.item).into(),
            entry: (&grant.entry).into(),
        };
        let grants = scope.grants(&identities).await?.iter().map(grant).collect();
        let schema = scope.schema().await?;
        let content_type = schema.get_or_base(&item.type_name);
        Ok(Json(User { item: Item::on_form(item, content_type, &LISTED_FIELDS), groups, grants }))
    }

    /// Create a user, who is enabled.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, idempotent_hint = true))]
    async fn create_user(
        &self,
        Parameters(write): Parameters<Writing<CreateUser>>,
    ) -> Result<Json<Write>, Failure> {
        self.write(write).await
    }

    /// Change a user. Disabling also revokes their API keys, which an undo does not bring back. A
    /// new password cannot be undone.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true))]
    async fn update_user(
        &self,
        Parameters(write): Parameters<Writing<UpdateUser>>,
    ) -> Result<Json<Write>, Failure> {
        self.write(write).await
    }
}

#[async_trait]
impl Intent for CreateUser {
    fn holds_password(&self) -> bool {
        self.password.is_some()
    }

    fn locks(&self) -> Vec<LockHint> {
        let name = clean_name(&self.login_name);
        // The second is the same for any parent, since a login name must be free in all of them.
        [self.parent.as_deref(), None].map(|parent| new_identity(parent, &name)).into()
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        let login = self.login_name.trim();
        // A login name may be an e-mail address, which an item's name cannot be.
        check_name(&login.replace(['@', '+'], "_"))
            .map_err(|error| Problem::from(error).at("loginName"))?;
        let fields = user_fields(Some(&self.email), Some(&self.full_name), Some(true))?;
        let fields = fields.into_iter().chain([(LOGIN_NAME.to_owned(), json!(login))]).collect();
        let random = || {
            format!("Aa1!{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple()).into()
        };
        let password = Some(self.password.clone().unwrap_or_else(random));
        let (parent, name) = (self.parent.as_deref(), clean_name(login));
        let (is_taken, plan) = futures::join!(
            view.is_login_taken(login),
            plan_identity(view, parent, kind::USER, &name, &fields, password)
        );
        if is_taken? {
            return Err(Problem::conflict(format!(
                "The login name {login} is taken. Choose another."
            )));
        }
        plan
    }
}

#[async_trait]
impl Intent for UpdateUser {
    fn holds_password(&self) -> bool {
        self.password.is_some()
    }

    fn locks(&self) -> Vec<LockHint> {
        vec![LockHint::Identity(self.user.clone())]
    }

    async fn plan(&self, view: &View) -> Result<StepPlan> {
        let fields = user_fields(self.email.as_deref(), self.full_name.as_deref(), self.enabled)?;
        if fields.is_empty() && self.password.is_none() {
            return Err(Problem::invalid_arguments(
                "There is nothing to change. Give email, fullName, password or enabled.",
            ));
        }
        let user = view.identity_of_kind(&self.user, IdentityKind::USER).await?;
        view.check_revision(&user.item, self.expected_revision.as_deref())?;
        let fields = view.changed_fields(&user.item, &fields, &[]).await?;
        let mut plan = view.plan_update(user, fields, None).await?.on_identity();
        if let Some(password) = self.password.clone() {
            view.add_password(&mut plan, password)?;
        }
        // Also for a user who was disabled elsewhere, since that leaves the keys working.
        if self.enabled == Some(false) {
            view.add_revocation(&mut plan).await?;
        }
        Ok(plan)
    }
}

fn user_fields(
    email: Option<&str>,
    full_name: Option<&str>,
    enabled: Option<bool>,
) -> Result<Map<String, serde_json::Value>> {
    let email = email.map(str::trim);
    let is_address = |email: &str| {
        !email.contains(char::is_whitespace)
            && email
                .split_once('@')
                .is_some_and(|(name, host)| !name.is_empty() && !host.is_empty())
    };
    if !email.is_none_or(is_address) {
        return Err(Problem::invalid_arguments(
            "email is not an address such as name@example.com.",
        ));
    }
    let fields = [(EMAIL, json!(email)), (FULL_NAME, json!(full_name)), (ENABLED, json!(enabled))];
    Ok(fields
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name.to_owned(), value))
        .collect())
}
