//! From a batch of planners to requests that are locked, journalled, sent and confirmed.

pub mod delivery;
pub mod idempotency;
pub mod locking;
pub mod pipeline;
pub mod record;
