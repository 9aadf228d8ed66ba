//! Gives each test a workspace of its own on one backend, and short ways to say common things.

pub mod embedded;
pub mod live;
mod site;
mod values;
pub mod wordpress;

use std::sync::Arc;

use async_trait::async_trait;
pub use cms_client::{ErrorKind::*, *};

pub use self::{site::Site, values::*};
pub use crate::common::*;

/// The types and fields that the tests of every backend work with.
pub struct Shape {
    /// Where a test's workspace is made, and its type.
    pub home: &'static str,
    pub workspace: &'static str,
    /// A type that a workspace takes, and that takes itself.
    pub nested: &'static str,
    /// An integer field of that type.
    pub number: &'static str,
}

/// What a test needs and the traits do not offer.
#[async_trait]
pub trait Backend: Send + Sync {
    fn name(&self) -> &'static str;

    fn shape(&self) -> Shape {
        Shape { home: "/Root/Content", workspace: "Workspace", nested: "Folder", number: "Index" }
    }

    /// A handle that has nothing cached.
    fn administrator(&self) -> Arc<dyn Cms>;

    async fn sign_in(&self, user: &Item) -> Arc<dyn Cms>;

    /// Lets `workspace` take items of a type with a field of each kind, and names that type.
    async fn allow_specimens(&self, workspace: &Item) -> String;

    /// Removes what the methods above have left.
    async fn clean_up(&self) {}
}
