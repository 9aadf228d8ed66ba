//! One call under way, and what its tool hands back.

use std::{
    borrow::Cow,
    cell::Cell,
    collections::HashMap,
    io,
    sync::{Arc, OnceLock, atomic::AtomicBool},
};

use change_engine::{IdempotencyKey, Intent};
use cms_client::Blob;
use rmcp::{
    ErrorData,
    handler::server::tool::{DynCallToolHandler, IntoCallToolResult, ToolCallContext},
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, JsonObject,
        RequestId,
    },
    service::RequestContext,
};
use serde::Serialize;

use crate::{Caller, Problem, Progress, Result, Scope, Tool};

const USUAL_RESULT_BYTES: usize = 2048;
/// Room for 16 MiB in base64. Escapes can make the JSON of a text six times its size.
const MOST_READ_RESULT_BYTES: usize = 24 << 20;

tokio::task_local! {
    static HANDOVER: Handover;
}

/// What passes between a call and its tool besides rmcp's types, which can hold only JSON.
struct Handover {
    /// A write has no limit, since it is made before its result is.
    most_result_bytes: usize,
    failure: Cell<Option<Failure>>,
}

/// Something of a door's, such as a place within a limit, that must live as long as a call does.
/// An MCP request carries it among its extensions.
pub type Hold = Arc<dyn std::any::Any + Send + Sync>;

/// What a door can add to a call.
#[derive(Clone, Default)]
pub struct CallOptions {
    pub progress: Option<Progress>,
    /// Whether the door can deliver [`Reply::image`].
    pub takes_images: bool,
    /// Whether a model reads the result, which is then held to `limits.result_bytes`.
    pub is_for_model: bool,
    /// Whether the process ends with the call. A set write is then waited for to its end, and only
    /// the same call carries it on.
    pub is_command: bool,
    /// The content for `write_file`, in place of its `text` or `base64`.
    pub bytes: Option<Blob>,
    /// A write keeps it to its end, also when the call has been dropped.
    pub hold: Option<Hold>,
}

#[derive(Clone, Debug)]
pub struct Reply {
    /// The result, which is a JSON object.
    pub json: String,
    pub image: Option<Image>,
    /// Whether it is a write that waits for an approval.
    pub is_proposed: bool,
}

#[derive(Clone, Debug)]
pub struct Image {
    pub mime_type: &'static str,
    pub base64: String,
}

/// The method of each tool, by its name.
pub(crate) type Handlers = HashMap<Cow<'static, str>, Arc<DynCallToolHandler<Call>>>;

/// One call under way. The tools are its methods.
pub(crate) struct Call {
    pub caller: Caller,
    pub tool: &'static Tool,
    pub handlers: &'static Handlers,
    pub options: CallOptions,
    pub key: Option<IdempotencyKey>,
    /// Whether the tool is a step of a batch, so that it hands over its intent and does not write.
    pub is_step: bool,
    pub image: OnceLock<Image>,
    pub is_proposed: AtomicBool,
    /// For a command, what tells it from others.
    pub command: Option<String>,
}

impl Call {
    pub fn new(
        caller: Caller,
        tool: &'static Tool,
        handlers: &'static Handlers,
        options: CallOptions,
    ) -> Self {
        let (key, is_step, image, is_proposed, command) = Default::default();
        Self { caller, tool, handlers, options, key, is_step, image, is_proposed, command }
    }

    /// How large the result may be, where a model reads it.
    pub fn result_bytes(&self) -> Option<usize> {
        self.options.is_for_model.then_some(self.caller.bridge.options.result_bytes)
    }

    /// The CMS, within the caller's roots.
    pub fn scope(&self) -> &Scope {
        self.caller.scope()
    }

    pub fn report_progress(&self, done: usize, total: Option<usize>) {
        if let Some(progress) = &self.options.progress {
            progress(done as u64, total.map(|total| total as u64));
        }
    }
}

