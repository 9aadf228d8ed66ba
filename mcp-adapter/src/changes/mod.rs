//! Every write goes through here: lock, plan, journal, send, confirm.
//!
//! A tool supplies a [`Planner`], which reads the CMS through a [`View`] and gives a [`Plan`].
//! Dry runs, batches, undo and recovery are all uses of plans.

mod checks;
mod delivery;
mod diff;
mod entry;
mod footprint;
mod history;
mod idempotency;
mod locking;
mod op;
mod overlay;
mod pipeline;
mod plan;
mod publishing;
mod record;
mod recovery;
mod reversal;
mod rollback;
mod steps;
mod undo;
mod view;
mod view_identities;

pub use diff::{BYTES_FIELD, bytes_difference, in_order};
pub use history::{ChangePage, ChangeQuery, list_changes};
pub use idempotency::Fingerprint;
pub use op::{Kept, NewBytes, Op, OwnAccess, Relocation};
pub use overlay::FIRST_PLANNED_ID;
pub use pipeline::{Batch, Step, WriteOptions};
pub use plan::{Plan, Planner, Want};
pub use recovery::recover;
pub use steps::file_patch;
pub use undo::undo_batch;
pub use view::View;

/// The most items that one undo removes. Each is compared with what it was, bytes included.
pub const MOST_ITEMS_REMOVED: usize = 1000;
