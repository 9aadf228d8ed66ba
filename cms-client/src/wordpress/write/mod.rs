//! Making, saving, moving and destroying.
//!
//! WordPress answers 200 to much that it ignores, and changes things that a request does not name.
//! `guards` and `html_filter` refuse such a save before it is sent, and `save` compares the answer.

mod encode;
mod guards;
mod html_filter;
mod save;
mod tree;

pub use encode::normalize;
pub use guards::{SCHEDULING_LEAD, check_save};
