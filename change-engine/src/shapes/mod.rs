//! The results that several tools share, as users see them.

mod diff;
mod item;
mod page;
mod patch;
mod summary;
mod write;

pub use diff::Difference;
pub(crate) use diff::{Delta, is_long};
pub use item::{DEFAULT_MAX_CHARS, Item, LongField, Reference};
pub(crate) use item::{FIRST_PLANNED_ID, is_planned, shown_id, value_json};
pub use page::{Cursor, Page, PageArguments};
pub(crate) use patch::{Patch, shortened};
pub(crate) use summary::{EXAMPLES, NAMED_REMARKS};
pub use summary::{Edit, Example, Skipped, Summary};
pub use write::{BatchResult, FailedStep, Review, StepResult, Write};
