//! Finds the header, and what its cells mean.

use unicode_normalization::UnicodeNormalization;

use super::{grid::Grid, limits};
use crate::{Error, ErrorKind, Result};

/// No longer cell is looked up, so the caller's search for a suggestion stays cheap.
const LONGEST_HEADER: usize = 500;
const MOST_NAMED: usize = 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    /// Kept as it is.
    Text,
    /// A name, one choice or one reference. It is trimmed, and its accents are composed (NFC).
    Label,
    Integer,
    Number,
    Boolean,
    Date,
    /// Several choices or references. A cell that is one of `options` is never split.
    List {
        options: Vec<String>,
    },
    /// Its cells are not read.
    Ignored,
}

#[derive(Debug, Clone)]
pub enum Lookup {
    /// Two headers that give one `name` are a doubled column.
    Known {
        name: String,
        kind: Kind,
    },
    Unknown {
        suggestion: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    /// As the lookup gave it.
    pub name: String,
    /// As the file has it.
    pub header: String,
    pub kind: Kind,
}

#[derive(Debug, Default)]
pub struct Header {
    /// The index in the grid of the first row below the header.
    pub first_row: usize,
    /// By their positions, in order.
    pub known: Vec<(usize, Column)>,
    /// Each in quotes, with its suggestion.
    pub unknown: Vec<String>,
}

impl Header {
    /// The first of the top rows with the most known columns, or else the first of the widest.
    pub fn find(grid: &Grid, lookup: &dyn Fn(&str) -> Lookup) -> Self {
        let headers = (0..grid.rows.len().min(limits::HEADER_ROWS)).map(|index| {
            let mut header = Self { first_row: index + 1, ..Self::default() };
            for cell in grid.cells(index).take(limits::COLUMNS + 1) {
                header.add(cell.position, cell.text, lookup);
            }
            header
        });
        headers.rev().max_by_key(Self::score).unwrap_or_default()
    }

    pub fn score(&self) -> (usize, usize) {
        (self.known.len(), if self.known.is_empty() { self.unknown.len() } else { 0 })
    }

    pub fn add(&mut self, position: usize, text: &str, lookup: &dyn Fn(&str) -> Lookup) {
        let start = &text[..text.floor_char_boundary(LONGEST_HEADER)];
        let header: String = start.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect();
        let unknown = Lookup::Unknown { suggestion: None };
        match if start == text { lookup(&header) } else { unknown } {
            Lookup::Known { name, kind } => {
                self.known.push((position, Column { name, header, kind }))
            }
            Lookup::Unknown { suggestion } => {
                let hint = suggestion.map(|name| format!(" (did you mean {name}?)"));
                self.unknown.push(format!("\"{header:.60}\"{}", hint.unwrap_or_default()));
            }
        }
    }

    pub fn check(&self) -> Result<()> {
        limits::check(self.known.len() + self.unknown.len(), limits::COLUMNS, "columns")?;
        let unknown = listed(&self.unknown);
        let doubled = self.known.iter().enumerate().find_map(|(index, (_, second))| {
            let (_, first) = self.known[..index].iter().find(|(_, it)| it.name == second.name)?;
            Some(format!(
                "The columns \"{}\" and \"{}\" are both {}. Remove one of them.",
                first.header, second.header, first.name
            ))
        });
        let problem = match (self.known.len(), self.unknown.len()) {
            (0, 0) => Some("The file is empty: it has no header and no rows.".to_owned()),
            (0, _) => {
                Some(format!("The file has no header with a known column. It has {unknown}."))
            }
            (_, 0) => doubled,
            (_, 1) => Some(format!("The column {unknown} is not known.")),
            _ => Some(format!("The columns {unknown} are not known.")),
        };
        let kind = if unknown.is_empty() { ErrorKind::Invalid } else { ErrorKind::UnknownColumn };
        problem.map_or(Ok(()), |problem| Err(Error::new(kind, problem)))
    }
}

pub fn listed(names: &[String]) -> String {
    match names.split_at_checked(MOST_NAMED) {
        Some((named, more @ [_, ..])) => format!("{} and {} more", named.join(", "), more.len()),
        _ => names.join(", "),
    }
}
