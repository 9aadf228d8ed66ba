//! The tools as the engine needs them: to ask who may use one, and to plan a stored step again.

use std::sync::Arc;

use async_trait::async_trait;
use change_engine::{Actor, Intent, Toolbox};
use cms_client::Blob;
use serde_json::Value;

use super::{
    closing::Closing, replacing::ReplaceIn, rows::RowWrite, tree_item::TreeItem,
    upload_step::UploadStep,
};
use crate::{
    CallOptions, Caller, Problem, Result,
    call::{Call, Handlers},
};

// What the journal calls the work of commands, in place of a tool's name.
pub(crate) const UPLOAD: &str = "upload";
pub(crate) const IMPORT: &str = "import";
pub(crate) const CLOSE: &str = "import_permissions";

/// The tool whose role and toolset it takes to do this, or to undo it.
fn tool_for(name: &str) -> &str {
    match name {
        UPLOAD => "write_file",
        IMPORT => "create_content",
        CLOSE => "set_permissions",
        tool => tool,
    }
}

struct Tools {
    /// Any actor is held to the tools that this caller was narrowed to.
    caller: Caller,
    handlers: &'static Handlers,
}

pub(crate) fn toolbox(caller: &Caller, handlers: &'static Handlers) -> Arc<dyn Toolbox> {
    Arc::new(Tools { caller: caller.clone(), handlers })
}

impl Tools {
    fn as_caller(&self, actor: &Actor) -> Caller {
        Caller { actor: actor.clone(), ..self.caller.clone() }
    }
}

#[async_trait]
impl Toolbox for Tools {
    fn may_use(&self, actor: &Actor, tool: &str) -> Result<()> {
        self.as_caller(actor).tool(tool_for(tool)).map(drop)
    }

    async fn intent(
        &self,
        actor: &Actor,
        tool: &str,
        arguments: Value,
        bytes: Option<Blob>,
    ) -> Result<Box<dyn Intent>> {
        let caller = self.as_caller(actor);
        let mut offered = caller.tool(tool_for(tool))?;
        match tool {
            "replace_text" => return Ok(read::<ReplaceIn>(arguments)?),
            "import_rows" => return Ok(read::<RowWrite>(arguments)?),
            CLOSE => return Ok(read::<Closing>(arguments)?),
            UPLOAD => {
                let mut step = read::<UploadStep>(arguments)?;
                if let UploadStep::File { bytes: local, .. } = &mut *step {
                    local.reopen(&caller, bytes).await?;
                }
                return Ok(step);
            }
            IMPORT => {
                let mut item = read::<TreeItem>(arguments)?;
                item.bytes.reopen(&caller, bytes).await?;
                return Ok(item);
            }
            // It is made of the steps of two other tools, which need not be offered.
            "publish_pack" => {
                let name =
                    if arguments["path"].is_string() { "write_file" } else { "create_content" };
                offered = caller
                    .bridge
                    .tools
                    .iter()
                    .find(|it| it.name() == name)
                    .ok_or_else(Problem::fault)?;
            }
            _ => {}
        }
        let Value::Object(arguments) = arguments else { return Err(Problem::fault()) };
        let options = CallOptions { bytes, ..CallOptions::default() };
        Call::new(caller, offered, self.handlers, options).into_step(arguments).await
    }
}

fn read<T: serde::de::DeserializeOwned>(arguments: Value) -> Result<Box<T>> {
    serde_json::from_value(arguments).map_err(|_| Problem::fault())
}
