//! Content types: the built-in ones and the user's, read from TOML files of one format.

mod resolve;

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use crate::{FieldDef, Fields, Initial, Result, Schema, Value, types_file::TypesFile};

/// Which types a container takes.
#[derive(Clone, Debug, PartialEq)]
pub enum Children {
    Listed(Vec<String>),
    /// Those that the container above it takes.
    AsParent,
}

pub struct Types {
    pub schema: Arc<Schema>,
    children: BTreeMap<String, Children>,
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
        self.children.get(type_name).unwrap_or(&NOTHING)
    }

    /// What a new item starts with.
    pub fn defaults(&self, type_name: &str) -> Fields {
        let initial = |field: &FieldDef| {
            let value = match field.default.as_ref()? {
                Initial::Now => {
                    Value::Date(Timestamp::from_second(Timestamp::now().as_second()).ok()?)
                }
                _ => field.usual(),
            };
            Some((field.name.clone(), value))
        };
        self.schema.get(type_name).iter().flat_map(|it| &it.fields).filter_map(initial).collect()
    }
}
