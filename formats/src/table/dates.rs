//! Dates whose meaning depends on the order of day and month, or that have a time of day.

use jiff::civil::{Date, Time};

const TIMES: [&str; 4] = ["%H:%M", "%H:%M:%S%.f", "%I:%M%p", "%I:%M:%S%p"];

/// In ISO 8601, with the day first and with the month first, where each is a day of the calendar.
/// A spelling that is not known here is given as it is, for the caller's parser to judge.
pub fn read(text: &str) -> Result<[Option<String>; 2], &'static str> {
    if text.parse::<f64>().is_ok() && (text.len() != 8 || text.contains('.')) {
        return Err("is a number, and not a date. Format the cell as a date, or write 2027-03-01");
    }
    let as_it_is = || Ok([Some(text.to_owned()), Some(text.to_owned())]);
    let Some((date, time)) = split_time(text) else { return as_it_is() };
    let parts = date.split([' ', '.', '/', '-', ',']).filter(|part| !part.is_empty());
    let [first, second, third] = parts.take(4).collect::<Vec<_>>()[..] else {
        return if date.is_empty() { Err("is a time with no date") } else { as_it_is() };
    };
    let iso = |year: &str, month: &str, day: &str| {
        let spelled = format!("{year} {month} {day}");
        let parse = |spelling| Date::strptime(spelling, &spelled).ok();
        let date = ["%Y %m %d", "%Y %b %d", "%Y %B %d"].into_iter().find_map(parse)?;
        Some(if time == Time::midnight() { date.to_string() } else { format!("{date}T{time}") })
    };
    let has_month_name = date.contains(char::is_alphabetic);
    match (first.len(), third.len()) {
        (4, ..=2) if !has_month_name => Ok([(); 2].map(|()| iso(first, second, third))),
        (_, 4) if has_month_name => {
            let date = iso(third, second, first).or_else(|| iso(third, first, second));
            date.map_or_else(as_it_is, |date| Ok([Some(date.clone()), Some(date)]))
        }
        (..=2, 4) => Ok([iso(third, second, first), iso(third, first, second)]),
        (..=2, ..=2) => Err("has a year of two digits. Write all four"),
        _ => as_it_is(),
    }
}

/// `None` for a time with more to it, such as an offset.
fn split_time(text: &str) -> Option<(&str, Time)> {
    let Some((before, _)) = text.split_once(':') else { return Some((text, Time::midnight())) };
    let date = before.trim_end_matches(|c: char| c.is_ascii_digit());
    let time: String = text[date.len()..].split_whitespace().collect();
    let time = TIMES.iter().find_map(|spelling| Time::strptime(spelling, &time).ok())?;
    Some((date.trim_end_matches(['T', ' ']), time))
}
