//! An Excel workbook, read cell by cell, so that a far-away cell costs no more than a near one.

use std::io::{self, Cursor, Read};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use super::{
    columns::{Header, Lookup, listed},
    grid::{Format, Grid, Stored},
    limits,
};
use crate::{
    Error, Result,
    excel::{self, Moment},
};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub fn read(bytes: &[u8], lookup: &dyn Fn(&str) -> Lookup) -> Result<(Grid, Header)> {
    check_archive(bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let (name, header) = choose_sheet(&mut workbook, lookup)?;
    header.check()?;
    let mut grid = read_sheet(&mut workbook, &name, usize::MAX)?;
    for range in workbook.merge_cells_by_sheet_name(&name).map_err(damaged)? {
        let (top, bottom) = (range.start.0.saturating_add(1), range.end.0.saturating_add(1));
        grid.merged.insert((range.start.1 as usize, top), bottom);
    }
    drop(workbook);
    grid.decompress()?;
    Ok((grid, header))
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("The workbook is damaged or cut short ({:.100}).", cause.to_string()))
}

/// Unpacks each part once, since an archive may understate its sizes. That checks its sums too.
fn check_archive(bytes: &[u8]) -> Result<()> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let (mut total, mut has_workbook) = (0_usize, false);
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let name = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        let size = usize::try_from(part.size()).unwrap_or(usize::MAX);
        total = total.saturating_add(size);
        limits::check(total, limits::UNPACKED_BYTES, "bytes when unpacked")?;
        if name.ends_with("sharedstrings.xml") {
            limits::check(size, limits::SHARED_TEXT_BYTES, "bytes of text when unpacked")?;
        }
        if io::copy(&mut part.take(size as u64 + 1), &mut io::sink()).map_err(damaged)?
            > size as u64
        {
            return Err(damaged("a part is larger than it says"));
        }
        has_workbook |= name.contains("workbook") && name.ends_with(".xml");
    }
    let other = "The file is an archive or a document, and not an .xlsx workbook. Save the table \
                 as .xlsx or as CSV.";
    if has_workbook { Ok(()) } else { Err(Error::invalid(other)) }
}

fn choose_sheet(
    workbook: &mut Workbook,
    lookup: &dyn Fn(&str) -> Lookup,
) -> Result<(String, Header)> {
    let mut sheets = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible {
            let mut top = read_sheet(workbook, &sheet.name, limits::HEADER_ROWS)?;
            top.decompress()?;
            sheets.extend((!top.rows.is_empty()).then(|| (sheet.name, Header::find(&top, lookup))));
        }
    }
    let most = sheets.iter().map(|(_, header)| header.known.len()).max().unwrap_or(0);
    let is_clean = |header: &Header| !header.known.is_empty() && header.unknown.is_empty();
    let best_clean = sheets.iter().filter(|it| is_clean(&it.1)).map(|it| it.1.known.len()).max();
    // A sheet with a misspelt column must not lose to a sheet of notes that happens to fit.
    sheets.retain(|(_, header)| {
        is_clean(header) || header.known.len() == most && best_clean != Some(most)
    });
    if sheets.len() > 1 {
        let names: Vec<_> = sheets.iter().map(|(name, _)| format!("\"{name:.40}\"")).collect();
        return Err(Error::invalid(format!(
            "The workbook has several sheets that could be meant: {}. Remove or hide all but one.",
            listed(&names)
        )));
    }
    Ok(sheets.pop().unwrap_or_default())
}

/// The grid is compressed, because an open workbook already holds all its texts in memory.
fn read_sheet(workbook: &mut Workbook, name: &str, most_rows: usize) -> Result<Grid> {
    let padded = if most_rows == usize::MAX { zero_padded(workbook, name)? } else { Vec::new() };
    let mut reader = workbook.worksheet_cells_reader(name).map_err(damaged)?;
    let (mut grid, mut last) = (Grid::new(Format::Xlsx), None);
    while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(damaged)? {
        if last.replace(cell.pos) >= Some(cell.pos) {
            return Err(damaged("its cells are out of order"));
        }
        let (stored, text) = match cell.value {
            DataRef::Empty if cell.formula.is_some() => {
                let fault = "the formula has no saved result. Open the workbook and save it again";
                (Stored::Fault, fault.to_owned())
            }
            DataRef::Empty => continue,
            DataRef::String(text) | DataRef::DurationIso(text) => (Stored::Text, text),
            DataRef::SharedString(text) => (Stored::Text, text.to_owned()),
            DataRef::Bool(value) => (Stored::Text, value.to_string()),
            DataRef::Int(number) => (Stored::Number, number.to_string()),
            DataRef::Float(number) => {
                let index = padded.binary_search_by_key(&cell.pos, |(position, _)| *position);
                let width = index.map_or(0, |index| padded[index].1.into());
                (Stored::Number, format!("{:0width$}", excel::rounded(number)))
            }
            DataRef::DateTime(date) => date_cell(date),
            DataRef::DateTimeIso(text) => (Stored::Date, text),
            DataRef::Error(error) => (Stored::Fault, super::cells::error_fault(&error.to_string())),
        };
        if !text.trim().is_empty() {
            grid.push(cell.pos.0.saturating_add(1), cell.pos.1 as usize, stored, &text)?;
            grid.compress()?;
        }
        if grid.rows.len() > most_rows {
            break;
        }
    }
    Ok(grid)
}

/// The cells whose format shows 7 as 007, each with its number of digits.
fn zero_padded(workbook: &mut Workbook, name: &str) -> Result<Vec<((u32, u32), u8)>> {
    let mut reader = workbook.worksheet_cells_reader(name).map_err(damaged)?;
    let width = |style: &calamine::Style| {
        let code = &style.number_format.as_ref()?.format_code;
        u8::try_from(code.len())
            .ok()
            .filter(|_| code.len() > 1 && code.bytes().all(|it| it == b'0'))
    };
    let widths: Vec<_> = reader.styles().iter().map(width).collect();
    let mut cells = Vec::new();
    if widths.iter().any(Option::is_some) {
        while let Some((row, column, style)) = reader.next_style_id().map_err(damaged)? {
            cells.extend(widths.get(style).copied().flatten().map(|width| ((row, column), width)));
        }
    }
    Ok(cells)
}

fn date_cell(date: ExcelDateTime) -> (Stored, String) {
    match Moment::of(&date) {
        None => (Stored::Fault, "the date is outside the years that Excel can show".to_owned()),
        Some(Moment::Time { seconds }) => (Stored::Text, excel::clock(seconds)),
        Some(Moment::Date { day, seconds, milli }) => {
            let time = format!("T{}.{milli:03}", excel::clock(seconds));
            (Stored::Date, day + time.trim_end_matches(".000").trim_end_matches("T00:00:00"))
        }
    }
}
