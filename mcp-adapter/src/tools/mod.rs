//! The tools. Each is a `#[tool]` method of [`Call`], in a router that is listed here.

mod batch;
mod browse;
mod cells;
mod closing;
mod columns;
mod conditions;
mod copy;
mod create;
mod criteria;
mod docs;
mod find_text;
mod groups;
mod history;
mod import_rows;
mod listing;
mod local_bytes;
mod passages;
mod permissions;
mod read_file;
mod relocate;
mod replacing;
mod rows;
mod search;
mod select;
mod sets;
mod table;
mod table_import;
mod toolbox;
mod trash;
mod tree_item;
mod types;
mod update;
mod upload_step;
mod users;
mod versions;
mod windows;
mod workflow;
mod write_file;
mod writing;

use cms_client::Feature;
use rmcp::handler::server::tool::ToolRouter;

pub use self::table_import::TableOptions;
pub(crate) use self::{
    cells::exported,
    closing::{Closing, Restriction},
    columns::{ID, REVISION},
    create::{CreateContent, IfExists},
    local_bytes::LocalBytes,
    select::Selection,
    table_import::Import,
    toolbox::{CLOSE, IMPORT, UPLOAD, toolbox},
    tree_item::TreeItem,
    upload_step::UploadStep,
    write_file::WriteFile,
};
use crate::{
    Role::{self, Admin, Editor, Reader},
    Toolset::{self, Changes, Content, Docs, Packs, Sets, Users, Versions},
    call::Call,
};

/// In the order in which tools are listed, each with the least role that is offered it and the
/// feature that it needs of the CMS.
pub(crate) fn routers() -> Vec<(Toolset, Role, Option<Feature>, ToolRouter<Call>)> {
    vec![
        (Content, Reader, None, Call::browse_tools()),
        (Content, Reader, None, Call::search_tools()),
        (Content, Reader, None, Call::find_text_tools()),
        (Content, Reader, None, Call::type_tools()),
        (Content, Reader, None, Call::read_file_tools()),
        (Content, Editor, None, Call::create_tools()),
        (Content, Editor, None, Call::update_tools()),
        (Content, Editor, None, Call::write_file_tools()),
        (Content, Editor, Some(Feature::Move), Call::move_tools()),
        (Content, Editor, Some(Feature::Copy), Call::copy_tools()),
        (Content, Editor, None, Call::delete_tools()),
        (Content, Editor, Some(Feature::Trash), Call::trash_tools()),
        (Versions, Reader, Some(Feature::Versions), Call::version_tools()),
        (Versions, Editor, Some(Feature::Workflow), Call::workflow_tools()),
        (Versions, Editor, Some(Feature::Versions), Call::restore_version_tools()),
        (Sets, Editor, None, Call::set_tools()),
        (Sets, Editor, None, Call::import_tools()),
        (Sets, Editor, None, Call::undo_set_tools()),
        (Changes, Editor, None, Call::batch_tools()),
        (Changes, Editor, None, Call::history_tools()),
        (Sets, Reader, None, Call::table_tools()),
        (Users, Editor, Some(Feature::Users), Call::find_users_tools()),
        (Users, Admin, Some(Feature::UserManagement), Call::user_tools()),
        (Users, Admin, Some(Feature::UserManagement), Call::group_tools()),
        (Users, Admin, Some(Feature::Permissions), Call::permission_tools()),
        (Docs, Reader, None, Call::docs_tools()),
        (Packs, Reader, Some(Feature::Folders), Call::pack_browse_tools()),
        (Packs, Reader, Some(Feature::Folders), Call::pack_text_tools()),
        (Packs, Reader, Some(Feature::Folders), Call::pack_install_tools()),
        (Packs, Reader, Some(Feature::Folders), Call::pack_validation_tools()),
        (Packs, Editor, Some(Feature::Folders), Call::pack_publishing_tools()),
    ]
}

/// What every tool's file needs.
pub(crate) mod prelude {
    pub use async_trait::async_trait;
    pub use cms_client::Feature;
    pub use rmcp::{handler::server::wrapper::Parameters, tool, tool_router};
    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};

    pub use change_engine::{Intent, LockHint, View, ops::StepPlan};

    pub(crate) use super::writing::Writing;
    pub(crate) use crate::{
        Found, Problem, Result,
        call::{Call, Failure, Json},
        shapes::{Item, Page, PageArguments, Write},
    };

    pub const VERSION_PATTERN: &str = r"^[Vv]?\d+(\.\d+)?";
}
