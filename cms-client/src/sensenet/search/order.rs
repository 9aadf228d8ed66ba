//! The order of hits.

use super::{cql, query::check_field};
use crate::{
    Error, FieldKind, Id, Position, Result, Sort,
    sensenet::types::{Catalog, is_links_own},
};

pub enum Order {
    Id,
    Relevance,
    /// Ties go by id.
    Fields {
        sorts: Vec<Sort>,
        links: LinkOrder,
    },
}

/// The index would sort a content link by its target's values. It must sort as an item with none.
#[derive(Clone, Copy, PartialEq)]
pub enum LinkOrder {
    /// The order is by fields that a link has itself.
    AsOthers,
    /// Sorting by the field `Link` first sets the links apart.
    ByTarget,
    /// Other items have that field too, so the links take a query of their own.
    Separate,
}

impl Order {
    /// sensenet's own order is not stable, and it ignores a sort field that it does not index.
    pub fn new(sorts: Vec<Sort>, has_words: bool, catalog: &Catalog) -> Result<Self> {
        for Sort { field, .. } in &sorts {
            check_field(field, catalog)?;
            catalog.schema.find_field(field)?;
            if catalog.is_indexed(field) == Some(false) {
                return Err(Error::unsupported(format!(
                    "sensenet's index cannot sort by {field}, since it holds no whole value of \
                     it. Sort by another field."
                )));
            }
        }
        let links = match sorts.iter().all(|sort| is_links_own(&sort.field)) {
            true => LinkOrder::AsOthers,
            false if catalog.only_links_have_link() => LinkOrder::ByTarget,
            false => LinkOrder::Separate,
        };
        Ok(match &sorts[..] {
            [] if has_words => Self::Relevance,
            [] => Self::Id,
            _ => Self::Fields { sorts, links },
        })
    }

    /// The value of `$orderby`.
    pub fn option(&self) -> Option<String> {
        let (sorts, links) = match self {
            Self::Relevance => return None,
            Self::Id => return Some("Id".to_owned()),
            Self::Fields { sorts, links } => (sorts, links),
        };
        let key = |field: &str, descending| [field, if descending { " desc" } else { "" }].concat();
        let by_target = (*links == LinkOrder::ByTarget).then(|| key("Link", !self.is_descending()));
        let by_fields = sorts.iter().map(|sort| key(&sort.field, sort.descending));
        let by_id = (!sorts.iter().any(|sort| sort.field == "Id")).then(|| "Id".to_owned());
        Some(Vec::from_iter(by_target.into_iter().chain(by_fields).chain(by_id)).join(","))
    }

    pub fn is_descending(&self) -> bool {
        matches!(self, Self::Fields { sorts, .. } if sorts[0].descending)
    }

    fn only_sort(&self) -> Option<&Sort> {
        match self {
            Self::Fields { sorts, .. } if sorts.len() == 1 => sorts.first(),
            _ => None,
        }
    }

    /// The sort, if it is by one date, which the index orders only roughly.
    pub fn by_date(&self) -> Option<&Sort> {
        self.only_sort().filter(|sort| sort.kind == FieldKind::DateTime)
    }

    /// The sort, if it is by one number that not every type has. The index puts the items of the
    /// other types among the zeros.
    pub fn by_optional_number(&self, catalog: &Catalog) -> Option<&Sort> {
        self.only_sort().filter(|sort| {
            matches!(sort.kind, FieldKind::Integer | FieldKind::Number)
                && catalog.schema.base().field(&sort.field).is_none()
        })
    }

    /// Whether no single query gives this order.
    pub fn takes_several_queries(&self) -> bool {
        self.by_date().is_some() || matches!(self, Self::Fields { links: LinkOrder::Separate, .. })
    }

    /// A clause for the items that have a value to sort by, if the index misplaces the others.
    pub fn with_value(&self, catalog: &Catalog) -> Option<String> {
        match (self.by_optional_number(catalog), self) {
            (Some(sort), _) => Some(cql::unless_link(&cql::any_number(&sort.field))),
            (_, Self::Fields { links: LinkOrder::Separate, .. }) => {
                Some(cql::unless_link(cql::EVERYTHING))
            }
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
