//! The question that a chat puts to a person about their caller's proposal.
//!
//! Only the chat's client gets the question's ticket, so an answer that comes with it is not the
//! model's. The journal holds the question, since the answer may reach another replica.

use cms_client::Digest;
use serde::{Deserialize, Serialize};

use crate::{
    actor::Actor,
    boxed,
    history::find_change,
    journal::{ChangeRow, RemarkKind, Status, Transaction},
    problem::{Found, Problem, Result},
    role::Writes,
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Yes,
    No,
    Dismissed,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    /// The hashes of the ticket, and of the call that it was given for.
    ticket: String,
    call: String,
    answer: Option<Answer>,
}

pub struct Question {
    change: ChangeRow,
    stored: Stored,
}

impl Question {
    pub fn change_id(&self) -> &str {
        &self.change.id
    }

    pub fn plan_hash(&self) -> &str {
        self.change.header.plan.hash.as_deref().unwrap_or_default()
    }

    /// The status of its proposal.
    pub fn status(&self) -> Status {
        self.change.status
    }

    pub fn answer(&self) -> Option<Answer> {
        self.stored.answer
    }

    pub fn is_about(&self, call: &str) -> bool {
        self.stored.call == hash(call)
    }
}

impl Actor {
    /// Gives the ticket of a new question on the actor's own proposal, which `call` made.
    #[boxed]
    pub async fn open_question(&self, change_id: &str, call: &str) -> Result<String> {
        let ticket = format!("{change_id}.{}", uuid::Uuid::new_v4().simple());
        let stored = Stored { ticket: hash(&ticket), call: hash(call), answer: None };
        self.store_question(change_id, &stored).await?;
        Ok(ticket)
    }

    /// Refuses a ticket that this actor was not given, and any once its writes are not `confirm`.
    #[boxed]
    pub async fn question(&self, ticket: &str) -> Result<Question> {
        let unknown =
            || Problem::forbidden("The bridge has not asked you that. Nothing was written.");
        let named = ticket.split_once('.').filter(|_| self.writes() == Writes::Confirm);
        let change = find_change(self, named.ok_or_else(unknown)?.0).await.found()?;
        let change = change.filter(|it| it.caller == self.name()).ok_or_else(unknown)?;
        let (ticket, kind) = (hash(ticket), RemarkKind::Question);
        let found = self.journal().await?.remarks(&change.id, kind, number(&ticket), 1).await?;
        let mut found = found.into_iter().map(|(_, stored): (_, Stored)| stored);
        Ok(Question { change, stored: found.find(|it| it.ticket == ticket).ok_or_else(unknown)? })
    }

    /// Leaves an answer for the call that waits for it. Only the first counts.
    #[boxed]
    pub async fn put_answer(&self, ticket: &str, answer: Answer) -> Result<()> {
        let Question { change, stored } = self.question(ticket).await?;
        if stored.answer.is_some() {
            return Ok(());
        }
        self.store_question(&change.id, &Stored { answer: Some(answer), ..stored }).await
    }

    async fn store_question(&self, change_id: &str, stored: &Stored) -> Result<()> {
        let (lock, mut transaction) = (self.lock_change(change_id).await?, Transaction::default());
        let body = crate::to_json(stored);
        transaction.put_remark(change_id, RemarkKind::Question, number(&stored.ticket), body);
        self.journal().await?.commit(transaction, &lock).await
    }
}

fn hash(text: &str) -> String {
    Digest::of(text.as_bytes()).sha256
}

/// A retry asks about the same proposal again, so each question has a row of its own.
fn number(ticket_hash: &str) -> u32 {
    u32::from_str_radix(&ticket_hash[..7], 16).unwrap_or_default()
}
