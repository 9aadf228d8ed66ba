//! Every write goes through here: lock, plan, journal, send, confirm.
//!
//! A tool supplies a [`Planner`], which reads the CMS through a [`View`] and gives a [`Plan`].
//! Dry runs, batches, undo and recovery are all uses of plans.

mod diff;
mod entry;
mod history;
mod op;
mod plan;
mod planning;
mod reversing;
mod running;

pub use diff::{BYTES_FIELD, bytes_difference, in_order};
pub use history::{ChangePage, ChangeQuery, list_changes};
pub use op::{Kept, NewBytes, Op, OwnAccess, Relocation};
pub use plan::{Plan, Planner, Want};
pub use planning::{overlay::FIRST_PLANNED_ID, plans::file_patch, view::View};
pub use reversing::{recovery::recover, undo::undo_batch};
pub use running::{
    idempotency::Fingerprint,
    pipeline::{Batch, Step, WriteOptions},
};

/// The most items that one undo removes. Each is compared with what it was, bytes included.
pub const MOST_ITEMS_REMOVED: usize = 1000;
