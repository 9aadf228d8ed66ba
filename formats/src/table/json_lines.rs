//! One JSON object on each line. The columns are the members that any line has.

use std::collections::HashMap;

use serde::{
    Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    columns::{Header, Lookup},
    grid::{Format, Grid, Stored},
    limits,
};
use crate::{Error, Result};

/// Looks past a comment or a code fence, so that the error names that line.
pub fn is_json(mut text: &str) -> bool {
    while ["#", "//", "```"].iter().any(|start| text.starts_with(start)) {
        text = text.split_once('\n').unwrap_or_default().1;
    }
    text.trim_start_matches(|c: char| c.is_whitespace() || c == '[').starts_with('{')
}

pub fn read(text: &str, lookup: &dyn Fn(&str) -> Lookup) -> Result<(Grid, Header)> {
    let (mut grid, mut header) = (Grid::new(Format::JsonLines), Header::default());
    let mut positions = HashMap::new();
    let lines = text.split(if text.contains('\n') { '\n' } else { '\r' });
    // Files that were joined may each have brought a byte order mark.
    let lines = lines.map(|line| line.trim_start_matches('\u{FEFF}'));
    for (number, line) in (1..).zip(lines).filter(|(_, line)| !line.trim().is_empty()) {
        let members = match members(line) {
            Ok(members) => members,
            Err(fault)
                if grid.rows.is_empty() && (line.trim().starts_with('[') || line.trim() == "{") =>
            {
                return Err(Error::invalid(format!(
                    "Row {number} {fault}. JSON Lines has one whole object on each line, and no \
                     array around them."
                )));
            }
            Err(fault) => {
                grid.push(number, 0, Stored::RowFault, &fault)?;
                continue;
            }
        };
        limits::check(members.len(), limits::COLUMNS, "columns")?;
        let mut seen = Vec::new();
        for (name, value) in members {
            limits::check(positions.len(), limits::COLUMNS, "columns")?;
            let position =
                positions.entry(name).or_insert_with_key(|it| place(&mut header, it, lookup));
            let Some(position) = *position else { continue };
            let (stored, text) = match seen.contains(&position) {
                true => (Stored::Fault, "the line has this member twice".to_owned()),
                false => cell(value.get()),
            };
            seen.push(position);
            grid.push(number, position, stored, &text)?;
        }
        // The file is large beside its cells, since every line repeats the names.
        if !positions.is_empty() {
            grid.compress()?;
        }
    }
    if positions.is_empty()
        && let Some(row) = grid.rows.first()
        && let Some(fault) = grid.cells(0).next()
    {
        return Err(Error::invalid(format!("Row {} {}.", row.number, fault.text)));
    }
    Ok((grid, header))
}

/// The position of a member's column, which lines may spell in different ways.
fn place(header: &mut Header, member: &str, lookup: &dyn Fn(&str) -> Lookup) -> Option<usize> {
    let next = header.known.len();
    header.add(next, member, lookup);
    let name = &header.known.get(next)?.1.name;
    let position = header.known.iter().position(|(_, column)| column.name == *name)?;
    header.known.truncate(next.max(position + 1));
    Some(position)
}

fn cell(json: &str) -> (Stored, String) {
    match json.as_bytes().first() {
        Some(b'"') => match serde_json::from_str(json) {
            Ok(text) => (Stored::Text, text),
            Err(_) => (Stored::Fault, "the text has half of a Unicode character".to_owned()),
        },
        Some(b'n') => (Stored::Text, String::new()),
        Some(b't' | b'f') => (Stored::Text, json.to_owned()),
        Some(b'[' | b'{') => (Stored::Json, json.to_owned()),
        _ => (Stored::Number, json.to_owned()),
    }
}

fn members(line: &str) -> Result<Vec<(String, &RawValue)>, String> {
    let mut json = serde_json::Deserializer::from_str(line);
    let members = json.deserialize_map(Members).and_then(|members| json.end().map(|()| members));
    members.map_err(|error| match error.is_eof() {
        true => "is cut short: its JSON object does not end".to_owned(),
        false => format!("is not one JSON object, from character {}", error.column().max(1)),
    })
}

/// Keeps a doubled member and the spelling of a number, which a map of values would lose.
struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut members = Vec::new();
        while let Some(member) = map.next_entry()? {
            // One past the limit is enough to refuse the line.
            if members.len() <= limits::COLUMNS {
                members.push(member);
            }
        }
        Ok(members)
    }
}
