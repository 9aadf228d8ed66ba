//! Writes a table a row at a time, so that [`super::read`] gives the same values back.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
};

use jiff::{Timestamp, tz::TimeZone};
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};
use serde_json::{Value as Json, json};

use super::guard::guarded;
use crate::{Error, Result};

const MOST_CHARS_IN_EXCEL: usize = 32_767;
/// 1 March 1900, before which spreadsheets count days in different ways.
const FIRST_EXCEL_SECOND: i64 = -2_203_891_200;
/// The number of 1 January 1970 among Excel's days.
const EXCEL_EPOCH: f64 = 25_569.0;
const COLUMN_WIDTH: u16 = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileType {
    Csv,
    Xlsx,
    JsonLines,
}

impl FileType {
    pub fn of(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_lowercase() {
            "csv" => Some(Self::Csv),
            "xlsx" => Some(Self::Xlsx),
            "jsonl" => Some(Self::JsonLines),
            _ => None,
        }
    }
}

/// A cell to be written.
#[derive(Clone, Debug, PartialEq)]
pub enum Typed {
    /// The row's item has no such field.
    Absent,
    Empty,
    Text(String),
    Integer(i64),
    Number(f64),
    Boolean(bool),
    Date(Timestamp),
    List(Vec<String>),
}

impl Typed {
    fn text(&self) -> String {
        let is_plain = |it: &String| !it.contains([';', ',', '\n', '\r']) && !it.starts_with('[');
        match self {
            Self::Absent | Self::Empty => String::new(),
            Self::Text(text) => text.clone(),
            Self::Integer(number) => number.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Boolean(flag) => flag.to_string(),
            Self::Date(date) => date.to_string(),
            Self::List(values) if values.iter().all(is_plain) => values.join("; "),
            Self::List(values) => json!(values).to_string(),
        }
    }

    fn json(&self) -> Json {
        match self {
            Self::Absent | Self::Empty => Json::Null,
            Self::Integer(number) => json!(number),
            Self::Number(number) => json!(number),
            Self::Boolean(flag) => json!(flag),
            Self::List(values) => json!(values),
            Self::Text(_) | Self::Date(_) => self.text().into(),
        }
    }
}

pub struct Writer {
    header: Vec<String>,
    sink: Sink,
}

enum Sink {
    Csv(Box<csv::Writer<File>>),
    Xlsx(Box<Sheet>),
    JsonLines(BufWriter<File>),
}

impl Writer {
    pub fn new(file_type: FileType, mut file: File, header: Vec<String>) -> Result<Self> {
        let sink = match file_type {
            FileType::Csv => {
                // Without this mark, Excel takes the file for the system's old encoding.
                file.write_all("\u{FEFF}".as_bytes()).map_err(unwritable)?;
                let mut top = csv::Writer::from_writer(&file);
                top.write_record(header.iter().map(|it| guarded(it).into_owned()))
                    .map_err(unwritable)?;
                top.flush().map_err(unwritable)?;
                drop(top);
                // Reading drops the spaces around a text that has no quotes.
                let mut rows = csv::WriterBuilder::new();
                Sink::Csv(rows.quote_style(csv::QuoteStyle::NonNumeric).from_writer(file).into())
            }
            FileType::Xlsx => Sink::Xlsx(Sheet::new(file, &header).map_err(unwritable)?.into()),
            FileType::JsonLines => Sink::JsonLines(BufWriter::new(file)),
        };
        Ok(Self { header, sink })
    }

