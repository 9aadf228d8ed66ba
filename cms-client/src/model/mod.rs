//! What the traits speak of.

mod answers;
mod blob;
mod blob_text;
mod budget;
mod by_name;
mod capabilities;
mod item;
mod local_file;
mod modes;
mod name;
mod names;
mod order;
mod path;
mod permissions;
mod query;
mod scan;
mod schema;
mod value;
mod workflow;

pub use answers::answers;
pub use blob::{Blob, ByteStream, Digest, Download, Spool};
pub(crate) use budget::{Budget, PAGE_BYTES, page_of, page_too_large};
pub use by_name::ByName;
pub use capabilities::{Capabilities, Feature};
pub use item::{
    About, Authorship, Details, Edit, Holder, Item, Located, Native, NewItem, Rights, Select,
    TrashRecord, Trashed, Use,
};
pub use modes::Modes;
pub use name::{check_name, clean_name};
pub(crate) use name::{check_new_path, check_path_length, mime_type_of, stock_file_type};
pub use names::{field, kind};
pub(crate) use order::other_order;
pub use order::{OrderCache, Ordered, list_changed};
pub use path::{Id, Locator, RepoPath};
pub use permissions::{AccessEntry, EVERYONE, Grant, OWNERS, PERMISSION_NAMES, Permissions};
pub use query::{
    Comparison, Condition, Listing, Page, Paging, Position, Query, Sort, search_words,
};
pub use scan::{Hit, Scan, Visitor};
pub use schema::{
    ChoiceOption, ContentType, FieldDef, FieldKind, Initial, Schema, Shown, matches_whole,
};
pub use value::{Fields, Link, Value};
pub use workflow::{Action, Policy, State, Version, Versioning};
