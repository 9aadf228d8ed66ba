//! The events that webhooks have not yet accepted. Each is stored together with what it reports.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Job, Journal, Transaction, sql};
use crate::problem::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    #[serde(rename = "change.proposed")]
    Proposed,
    #[serde(rename = "change.applied")]
    Applied,
    #[serde(rename = "change.rejected")]
    Rejected,
}

impl Event {
    pub const ALL: [Self; 3] = [Self::Proposed, Self::Applied, Self::Rejected];
}

/// One event for one webhook.
pub struct Delivery {
    /// The same in each attempt.
    pub id: String,
    pub body: String,
    /// How many came before this one.
    pub attempts: u32,
}

impl Transaction {
    pub fn put_event(&mut self, hook: &str, body: &str) {
        self.statements.push(sql!(
            "INSERT INTO events (id, hook, body, due_at, attempts) VALUES ($1, $2, $3, 0, 0)",
            &uuid::Uuid::now_v7().to_string(),
            hook,
            body
        ));
    }
}

impl Journal {
    /// The oldest event that is due for `hook`. No process is given it again within `lease`.
    pub async fn take_event(&self, hook: &str, lease: Duration) -> Result<Option<Delivery>> {
        let text = "SELECT id, body, attempts FROM events WHERE hook = $1 AND due_at <= $2
                    ORDER BY due_at, id LIMIT 1";
        while let Some(row) = self.read(sql!(text, hook, due_in(Duration::ZERO))).await?.pop() {
            let (id, attempts) = (row.string(0)?, row.integer::<u32>(2)?);
            let take = sql!(
                "UPDATE events SET due_at = $2, attempts = $3 + 1 WHERE id = $1 AND attempts = $3",
                &id,
                due_in(lease),
                attempts
            );
            if self.0.writer.run(Job::checked(take)).await? {
                return Ok(Some(Delivery { id, body: row.string(1)?, attempts }));
            }
        }
        Ok(None)
    }

    /// Makes an event due again after `wait`, or with none, deletes it.
    pub async fn settle_event(&self, id: &str, wait: Option<Duration>) -> Result<()> {
        let statement = match wait {
            Some(wait) => sql!("UPDATE events SET due_at = $2 WHERE id = $1", id, due_in(wait)),
            None => sql!("DELETE FROM events WHERE id = $1", id),
        };
        self.0.writer.run(Job::lazy(vec![statement])).await.map(drop)
    }
}

fn due_in(wait: Duration) -> i64 {
    (Timestamp::now() + wait).as_millisecond()
}
