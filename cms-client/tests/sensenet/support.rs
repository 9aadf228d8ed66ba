//! Shorthand for the model's values.

use std::time::Duration;

use cms_client::{
    Comparison, Condition, ErrorKind, FieldKind, Fields, Id, Item, Link, Listing, Page, Paging,
    Position, Query, RepoPath, Result, Select, Sort, Value, sensenet::Settings,
};

pub use crate::common::*;

pub fn settings(url: &str) -> Settings {
    Settings {
        url: url.to_owned(),
        timeout: Duration::from_secs(60),
        connections: 8,
        schema_ttl: Duration::from_secs(3600),
        ca_pem: None,
        on_request: None,
    }
}

pub fn path(text: &str) -> RepoPath {
    text.parse().unwrap()
}

pub fn fields<const N: usize>(pairs: [(&str, Value); N]) -> Fields {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

pub fn named(names: &[&str]) -> Select {
    Select::Named(names.iter().map(|name| name.to_string()).collect())
}

pub fn date(text: &str) -> Value {
    Value::Date(text.parse().unwrap())
}

pub fn choices(values: &[&str]) -> Value {
    Value::choices(values.iter().map(|value| value.to_string()).collect())
}

pub fn link(id: Id) -> Link {
    Link { id, path: None, is_identity: false }
}

pub fn links(ids: &[Id]) -> Value {
    Value::links(ids.iter().copied().map(link).collect())
}

pub fn condition(field: &str, op: Comparison, value: Value) -> Condition {
    let kind = match value {
        Value::Integer(_) => FieldKind::Integer,
        Value::Number(_) => FieldKind::Number,
        Value::Boolean(_) => FieldKind::Boolean,
        Value::Date(_) => FieldKind::DateTime,
        Value::Choices(_) => FieldKind::Choice,
        Value::Links(_) => FieldKind::Reference,
        _ => FieldKind::ShortText,
    };
    Condition { field: field.to_owned(), kind, op, value }
}

pub fn under(root: &RepoPath) -> Query {
    Query { within: vec![root.clone()], ..Query::default() }
}

pub fn first(limit: u32) -> Listing {
    Listing::first(limit, Select::Nothing)
}

pub fn sorted(field: &str, kind: FieldKind, descending: bool, limit: u32) -> Listing {
    Listing { sort: Some(Sort::new(field, kind, descending).unwrap()), ..first(limit) }
}

pub fn at(position: Position, listing: &Listing) -> Listing {
    Listing { paging: Paging { position, ..listing.paging }, ..listing.clone() }
}

pub fn ids(page: &Page<Item>) -> Vec<Id> {
    page.items.iter().map(|item| item.id).collect()
}

#[track_caller]
pub fn kind<T>(result: Result<T>) -> ErrorKind {
    result.err().expect("the call should have failed").kind
}

/// SplitMix64, so that a failing case can be run again.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) as usize % bound
    }

    pub fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.below(from.len())]
    }

    /// A raw query made of terms, operators, and pieces that try to break out of brackets.
    pub fn raw_query(&mut self) -> String {
        const TERMS: [&str; 12] = [
            "Name:a*",
            "Id:>0",
            "-Name:b",
            "(Name:a OR Id:>0)",
            "NOT Name:x",
            "InTree:/Root",
            "Index:[0 TO 9}",
            "+TypeIs:Folder",
            "Name:<>q",
            "Name:'a b'",
            "word",
            "(-Name:a -Name:b)",
        ];
        const PIECES: [&str; 32] = [
            "(",
            ")",
            ")",
            "\"",
            "'",
            "\\",
            "//",
            "/*",
            "*/",
            "{{",
            "}}",
            "{",
            "]",
            " OR ",
            " AND ",
            "+",
            "-",
            "!",
            ":",
            "Name:",
            "\n",
            "\0",
            ".TOP:1",
            ".SORT:Name",
            ".ALLVERSIONS",
            "@@CurrentUser@@",
            "@@CurrentUser.Path@@",
            "@@",
            "$##$empty$##$",
            "^2",
            "~",
            "\\\"",
        ];
        let mut query = String::new();
        for _ in 0..=self.below(5) {
            query += if self.below(3) > 0 { self.pick(&TERMS) } else { self.pick(&PIECES) };
            query += self.pick(&["", " ", " "]);
        }
        query
    }
}
