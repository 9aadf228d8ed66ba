//! The order of hits.

use super::filter::check_field;
use crate::{
    Error, FieldKind, Id, Position, Result, Sort,
    sensenet::types::{Catalog, is_searchable_by_index},
};

pub enum Order {
    Id,
    Relevance,
    /// Ties go by id.
    Fields(Vec<Sort>),
}

impl Order {
    /// sensenet's own order is not stable, and it ignores a sort field that it does not index.
    pub fn new(sorts: Vec<Sort>, has_words: bool, catalog: &Catalog) -> Result<Self> {
        for Sort { field, .. } in &sorts {
            check_field(field, catalog)?;
            catalog.schema.find_field(field)?;
            if !is_searchable_by_index(field) {
                return Err(Error::unsupported(format!(
                    "sensenet's index cannot sort by {field}. Sort by another field."
                )));
            }
        }
        Ok(match &sorts[..] {
            [] if has_words => Self::Relevance,
            [] => Self::Id,
            _ => Self::Fields(sorts),
        })
    }

    /// The value of `$orderby`.
    pub fn option(&self) -> Option<String> {
        let sorts = match self {
            Self::Relevance => return None,
            Self::Id => &[][..],
            Self::Fields(sorts) => sorts,
        };
        let key = |sort: &Sort| {
            [sort.field.as_str(), if sort.descending { " desc" } else { "" }].concat()
        };
        let mut keys: Vec<_> = sorts.iter().map(key).collect();
        if !sorts.iter().any(|sort| sort.field == "Id") {
            keys.push("Id".to_owned());
        }
        Some(keys.join(","))
    }

    /// The sort, if it is by one date, which the index orders only roughly.
    pub fn by_date(&self) -> Option<&Sort> {
        match self {
            Self::Fields(sorts) => match &sorts[..] {
                [only] if only.kind == FieldKind::DateTime => Some(only),
                _ => None,
            },
            _ => None,
        }
    }

    /// Where the page starts that follows the hit `last`, with `passed` hits of the index behind it.
    pub fn position_after(&self, last: Id, passed: usize) -> Position {
        match self {
            Self::Id => Position::After(last),
            _ => Position::Offset(passed as u32),
        }
    }
}