/// A tool's result. `#[tool]` takes the output schema from a wrapper of this name. Unlike rmcp's
/// own, it writes the result once, as text, which is all that most doors need.
pub(crate) struct Json<T>(pub T);

impl<T: Serialize> IntoCallToolResult for Json<T> {
    fn into_call_tool_result(self) -> Result<CallToolResponse, ErrorData> {
        let most = HANDOVER.with(|handover| handover.most_result_bytes);
        let mut json = Capped { bytes: Vec::with_capacity(USUAL_RESULT_BYTES), most };
        if let Err(error) = serde_json::to_writer(&mut json, &self.0) {
            assert!(error.is_io(), "a result is plain data");
            let detail = format!("The result is larger than {most} bytes. Ask for less at a time.");
            return Failure::from(Problem::too_large(detail)).into_call_tool_result();
        }
        let json = String::from_utf8(json.bytes).expect("JSON is UTF-8");
        Ok(CallToolResult::success(vec![ContentBlock::text(json)]).into())
    }
}

/// Fails at the write that would take it past `most` bytes.
struct Capped {
    bytes: Vec<u8>,
    most: usize,
}

impl io::Write for Capped {
    fn write(&mut self, part: &[u8]) -> io::Result<usize> {
        self.write_all(part).map(|()| part.len())
    }

    #[inline]
    fn write_all(&mut self, part: &[u8]) -> io::Result<()> {
        if self.bytes.len() + part.len() > self.most {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.bytes.extend_from_slice(part);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Why a tool gives no result.
pub(crate) enum Failure {
    Problem(Box<Problem>),
    /// It was called as a step of a batch, and this is what it would write.
    Step(Box<dyn Intent>),
}

impl<E: Into<Problem>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Problem(Box::new(error.into()))
    }
}

impl IntoCallToolResult for Failure {
    fn into_call_tool_result(self) -> Result<CallToolResponse, ErrorData> {
        HANDOVER.with(|handover| handover.failure.set(Some(self)));
        Ok(CallToolResult::error(Vec::new()).into())
    }
}

impl Call {
    /// What the tool would write with these arguments, as a step of a larger change.
    pub async fn into_step(self, arguments: JsonObject) -> Result<Box<dyn Intent>> {
        match (Self { is_step: true, ..self }).invoke(arguments).await {
            Err(Failure::Step(intent)) => Ok(intent),
            Err(Failure::Problem(problem)) => Err(*problem),
            Ok(_) => Err(Problem::fault()),
        }
    }

    pub async fn result(&self, arguments: JsonObject) -> Result<String> {
        self.invoke(arguments).await.map_err(|failure| match failure {
            Failure::Problem(problem) => *problem,
            Failure::Step(_) => Problem::fault(),
        })
    }

    async fn invoke(&self, arguments: JsonObject) -> Result<String, Failure> {
        let request = CallToolRequestParams::new(self.tool.name()).with_arguments(arguments);
        let context =
            RequestContext::new(RequestId::Number(0), self.caller.bridge.silent_peer.clone());
        let most_result_bytes =
            if self.tool.is_read_only() { MOST_READ_RESULT_BYTES } else { usize::MAX };
        let running = async {
            let response =
                self.handlers[self.tool.name()](ToolCallContext::new(self, request, context)).await;
            (response, HANDOVER.with(|handover| handover.failure.take()))
        };
        match HANDOVER
            .scope(Handover { most_result_bytes, failure: Cell::new(None) }, running)
            .await
        {
            (_, Some(failure)) => Err(failure),
            (Err(error), _) => Err(Problem::invalid_arguments(error.message).into()),
            (Ok(CallToolResponse::Complete(mut result)), _) => match result.content.pop() {
                Some(ContentBlock::Text(block)) => Ok(block.text),
                _ => Err(Problem::fault().into()),
            },
            (Ok(_), _) => Err(Problem::fault().into()),
        }
    }
}