    /// It has a cell for each column.
    pub fn row(&mut self, cells: &[Typed]) -> Result<()> {
        match &mut self.sink {
            Sink::Csv(csv) => {
                let text = |cell: &Typed| match cell {
                    Typed::Text(_) | Typed::List(_) => guarded(&cell.text()).into_owned(),
                    _ => cell.text(),
                };
                csv.write_record(cells.iter().map(text)).map_err(unwritable)
            }
            Sink::Xlsx(sheet) => {
                let is_long =
                    |it: &Typed| it.text().encode_utf16().nth(MOST_CHARS_IN_EXCEL).is_some();
                let texts = cells
                    .iter()
                    .map(|it| matches!(it, Typed::Text(_) | Typed::List(_)) && is_long(it));
                if let Some((name, _)) = self.header.iter().zip(texts).find(|(_, is_long)| *is_long)
                {
                    return Err(Error::too_large(format!(
                        "{name} has over {MOST_CHARS_IN_EXCEL} characters, which no cell of Excel \
                         holds. Export to .jsonl or .csv, or leave that column out."
                    )));
                }
                sheet.row(cells).map_err(unwritable)
            }
            Sink::JsonLines(file) => {
                let cells = self.header.iter().zip(cells).filter(|(_, it)| **it != Typed::Absent);
                let members: Vec<_> =
                    cells.map(|(name, it)| format!("{}:{}", json!(name), it.json())).collect();
                writeln!(file, "{{{}}}", members.join(",")).map_err(unwritable)
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        match self.sink {
            Sink::Csv(mut csv) => csv.flush().map_err(unwritable),
            Sink::Xlsx(mut sheet) => sheet.workbook.save_to_writer(&sheet.file).map_err(unwritable),
            Sink::JsonLines(mut file) => file.flush().map_err(unwritable),
        }
    }
}

struct Sheet {
    file: File,
    workbook: Workbook,
    rows: u32,
    /// A cell of this format stays text when it is edited, too.
    text: Format,
    day: Format,
    moment: Format,
}

impl Sheet {
    fn new(file: File, header: &[String]) -> Result<Self, XlsxError> {
        let (mut workbook, bold) = (Workbook::new(), Format::new().set_bold());
        let sheet = workbook.add_worksheet_with_constant_memory()?.set_freeze_panes(1, 0)?;
        for (column, name) in (0..).zip(header) {
            sheet
                .set_column_width(column, COLUMN_WIDTH)?
                .write_string_with_format(0, column, name, &bold)?;
        }
        let [text, day, moment] = ["@", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"]
            .map(|code| Format::new().set_num_format(code));
        Ok(Self { file, workbook, rows: 1, text, day, moment })
    }

    fn row(&mut self, cells: &[Typed]) -> Result<(), XlsxError> {
        let (sheet, row): (&mut Worksheet, _) = (self.workbook.worksheet_from_index(0)?, self.rows);
        self.rows += 1;
        for (column, cell) in (0..).zip(cells) {
            match cell {
                Typed::Absent | Typed::Empty => continue,
                Typed::Integer(number) => sheet.write_number(row, column, *number as f64),
                Typed::Number(number) => sheet.write_number(row, column, *number),
                Typed::Boolean(flag) => sheet.write_boolean(row, column, *flag),
                Typed::Date(date) if date.as_second() >= FIRST_EXCEL_SECOND => {
                    let is_day =
                        TimeZone::UTC.to_datetime(*date).time() == jiff::civil::Time::midnight();
                    let days = date.as_millisecond() as f64 / 86_400_000.0 + EXCEL_EPOCH;
                    sheet.write_number_with_format(
                        row,
                        column,
                        days,
                        if is_day { &self.day } else { &self.moment },
                    )
                }
                _ => match cell.text() {
                    // The library takes such a text for its own markup, unless it comes in parts.
                    text if text.starts_with("<r>") => {
                        let plain = Format::new();
                        let parts = [(&plain, &text[..1]), (&plain, &text[1..])];
                        sheet.write_rich_string_with_format(row, column, &parts, &self.text)
                    }
                    text => sheet.write_string_with_format(row, column, text, &self.text),
                },
            }?;
        }
        Ok(())
    }
}

fn unwritable(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("The table cannot be written: {cause}."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{Cell, Kind, Lookup, read};

    const TYPES: [FileType; 3] = [FileType::Csv, FileType::Xlsx, FileType::JsonLines];

    fn written(file_type: FileType, cells: &[Typed]) -> Vec<u8> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let header = vec!["id".to_owned(), "value".to_owned()];
        let mut writer = Writer::new(file_type, file.reopen().unwrap(), header).unwrap();
        cells.iter().for_each(|cell| writer.row(&[Typed::Integer(1), cell.clone()]).unwrap());
        writer.finish().unwrap();
        std::fs::read(file).unwrap()
    }

    fn read_back(file_type: FileType, kind: Kind, cells: &[Typed]) -> Vec<Cell> {
        let lookup = |header: &str| match header {
            "id" => Lookup::Known { name: header.into(), kind: Kind::Label },
            "value" => Lookup::Known { name: header.into(), kind: kind.clone() },
            _ => Lookup::Unknown { suggestion: None },
        };
        let rows = read(written(file_type, cells), None, &lookup).unwrap();
        rows.map(|row| row.cells.unwrap().remove(1)).collect()
    }

    #[test]
    fn any_text_comes_back_as_it_was() {
        let parts = [
            "'", "=", "-", "0", "7", ".", " ", "\"", ",", ";", "\n", "\r", "\t", "é", "😀",
            "_x000D_", "<r>", "</r>", "&", "#N/A", "true", "Mar", "e", "\u{1}", "[",
        ];
        let mut random = fastrand::Rng::with_seed(17);
        let mut text =
            || (0..random.usize(1..5)).map(|_| parts[random.usize(..parts.len())]).collect();
        let texts = (0..3000).map(|_| text()).filter(|it: &String| !it.trim().is_empty());
        let texts: Vec<_> = texts.collect();
        let cells: Vec<_> = texts.iter().cloned().map(Typed::Text).collect();
        for file_type in TYPES {
            let back = read_back(file_type, Kind::Text, &cells);
            assert_eq!(back.len(), texts.len());
            for (text, cell) in texts.iter().zip(back) {
                assert_eq!(cell, Cell::Value(text.clone()), "{file_type:?}");
            }
        }
    }

    #[test]
    fn csv_guards_what_a_spreadsheet_would_run_or_convert() {
        for text in
            ["=SUM(A1)", " @x", "+1", "007", "1.10", "1E5", "3/4", "SEPT2", "True", "123456789012"]
        {
            assert_eq!(guarded(text), format!("'{text}"));
        }
        for text in ["1984", "'tis", "'80s", "Room 101", "a=b", "May"] {
            assert_eq!(guarded(text), text);
        }
    }

    #[test]
    fn numbers_dates_and_lists_come_back() {
        let lists = [vec!["a", "b"], vec!["a,b"], vec!["a;b", "[c]"], vec!["-1", "007"]];
        let lists = lists.map(|list| Vec::from_iter(list.into_iter().map(String::from)));
        let dates = ["1800-01-01T00:00:00Z", "1950-05-06T07:08:09Z", "2027-03-01T23:59:59.999Z"];
        for file_type in TYPES {
            let numbers = [1.234, -0.5, 1e20, 123_456.789_012_345].map(Typed::Number);
            let expected = ["1.234", "-0.5", "100000000000000000000", "123456.789012345"];
            assert_eq!(
                read_back(file_type, Kind::Number, &numbers),
                expected.map(|it| Cell::Value(it.into()))
            );
            let kind = Kind::List { options: Vec::new() };
            assert_eq!(
                read_back(file_type, kind, &lists.clone().map(Typed::List)),
                lists.clone().map(Cell::List)
            );
            let back =
                read_back(file_type, Kind::Date, &dates.map(|it| Typed::Date(it.parse().unwrap())));
            for (date, cell) in dates.iter().zip(back) {
                assert!(
                    matches!(&cell, Cell::Value(it) if it.trim_end_matches('Z') == &date[..date.len() - 1]),
                    "{cell:?}"
                );
            }
        }
    }
}
