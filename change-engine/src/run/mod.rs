//! Runs a plan: locks, journals, sends and confirms its steps, and takes them back if it must.

mod change;
mod delivery;
mod execution;
mod idempotency;
mod recheck;
mod recovery;
mod rollback;
mod write;

pub(crate) use self::{change::held, recovery::settled};
pub use self::{execution::Progress, idempotency::IdempotencyKey, write::WriteRequest};
