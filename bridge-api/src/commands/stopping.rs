//! What a signal does to a command's change.

use std::pin::pin;

use mcp_adapter::{Caller, Result, Status, shapes::Summary};

use crate::{signals::Stop, startup::App};

/// Runs `work` to its end. A signal halts the set writes, so that the end comes soon.
pub async fn halting<T>(
    app: &App,
    stop: impl Future<Output = Stop>,
    work: impl Future<Output = T>,
) -> (T, Option<Stop>) {
    let mut work = pin!(work);
    let signal = tokio::select! {
        outcome = &mut work => return (outcome, None),
        signal = stop => signal,
    };
    app.bridge.halt_sets();
    (work.await, Some(signal))
}

/// Ctrl-C cancels a set write. After SIGTERM it stays pending, so that it can be carried on.
pub async fn cancel_on_ctrl_c(
    caller: &Caller,
    signal: Option<Stop>,
    summary: &mut Summary,
) -> Result<()> {
    if let (Some(Stop::Interrupt), Status::Pending, Some(id)) =
        (signal, summary.status, &summary.change_id)
    {
        *summary = caller.cancel(id).await?;
    }
    Ok(())
}
