//! The way of a call: read the arguments, run the tool, log the outcome.

use std::{
    panic::AssertUnwindSafe,
    time::{Duration, Instant},
};

use change_engine::{IdempotencyKey, command_of};
use futures::FutureExt;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::{
    CallOptions, Caller, Code, Problem, Reply, Result, Tool, all_tools, budget, call::Call,
    registry,
};

impl Caller {
    /// [`Self::tool`] for a door that means to call the tool, so that a refusal is logged and counted.
    pub fn tool_to_call(&self, name: &str) -> Result<&'static Tool> {
        self.tool(name).inspect_err(|refusal| {
            // What a client typed must not become a label of the metrics.
            let known = all_tools().iter().map(Tool::name).find(|known| *known == name);
            log(self, known.unwrap_or("unknown"), Some(refusal.code), Duration::ZERO);
        })
    }

    /// Runs a tool. Dropping the future cancels a read; a write runs to its end all the same.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Reply> {
        self.call_with(tool, arguments, CallOptions::default()).await
    }

    pub async fn call_with(
        &self,
        tool: &str,
        arguments: Value,
        options: CallOptions,
    ) -> Result<Reply> {
        run(self, self.tool_to_call(tool)?, arguments, options).await
    }
}

async fn run(
    caller: &Caller,
    tool: &'static Tool,
    arguments: Value,
    options: CallOptions,
) -> Result<Reply> {
    let (bridge, writes) = (&caller.bridge, !tool.is_read_only() && arguments["dryRun"] != true);
    let runtime = match (tool.has_many_steps(), writes) {
        // Planning many steps would hold up the other requests of this worker.
        (true, _) => bridge.runtime.clone(),
        (false, true) => Handle::current(),
        (false, false) => return run_and_log(caller, tool, arguments, options).await,
    };
    // As a task of its own, a write runs to its end and is logged even if the client goes away.
    let writer = caller.clone();
    let work = async move { run_and_log(&writer, tool, arguments, options).await };
    let task = bridge.writes.spawn_on(work.in_current_span(), &runtime);
    let ended = if writes { task.await } else { AbortOnDropHandle::new(task).await };
    ended.map_err(|_| Problem::fault())?
}

async fn run_and_log(
    caller: &Caller,
    tool: &'static Tool,
    arguments: Value,
    options: CallOptions,
) -> Result<Reply> {
    let started = Instant::now();
    let running = AssertUnwindSafe(dispatch(caller, tool, arguments, options)).catch_unwind();
    let result = running.await.unwrap_or_else(|_| Err(Problem::fault()));
    log(caller, tool.name(), result.as_ref().err().map(|problem| problem.code), started.elapsed());
    result
}

fn log(caller: &Caller, tool: &'static str, code: Option<Code>, duration: Duration) {
    tracing::info!(
        caller = caller.shown_name(),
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
    let mut call = Call::new(caller.clone(), tool, registry::handlers(), options);
    if !tool.is_read_only() {
        call.key = IdempotencyKey::of(tool.name(), &arguments, call.options.bytes.as_ref());
        let may_be_set = call.options.is_command && tool.takes("waitSeconds");
        call.command = may_be_set.then(|| command_of(tool.name(), &arguments));
    }
    let json = match call.result_bytes() {
        Some(most) => budget::result_within(&call, arguments, most).await?,
        None => call.result(arguments).await?,
    };
    Ok(Reply { json, image: call.image.into_inner(), is_proposed: call.is_proposed.into_inner() })
}
