//! The results that several tools share, as users see them.

mod diff;
mod item;
mod page;
mod write;

pub use diff::Difference;
pub(crate) use diff::{Delta, is_long, patch};
pub use item::{DEFAULT_MAX_CHARS, Item, LongField, Reference};
pub(crate) use item::{FIRST_PLANNED_ID, is_planned, shown_id, value_json};
pub use page::{Cursor, Page, PageArguments};
pub use write::{BatchResult, FailedStep, SkippedStep, StepResult, Write};
