//! The CMS side of cms-bridge: traits that speak of items, fields and queries, their model,
//! and one folder for each backend. This crate reports facts and holds no policy.

mod error;
mod http;
#[cfg(feature = "mock")]
mod mock;
mod model;
mod spelling;
pub mod tasks;
mod traits;
mod types_file;

pub mod embedded;
pub mod sensenet;
pub mod wordpress;

pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "mock")]
pub use mock::MockCms;
pub use model::*;
pub use spelling::{find_ignoring_case, nearest, suggestion};
pub use traits::{Access, Cms, Content, Files, Identities, PAGE_ITEMS, Trash, Versions};
pub use types_file::types_as_toml;
