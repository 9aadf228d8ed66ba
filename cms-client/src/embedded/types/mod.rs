//! Content types: the built-in ones and the user's, read from TOML files of one format.

mod field;
mod file;
mod literal;
mod resolve;

use std::{collections::BTreeMap, sync::Arc};

pub use self::literal::literal;
use self::{field::Initial, file::TypesFile};
use crate::{Fields, Result, Schema};

/// The type that all others derive from.
const BASE: &str = "GenericContent";

/// Which types a container takes.
#[derive(Clone, Debug, PartialEq)]
pub enum Children {
    Listed(Vec<String>),
    /// Those that the container above it takes.
    AsParent,
}

/// What a type says beyond its [`crate::ContentType`].
#[derive(Clone)]
struct Behaviour {
    children: Children,
    defaults: BTreeMap<String, Initial>,
}

pub struct Types {
    pub schema: Arc<Schema>,
    behaviours: BTreeMap<String, Behaviour>,
}

impl Types {
    pub fn load(user_types: Option<&str>) -> Result<Self> {
        let mut types = TypesFile::parse(include_str!("built-in.toml"), true)?;
        types.extend(TypesFile::parse(user_types.unwrap_or_default(), false)?);
        resolve::resolve(&types)
    }

    pub fn is_a(&self, type_name: &str, ancestor: &str) -> bool {
        self.schema.get_or_base(type_name).is_a(ancestor)
    }

    /// `ancestor` and the types that derive from it.
    pub fn family<'a>(&'a self, ancestor: &'a str) -> impl Iterator<Item = &'a str> {
        self.schema.types().filter(|each| each.is_a(ancestor)).map(|each| each.name.as_str())
    }

    /// A type that is no longer defined takes nothing.
    pub fn children(&self, type_name: &str) -> &Children {
        static NOTHING: Children = Children::Listed(Vec::new());
        self.behaviours.get(type_name).map_or(&NOTHING, |behaviour| &behaviour.children)
    }

    /// What a new item starts with.
    pub fn defaults(&self, type_name: &str) -> Fields {
        let defaults = self.behaviours.get(type_name).into_iter().flat_map(|each| &each.defaults);
        defaults.map(|(field, initial)| (field.clone(), initial.value())).collect()
    }
}
