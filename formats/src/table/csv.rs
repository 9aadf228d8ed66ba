//! Text with separators. The parser accepts any quoting, so each field's source is checked too.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::{
    cells::error_value,
    columns::{Header, Lookup},
    grid::{Format, Grid, Stored},
    guard::unguarded,
    limits,
};
use crate::{Error, Result};

pub fn read(text: &str, lookup: &dyn Fn(&str) -> Lookup) -> Result<(Grid, Header)> {
    let (separator, text) = stated_separator(text).unwrap_or_else(|| {
        let score = |separator: &u8| {
            let mut top = Grid::new(Format::Csv { separator: *separator });
            // The rows before a fault are enough here. The full reading reports it.
            let _ = fill(&mut top, text, *separator, limits::HEADER_ROWS);
            Header::find(&top, lookup).score()
        };
        // Of equal scores, the last wins.
        (b"|\t;,".iter().copied().max_by_key(score).unwrap_or(b','), text)
    });
    let mut grid = Grid::new(Format::Csv { separator });
    fill(&mut grid, text, separator, usize::MAX)?;
    let header = Header::find(&grid, lookup);
    Ok((grid, header))
}

/// Excel's `sep=` line, which it does not count as a row, and the text below it.
fn stated_separator(text: &str) -> Option<(u8, &str)> {
    let (line, rest) = split_line(text)?;
    let line = line.trim_matches('"').as_bytes();
    (line.len() == 5 && line[..4].eq_ignore_ascii_case(b"sep=")).then(|| (line[4], rest))
}

fn split_line(text: &str) -> Option<(&str, &str)> {
    let (line, end) = text.split_at(text.find(['\r', '\n'])?);
    Some((line, end.strip_prefix("\r\n").unwrap_or(&end[1..])))
}

fn fill(grid: &mut Grid, mut rest: &str, separator: u8, most_rows: usize) -> Result<()> {
    let mut parser = ReaderBuilder::new().delimiter(separator).build();
    let is_padding = |c: char| c != char::from(separator) && matches!(c, ' ' | '\t' | '\u{A0}');
    let (mut number, mut position, mut buffer) = (1, 0, vec![0; 1024]);
    loop {
        rest = rest.trim_start_matches(is_padding);
        if position == 0 && (rest.is_empty() || grid.rows.len() >= most_rows) {
            return Ok(());
        }
        // The parser would pass over an empty line without counting it.
        if position == 0 && rest.starts_with(['\r', '\n']) {
            rest = split_line(rest).unwrap_or_default().1;
            number += 1;
            continue;
        }
        let (source, field, ends_row) = next_field(&mut parser, &mut rest, &mut buffer);
        let source = source.trim_end();
        let is_quoted = source.starts_with('"');
        let inside = source.strip_prefix('"').and_then(|source| source.strip_suffix('"'));
        let text = if inside.is_some_and(|it| it.split("\"\"").all(|part| !part.contains('"'))) {
            // Padding after the closing quote is not part of the value.
            let length = source.len() - 2 - source[1..source.len() - 1].matches("\"\"").count();
            field.get(..length).unwrap_or(field)
        } else if is_quoted && !is_quotation(source, separator) {
            return Err(Error::invalid(format!(
                "Row {number}, cell {}: a quote is opened and not closed where the cell ends. The \
                 file is cut short, or a quote inside the cell is not doubled.",
                position + 1
            )));
        } else {
            source
        };
        match error_value(text).filter(|_| !is_quoted) {
            Some(fault) => grid.push(number, position, Stored::Fault, &fault)?,
            None if text.trim().is_empty() => {}
            None => grid.push(number, position, Stored::Text, unguarded(text))?,
        }
        position += 1;
        if ends_row {
            if let Some(row) = grid.rows.last_mut().filter(|row| row.number == number) {
                row.width = position as u32;
            }
            (number, position) = (number + 1, 0);
        }
    }
}

/// Whether a cell only begins with words in quotes, as `"Yes" she said` does.
fn is_quotation(source: &str, separator: u8) -> bool {
    source.matches('"').count().is_multiple_of(2)
        && !source.contains(['\r', '\n', char::from(separator)])
}

/// Takes a field from `rest`, and gives its source, its value and whether it ends its row.
fn next_field<'a: 'b, 'b>(
    parser: &mut Reader,
    rest: &mut &'a str,
    buffer: &'b mut Vec<u8>,
) -> (&'a str, &'b str, bool) {
    let (mut read, mut written) = (0, 0);
    loop {
        let input = &rest.as_bytes()[read..];
        let (result, more_read, more_written) = parser.read_field(input, &mut buffer[written..]);
        (read, written) = (read + more_read, written + more_written);
        match result {
            ReadFieldResult::InputEmpty => {}
            ReadFieldResult::OutputFull => buffer.resize(buffer.len() * 2, 0),
            ReadFieldResult::Field { .. } | ReadFieldResult::End => {
                let source = &rest[..read - usize::from(!input.is_empty())];
                *rest = &rest[read + usize::from(rest[source.len()..].starts_with("\r\n"))..];
                let ends_row = result != ReadFieldResult::Field { record_end: false };
                return (source, str::from_utf8(&buffer[..written]).unwrap_or(source), ends_row);
            }
        }
    }
}
