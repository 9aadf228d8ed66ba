//! From what a file has in a cell to a clean value of its column's kind.

use serde_json::value::RawValue;
use unicode_normalization::UnicodeNormalization;

use super::{
    columns::Kind,
    dates,
    grid::{RawCell, Stored},
    numbers,
};

/// With those that Excel saves in a CSV file in German, French, Spanish, Italian and Dutch.
const TRUE: [&str; 9] = ["true", "yes", "1", "y", "wahr", "vrai", "verdadero", "vero", "waar"];
const FALSE: [&str; 8] = ["false", "no", "0", "n", "falsch", "faux", "falso", "onwaar"];
const ERRORS: &str = "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! #NV \
                      #WERT! #BEZUG! #ZAHL! #VALEUR! #NOM?";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cell {
    /// The JSON line leaves this member out.
    Absent,
    Empty,
    /// A text, a number with a point, `true` or `false`, or a date. A date is in ISO 8601, unless
    /// it is a spelling that no other cell can explain, which is passed on as it is.
    Value(String),
    List(Vec<String>),
}

/// What is wrong with a cell that a spreadsheet saved as an error.
pub fn error_value(text: &str) -> Option<String> {
    (text.starts_with('#') && ERRORS.split(' ').any(|it| it == text)).then(|| error_fault(text))
}

pub fn error_fault(error: &str) -> String {
    format!("the cell holds the spreadsheet error {error:.20}")
}

/// Which of its two readings a column's cells call for: a decimal point or a decimal comma, or the
/// day first or the month first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Convention {
    pub needs: [bool; 2],
    /// The file's format has a decimal point, so that 1.234 needs no other cell to explain it.
    pub presumes_point: bool,
}

impl Convention {
    pub fn learn(&mut self, cell: RawCell, kind: &Kind) {
        let may_differ = || cell.text.contains(['.', ',']) || *kind == Kind::Date;
        if cell.stored == Stored::Text
            && matches!(kind, Kind::Integer | Kind::Number | Kind::Date)
            && may_differ()
        {
            match readings(cell.text, kind) {
                Ok([Some(_), None]) => self.needs[0] = true,
                Ok([None, Some(_)]) => self.needs[1] = true,
                _ => {}
            }
        }
    }

    /// An error is the cause, with no full stop.
    pub fn read(self, cell: RawCell, kind: &Kind) -> Result<Cell, String> {
        let text = cell.text.trim();
        let value = match (cell.stored, kind) {
            (_, Kind::Ignored) => return Ok(Cell::Absent),
            (Stored::Fault | Stored::RowFault, _) => return Err(text.to_owned()),
            (Stored::Json, Kind::List { .. }) => {
                json_list(text).ok_or("is not a list of single values".into())
            }
            (Stored::Json, _) => Err("is not a single value".to_owned()),
            (_, Kind::Text) if !cell.text.is_empty() => Ok(Cell::Value(cell.text.to_owned())),
            _ if text.is_empty() => Ok(Cell::Empty),
            (_, Kind::Text | Kind::Label) => Ok(Cell::Value(label(text))),
            (_, Kind::List { options }) => Ok(list(text, options)),
            (_, Kind::Boolean) => boolean(text),
            (Stored::Date, Kind::Integer | Kind::Number) => {
                Err("is a date, and not a number".into())
            }
            (Stored::Number, Kind::Integer | Kind::Number) => {
                Self { needs: [true, false], ..self }.choose(text, kind)
            }
            _ => self.choose(text, kind),
        };
        value.map_err(|why| format!("\"{text:.60}\" {why}"))
    }

    fn choose(self, text: &str, kind: &Kind) -> Result<Cell, String> {
        let is_fraction = |value: &str| *kind == Kind::Integer && value.contains('.');
        let value = match readings(text, kind)? {
            [None, None] if *kind == Kind::Date => {
                return Err("is not a day of the calendar".into());
            }
            [None, None] => {
                return Err("is not a number. Write it with no unit, as in 1234.5".into());
            }
            [Some(only), None] | [None, Some(only)] => only,
            [Some(first), Some(second)] => match self.needs {
                _ if first == second => first,
                [true, false] => first,
                [false, true] => second,
                [false, false] if self.presumes_point && text.contains('.') => first,
                // In a column of whole numbers, 1,200 can only be grouped.
                [false, false] if is_fraction(&first) => second,
                [false, false] if is_fraction(&second) => first,
                _ => return Err(self.doubt(&first, &second, kind)),
            },
        };
        if is_fraction(&value) {
            Err("is not a whole number".into())
        } else {
            Ok(Cell::Value(value))
        }
    }

    fn doubt(self, first: &str, second: &str, kind: &Kind) -> String {
        let others = if self.needs[0] { "disagree" } else { "do not settle it" };
        let remedy = match kind {
            Kind::Date => "Write the year first, as in 2027-03-01",
            _ => "Write it with no grouping, and with more or fewer than three decimals",
        };
        format!("may mean {first} or {second}, and the column's other cells {others}. {remedy}")
    }
}

fn readings(text: &str, kind: &Kind) -> Result<[Option<String>; 2], &'static str> {
    // Full-width digits and no-break spaces become plain ones, but 5² must not become 52.
    let plain = |c: char| match c {
        '\u{FF01}'..='\u{FF5E}' => std::iter::once(c).nfkc().next().unwrap_or(c),
        _ if c.is_whitespace() => ' ',
        _ => c,
    };
    let text: String = text.trim().chars().map(plain).collect();
    match kind {
        Kind::Date => dates::read(&text),
        _ => Ok(['.', ','].map(|mark| numbers::read(&text, mark))),
    }
}

fn boolean(text: &str) -> Result<Cell, String> {
    let is = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    match is(&TRUE) || is(&FALSE) {
        true => Ok(Cell::Value(is(&TRUE).to_string())),
        false => Err("is not true or false".to_owned()),
    }
}

/// Commas part the values only if nothing else does, and never in a path.
fn list(text: &str, options: &[String]) -> Cell {
    let folded = label(text).to_lowercase();
    if options.iter().any(|option| option.to_lowercase() == folded) {
        return Cell::List(vec![label(text)]);
    }
    let separators = [';', '\n', '\r'];
    let keeps_commas = text.contains(separators) || text.starts_with('/');
    json_list(text).unwrap_or_else(|| {
        let values = text.split(if keeps_commas { &separators[..] } else { &[','] });
        of_values(values.map(str::to_owned).collect())
    })
}

fn json_list(text: &str) -> Option<Cell> {
    let single = |value: &RawValue| match value.get() {
        json if json.starts_with('"') => serde_json::from_str(json).ok(),
        json => (!json.starts_with(['[', '{', 'n'])).then(|| json.to_owned()),
    };
    let values: Vec<&RawValue> = serde_json::from_str(text).ok()?;
    values.into_iter().map(single).collect::<Option<_>>().map(of_values)
}

/// A Mac may save an accent as a character of its own, which would make a second name of one.
fn label(text: &str) -> String {
    text.trim().nfc().collect()
}

fn of_values(values: Vec<String>) -> Cell {
    let values: Vec<_> = values.iter().map(|it| label(it)).filter(|it| !it.is_empty()).collect();
    if values.is_empty() { Cell::Empty } else { Cell::List(values) }
}
