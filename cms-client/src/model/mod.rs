//! What the traits speak of.

mod blob;
mod item;
mod modes;
mod name;
mod path;
mod permissions;
mod query;
mod schema;
mod value;
mod workflow;

pub use blob::{Blob, ByteStream, Digest, Download};
pub use item::{About, Details, Holder, Id, Item, Link, NewItem, Rights, Select, Trashed};
pub use modes::Modes;
pub use name::{check_name, check_name_for, check_new_path, clean_name, copy_name};
pub use path::{Locator, RepoPath};
pub use permissions::{EVERYONE, Entry, Grant, OWNERS, PERMISSION_NAMES, Permissions};
pub use query::{Condition, Listing, Op, Page, Paging, Position, Query, Sort, search_words};
pub use schema::{
    ChoiceOption, ContentType, FieldDef, FieldKind, SYSTEM_FOLDER, Schema, Shown, matches_whole,
};
pub use value::{Fields, Value};
pub use workflow::{Action, Policy, State, Version, Versioning};
