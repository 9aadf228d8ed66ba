//! What webhooks are told. It names no item and holds no value, since it leaves the bridge.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use crate::{
    actor::Engine,
    boxed,
    journal::{ChangeRow, Delivery, Event, Status, Transaction},
    problem::Result,
};

/// Adds `event` to `transaction`, for each webhook that takes it.
pub fn announce(engine: &Engine, transaction: &mut Transaction, change: &ChangeRow, event: Event) {
    for (hook, _) in engine.settings.webhooks.iter().filter(|(_, events)| events.contains(&event)) {
        transaction.put_event(hook, &body(engine, change, event));
    }
}

fn body(engine: &Engine, change: &ChangeRow, event: Event) -> String {
    let (header, url) = (&change.header, engine.review_url(&change.id));
    let decider = header.decision.as_ref().map(|decision| &decision.by);
    let steps =
        if header.steps == 1 { "1 step".to_owned() } else { format!("{} steps", header.steps) };
    let caller = change.shown_caller();
    let what = format!("{caller}'s {} ({steps})", header.tool);
    let applied = if change.status == Status::Partial { "applied in part" } else { "applied" };
    let text = match (event, decider) {
        (Event::Proposed, _) => format!("{what} waits for approval"),
        (Event::Rejected, by) => {
            format!("{what} was rejected by {}", by.map_or("an approver", |by| by))
        }
        (Event::Applied, Some(by)) => format!("{what} was approved by {by}, and {applied}"),
        (Event::Applied, None) => format!("{what} was {applied}"),
    };
    // Chats read these three as markup.
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let data = json!({
        "changeId": change.id, "caller": caller, "tool": header.tool, "status": change.status,
        "steps": header.steps, "decidedBy": decider, "reviewUrl": url,
    });
    let (text, timestamp) = (format!("{text}: {url}"), format!("{:.3}", Timestamp::now()));
    json!({"type": event, "timestamp": timestamp, "data": data, "text": text}).to_string()
}

impl Engine {
    /// The oldest event that is due for `hook`. No process is given it again within `lease`.
    #[boxed]
    pub async fn take_event(&self, hook: &str, lease: Duration) -> Result<Option<Delivery>> {
        if !self.may_have_journal() {
            return Ok(None);
        }
        self.journal().await?.take_event(hook, lease).await
    }

    /// Makes an event due again after `wait`, or with none, deletes it.
    #[boxed]
    pub async fn settle_event(&self, id: &str, wait: Option<Duration>) -> Result<()> {
        self.journal().await?.settle_event(id, wait).await
    }

    /// Resolves when this process may have stored an event.
    pub async fn event_stored(&self) {
        self.new_events.notified().await;
    }
}
