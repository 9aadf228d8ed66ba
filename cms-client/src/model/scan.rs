//! Going through all the hits of a query, however many they are.

use super::{Id, Item, Query, RepoPath};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scan {
    pub query: Query,
    /// Only these items can be hits. They are in id order, each once.
    pub among: Option<Vec<Id>>,
    /// With some, even an empty list, each hit comes with its item, which has these fields.
    pub fields: Option<Vec<String>>,
    /// A backend that learns early of more hits than this may stop at once.
    pub most: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub id: Id,
    pub path: RepoPath,
    pub type_name: String,
    pub item: Option<Item>,
}

impl From<Item> for Hit {
    fn from(item: Item) -> Self {
        let (path, type_name) = (item.path.clone(), item.type_name.clone());
        Self { id: item.id, path, type_name, item: Some(item) }
    }
}

/// Takes a hit, and answers whether to go on.
pub type Visitor<'a> = dyn FnMut(Hit) -> bool + Send + 'a;
