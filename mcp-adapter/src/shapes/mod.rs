//! The results that several tools share, as users see them.

mod diff;
mod item;
mod page;
mod write;

pub use diff::Difference;
pub(crate) use diff::{field_differences, patch};
pub(crate) use item::{DEFAULT_MAX_CHARS, shown_id, value_json};
pub use item::{Item, LongField, Reference};
pub use page::Page;
pub(crate) use page::{Cursor, PageArguments};
pub use write::{BatchResult, FailedStep, StepResult, Write};
