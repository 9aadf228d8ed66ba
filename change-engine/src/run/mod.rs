//! Runs a plan: locks, journals, sends and confirms its steps, and takes them back if it must.

mod apply;
mod change;
mod delivery;
mod events;
mod execution;
mod idempotency;
mod recheck;
mod recovery;
mod request;
mod rollback;

pub(crate) use self::{
    change::{Change, RUN_ERRORS, held, page_claim},
    events::announce,
    execution::{Execution, STEPS_IN_A_PAGE},
    idempotency::{Attempt, repeat},
    recovery::settled,
};
pub use self::{
    execution::Progress,
    idempotency::{IdempotencyKey, command_of},
    request::WriteRequest,
};
