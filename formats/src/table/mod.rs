//! Reads a CSV, Excel or JSON Lines file as columns and rows of clean values, and writes one.
//!
//! Each format is first read into a [`grid::Grid`], since the last cell of a column may settle
//! how its first is meant.

mod cells;
mod columns;
mod csv;
mod dates;
mod grid;
mod guard;
mod json_lines;
pub mod limits;
mod numbers;
mod rows;
#[cfg(test)]
mod tests;
mod writer;
mod xlsx;

pub use cells::Cell;
pub use columns::{Column, Kind, Lookup};
pub use rows::{Row, Table};
pub use writer::{FileType, Typed, Writer};

use crate::{Error, ErrorKind, Result, text};

/// Tells the format by the content. `lookup` says what a header cell means; it is also asked about
/// other cells near the top, to find the header. `file` is dropped before the table takes its full size.
pub fn read(
    file: impl AsRef<[u8]>,
    encoding: Option<&str>,
    lookup: &dyn Fn(&str) -> Lookup,
) -> Result<Table> {
    let (mut grid, header) = read_grid(file.as_ref(), encoding, lookup)?;
    drop(file);
    grid.decompress()?;
    Table::new(grid, header)
}

fn read_grid(
    bytes: &[u8],
    encoding: Option<&str>,
    lookup: &dyn Fn(&str) -> Lookup,
) -> Result<(grid::Grid, columns::Header)> {
    limits::check(bytes.len(), limits::FILE_BYTES, "bytes")?;
    encoding.map(text::check_encoding).transpose()?;
    Ok(if bytes.starts_with(b"PK\x03\x04") {
        xlsx::read(bytes, lookup)?
    } else if bytes.starts_with(b"\xD0\xCF\x11\xE0") {
        return Err(Error::invalid(
            "The file is in the old .xls format, or has a password. Save it as .xlsx with no \
             password, or as CSV.",
        ));
    } else {
        let decoded = text::decode(bytes, encoding).map_err(|error| match error.kind {
            ErrorKind::Binary => Error::invalid("The file is not CSV, Excel or JSON Lines."),
            _ => error,
        })?;
        match json_lines::is_json(&decoded.text) {
            true => json_lines::read(&decoded.text, lookup)?,
            false => csv::read(&decoded.text, lookup)?,
        }
    })
}
