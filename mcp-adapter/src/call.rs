//! The way of a call: read the arguments, run the tool, log the outcome.

use std::{
    io,
    panic::AssertUnwindSafe,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use cms_client::Blob;
use futures::FutureExt;
use rmcp::{
    ErrorData,
    handler::server::tool::{IntoCallToolResult, ToolCallContext},
    model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, RequestId},
    service::RequestContext,
};
use serde::Serialize;
use serde_json::Value;
use tracing::Instrument;

use crate::{Caller, Code, Problem, Result, Tool, changes::Fingerprint, scope::Scope};

const USUAL_RESULT_BYTES: usize = 2048;
/// Room for 16 MiB in base64. Escapes can make the JSON of a text six times its size.
const MOST_READ_RESULT_BYTES: usize = 24 << 20;

tokio::task_local! {
    /// The limit for the running call. A write has none, since it is made before its result is.
    static MOST_RESULT_BYTES: usize;
}

/// Told how much of a long call is done, and of how much if that is known.
pub type Progress = Arc<dyn Fn(u64, Option<u64>) + Send + Sync>;

/// Something of a door's, such as a place within a limit, that must live as long as a call does.
/// An MCP request carries it among its extensions.
pub type Hold = Arc<dyn std::any::Any + Send + Sync>;

/// What a door can add to a call.
#[derive(Clone, Default)]
pub struct CallOptions {
    pub progress: Option<Progress>,
    /// Whether the door can deliver [`Reply::image`].
    pub takes_images: bool,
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
}

#[derive(Clone, Debug)]
pub struct Image {
    pub mime_type: &'static str,
    pub base64: String,
}

/// One call under way. The tools are its methods.
#[derive(Clone)]
pub(crate) struct Call {
    pub caller: Caller,
    pub tool: &'static Tool,
    pub options: CallOptions,
    /// Present when the call has an idempotency key.
    pub fingerprint: Option<Fingerprint>,
    pub image: OnceLock<Image>,
}

impl Call {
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
        let most = MOST_RESULT_BYTES.try_get().unwrap_or(usize::MAX);
        let mut json = Capped { bytes: Vec::with_capacity(USUAL_RESULT_BYTES), most };
        if let Err(error) = serde_json::to_writer(&mut json, &self.0) {
            assert!(error.is_io(), "a result is plain data");
            let detail = format!("The result is larger than {most} bytes. Ask for less at a time.");
            return Problem::too_large(detail).into_call_tool_result();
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

impl IntoCallToolResult for Problem {
    fn into_call_tool_result(self) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::error(vec![ContentBlock::text(self.to_json())]).into())
    }
}

pub(crate) async fn run(
    caller: &Caller,
    tool: &'static Tool,
    arguments: Value,
    options: CallOptions,
) -> Result<Reply> {
    if tool.is_read_only() || arguments["dryRun"] == true {
        return run_and_log(caller, tool, arguments, options).await;
    }
    // As a task of its own, a write runs to its end and is logged even if the client goes away.
    let writer = caller.clone();
    let write = async move { run_and_log(&writer, tool, arguments, options).await };
    caller.bridge.writes.spawn(write.in_current_span()).await.map_err(|_| fault())?
}

async fn run_and_log(
    caller: &Caller,
    tool: &'static Tool,
    arguments: Value,
    options: CallOptions,
) -> Result<Reply> {
    let started = Instant::now();
    let running = AssertUnwindSafe(dispatch(caller, tool, arguments, options)).catch_unwind();
    let result = running.await.unwrap_or_else(|_| Err(fault()));
    log(caller, tool.name(), result.as_ref().err().map(|problem| problem.code), started.elapsed());
    result
}

pub(crate) fn log(caller: &Caller, tool: &'static str, code: Option<Code>, duration: Duration) {
    tracing::info!(
        caller = caller.name(),
        tool,
        outcome = code.map_or("ok", |code| code.as_str()),
        duration_ms = duration.as_micros() as f64 / 1000.0,
        "call"
    );
    if let Some(observe) = &caller.bridge.options.on_call {
        observe(tool, code, duration);
    }
}

async fn dispatch(
    caller: &Caller,
    tool: &'static Tool,
    arguments: Value,
    options: CallOptions,
) -> Result<Reply> {
    let arguments = tool.read_arguments(arguments)?;
    let fingerprint = Fingerprint::of(tool.name(), &arguments, options.bytes.as_ref());
    let call = Call { caller: caller.clone(), tool, options, fingerprint, image: OnceLock::new() };

    let request = CallToolRequestParams::new(tool.name()).with_arguments(arguments);
    let context = RequestContext::new(RequestId::Number(0), caller.bridge.silent_peer.clone());
    let most = if tool.is_read_only() { MOST_READ_RESULT_BYTES } else { usize::MAX };
    let running = (tool.run)(ToolCallContext::new(&call, request, context));
    let response = MOST_RESULT_BYTES.scope(most, running).await;
    let response = response.map_err(|error| Problem::invalid_arguments(error.message))?;

    let CallToolResponse::Complete(mut result) = response else { return Err(fault()) };
    let Some(ContentBlock::Text(block)) = result.content.pop() else { return Err(fault()) };
    if result.is_error == Some(true) {
        return Err(serde_json::from_str(&block.text).unwrap_or_else(|_| fault()));
    }
    Ok(Reply { json: block.text, image: call.image.into_inner() })
}

pub(crate) fn fault() -> Problem {
    Problem::internal_error(
        "The bridge failed while it ran this call. Its log says more. If the call was a write, \
         look at list_changes before you send it again.",
    )
}
