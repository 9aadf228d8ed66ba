//! From WordPress's rows to items.
//!
//! `walk` reads a list whole, `rows` finds rows by id or slug, `paths` gives each its path, `lookup`
//! finds what a locator names, and `decode` and `items` make items of them.

mod decode;
mod items;
mod lookup;
mod paths;
mod row;
mod rows;
mod walk;

pub use decode::{Notes, PRESENT, folder_item};
pub use items::PATH_LIFETIME;
pub use lookup::Found;
pub use paths::Placed;
pub use row::{Row, time_of};
pub use rows::Rows;
pub use walk::{AT_ONCE, ROWS_PER_REQUEST, Walk};
