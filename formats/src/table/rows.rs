//! Gives a grid's rows one by one, each with its values or with what is wrong with it.

use std::ops::{Range, RangeInclusive};

use super::{
    cells::{Cell, Convention},
    columns::{Column, Header, Kind},
    grid::{Format, Grid, RawCell, Stored},
    limits,
};
use crate::{Error, Result};

const TOTALS: [&str; 7] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    /// As a spreadsheet shows it, or the line of a JSON Lines file.
    pub number: u32,
    /// One for each column. An error names the row, the column and the cause.
    pub cells: Result<Vec<Cell>>,
}

/// An iterator over the rows that are not empty. It owns its data.
#[derive(Debug)]
pub struct Table {
    grid: Grid,
    columns: Vec<Column>,
    positions: Vec<usize>,
    conventions: Vec<Convention>,
    /// How many fields a line of CSV may have.
    widths: RangeInclusive<u32>,
    first_row: usize,
    left: Range<usize>,
}

impl Table {
    pub(super) fn new(grid: Grid, header: Header) -> Result<Self> {
        header.check()?;
        let left = header.first_row..grid.rows.len();
        limits::check(left.len(), limits::ROWS, "rows")?;
        let (positions, columns): (Vec<_>, Vec<_>) = header.known.into_iter().unzip();
        let mut conventions = vec![Convention::default(); columns.len()];
        for cell in left.clone().flat_map(|index| grid.cells(index)) {
            if let Ok(at) = positions.binary_search(&cell.position) {
                conventions[at].learn(cell, &columns[at].kind);
            }
        }
        let has_point = grid.format == Format::JsonLines
            || grid.format == Format::Csv { separator: b',' } && columns.len() > 1;
        let numeric = || (0..columns.len()).filter(|at| is_numeric(&columns[*at]));
        if has_point && !numeric().any(|at| conventions[at].needs[1]) {
            numeric().for_each(|at| conventions[at].presumes_point = true);
        }
        let mut widths = 0..=u32::MAX;
        if let (Format::Csv { .. }, Some(last)) = (grid.format, positions.last()) {
            // Every row may end in a separator. If only some do, their cells may have slipped.
            let least = *last as u32 + 1;
            let whole =
                grid.rows[left.clone()].iter().map(|row| row.width).filter(|it| *it >= least);
            widths = least..=whole.min().unwrap_or(0).max(grid.rows[left.start - 1].width);
        }
        Ok(Self { grid, columns, positions, conventions, widths, first_row: left.start, left })
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Starts again at the first row.
    pub fn rewind(&mut self) {
        self.left.start = self.first_row;
    }

    /// For each column, the text that the file has in the row of this number.
    pub fn as_written(&self, number: u32) -> Vec<&str> {
        let mut texts = vec![""; self.columns.len()];
        let index = self.grid.rows.binary_search_by_key(&number, |row| row.number);
        for cell in index.into_iter().flat_map(|index| self.grid.cells(index)) {
            let is_fault = matches!(cell.stored, Stored::Fault | Stored::RowFault);
            if let (Ok(at), false) = (self.positions.binary_search(&cell.position), is_fault) {
                texts[at] = cell.text;
            }
        }
        texts
    }

    fn read(&self, index: usize) -> Result<Vec<Cell>> {
        let number = self.grid.rows[index].number;
        let raw: Vec<_> = self.grid.cells(index).collect();
        if let Some(fault) = self.row_fault(index, &raw) {
            return Err(Error::invalid(format!("Row {number} {fault}.")));
        }
        let refuse = |column: &str, why: &str| {
            Error::invalid(format!("Row {number}, column {column}: {why}."))
        };
        let missing =
            if self.grid.format == Format::JsonLines { Cell::Absent } else { Cell::Empty };
        let mut cells = vec![missing; self.columns.len()];
        for cell in raw {
            let Ok(at) = self.positions.binary_search(&cell.position) else {
                let why = format!("\"{:.60}\" is in a column that has no header", cell.text);
                return Err(refuse(&letters(cell.position), &why));
            };
            let column = &self.columns[at];
            let value = self.conventions[at].read(cell, &column.kind);
            cells[at] = value.map_err(|why| refuse(&column.header, &why))?;
        }
        let mut read = (0..cells.len()).filter(|at| self.columns[*at].kind != Kind::Ignored);
        match read.find(|at| self.grid.is_merged_upward(self.positions[*at], number)) {
            Some(at) => Err(refuse(
                &self.columns[at].header,
                "the cell is merged with the one above. Give each row a cell of its own",
            )),
            None => Ok(cells),
        }
    }

    fn row_fault(&self, index: usize, raw: &[RawCell]) -> Option<String> {
        let (width, columns) = (self.grid.rows[index].width, self.widths.start());
        let first = raw.first()?;
        if first.stored == Stored::RowFault {
            return Some(first.text.to_owned());
        }
        if !self.widths.contains(&width) {
            let cause = match width < *columns {
                true => "A separator is missing, or the file is cut short",
                false => "Put quotes around a cell that holds the separator",
            };
            let cells = if width == 1 { "cell" } else { "cells" };
            return Some(format!("has {width} {cells}, and the header has {columns}. {cause}"));
        }
        let header = self.grid.cells(self.first_row.checked_sub(1)?);
        if raw.len() > 1 && header.map(|cell| cell.text).eq(raw.iter().map(|cell| cell.text)) {
            return Some("repeats the header. Remove it".to_owned());
        }
        let label = first.text.trim().trim_end_matches(':');
        let is_number = |cell: &RawCell| {
            self.positions
                .binary_search(&cell.position)
                .is_ok_and(|at| is_numeric(&self.columns[at]))
        };
        let is_totals = index + 1 == self.grid.rows.len()
            && index > self.first_row
            && TOTALS.iter().any(|word| word.eq_ignore_ascii_case(label))
            && raw.len() > 1
            && raw[1..].iter().all(is_number);
        is_totals.then(|| {
            format!(
                "looks like a row of totals (\"{label}\"). Remove it, or move it up if it is data"
            )
        })
    }
}

impl Iterator for Table {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        let index = self.left.next()?;
        Some(Row { number: self.grid.rows[index].number, cells: self.read(index) })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl ExactSizeIterator for Table {}

fn is_numeric(column: &Column) -> bool {
    matches!(column.kind, Kind::Integer | Kind::Number)
}

/// A column as a spreadsheet names it: A to Z, then AA.
fn letters(position: usize) -> String {
    let before = (position / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{before}{}", char::from(b'A' + (position % 26) as u8))
}
