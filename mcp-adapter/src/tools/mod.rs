//! The tools. Each is a `#[tool]` method of [`Call`], in a router that is listed here.

mod batch;
mod browse;
mod copy;
mod create;
mod docs;
mod find_text;
mod groups;
mod history;
mod permissions;
mod read_file;
mod relocate;
mod search;
mod selection;
mod trash;
mod types;
mod update;
mod users;
mod versions;
mod workflow;
mod write_file;

use rmcp::{handler::server::tool::ToolRouter, model::JsonObject};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};

pub(crate) use self::{
    create::{CreateContent, IfExists},
    write_file::WriteFile,
};
use crate::{
    Problem, Result,
    Role::{self, Admin, Editor, Reader},
    Toolset::{self, Changes, Content, Docs, Packs, Users, Versions},
    call::Call,
    changes::{Planner, WriteOptions},
};

/// In the order in which tools are listed, each with the least role that is offered it.
pub(crate) fn routers() -> Vec<(Toolset, Role, ToolRouter<Call>)> {
    vec![
        (Content, Reader, Call::browse_tools()),
        (Content, Reader, Call::search_tools()),
        (Content, Reader, Call::find_text_tools()),
        (Content, Reader, Call::type_tools()),
        (Content, Reader, Call::read_file_tools()),
        (Content, Editor, Call::create_tools()),
        (Content, Editor, Call::update_tools()),
        (Content, Editor, Call::write_file_tools()),
        (Content, Editor, Call::move_tools()),
        (Content, Editor, Call::copy_tools()),
        (Content, Editor, Call::trash_tools()),
        (Versions, Reader, Call::version_tools()),
        (Versions, Editor, Call::workflow_tools()),
        (Changes, Editor, Call::batch_tools()),
        (Changes, Editor, Call::history_tools()),
        (Users, Editor, Call::find_users_tools()),
        (Users, Admin, Call::user_tools()),
        (Users, Admin, Call::group_tools()),
        (Users, Admin, Call::permission_tools()),
        (Docs, Reader, Call::docs_tools()),
        (Packs, Reader, Call::pack_browse_tools()),
        (Packs, Reader, Call::pack_text_tools()),
        (Packs, Reader, Call::pack_install_tools()),
        (Packs, Reader, Call::pack_validation_tools()),
        (Packs, Editor, Call::pack_publishing_tools()),
    ]
}

type ReadStep = fn(JsonObject) -> Result<Box<dyn Planner>>;

/// The writes that can be steps of `apply_changes`, each with its planner.
const STEPS: [(&str, ReadStep); 14] = [
    ("create_content", step::<create::CreateContent>),
    ("update_content", step::<update::UpdateContent>),
    ("write_file", step::<write_file::WriteFile>),
    ("move_content", step::<relocate::MoveContent>),
    ("copy_content", step::<copy::CopyContent>),
    ("delete_content", step::<trash::DeleteContent>),
    ("restore_content", step::<trash::RestoreContent>),
    ("restore_version", step::<workflow::RestoreVersion>),
    ("change_state", step::<workflow::ChangeState>),
    ("create_user", step::<users::CreateUser>),
    ("update_user", step::<users::UpdateUser>),
    ("create_group", step::<groups::CreateGroup>),
    ("update_group", step::<groups::UpdateGroup>),
    ("set_permissions", step::<permissions::SetPermissions>),
];

fn step<P: Planner + DeserializeOwned + 'static>(
    arguments: JsonObject,
) -> Result<Box<dyn Planner>> {
    let planner = serde_json::from_value::<P>(arguments.into());
    Ok(Box::new(planner.map_err(|error| Problem::invalid_arguments(error.to_string()))?))
}

/// A write's own arguments, with those that every write takes.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Writing<T> {
    #[serde(flatten)]
    pub what: T,
    #[serde(flatten)]
    pub options: WriteOptions,
}

/// The item that a write changes.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Target {
    /// Id or path.
    content_id: String,
    /// The revision you read.
    expected_revision: Option<String>,
}

impl Target {
    async fn content(&self, view: &crate::changes::View) -> Result<cms_client::Details> {
        view.content(&self.content_id, self.expected_revision.as_deref()).await
    }
}

/// What every tool's file needs.
pub(crate) mod prelude {
    pub use async_trait::async_trait;
    pub use rmcp::{handler::server::wrapper::Parameters, tool, tool_router};
    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};

    pub(crate) use super::Writing;
    pub(crate) use crate::{
        Problem, Result,
        call::{Call, Json},
        changes::{Op, Plan, Planner, View, Want},
        problem::Found,
        shapes::{Item, Page, PageArguments, Write},
    };

    pub const VERSION_PATTERN: &str = r"^[Vv]?\d+(\.\d+)?";
}
