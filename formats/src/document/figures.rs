//! The numbers and dates of sheets and charts, as text.

use calamine::ExcelDateTime;

/// In full, as a sum needs it. Only the formats that change what a number says are followed.
pub fn number(value: f64, format: &str) -> String {
    let is_percent = format.ends_with('%') && !format.ends_with("\\%");
    let value = if is_percent { value * 100.0 } else { value };
    let width = if format.bytes().all(|it| it == b'0') { format.len() } else { 0 };
    let mut text = format!("{value:0width$}");
    if text.len() > 15 && value.fract() != 0.0 {
        // Excel shows 15 digits, and so hides the error of a sum such as 0.1 + 0.2.
        text = format!("{:0width$}", format!("{value:.14e}").parse().unwrap_or(value));
    }
    if is_percent { text + "%" } else { text }
}

pub fn date(value: &ExcelDateTime) -> String {
    let days = value.as_f64();
    // The days from 1900 to the year 10000.
    if !(0.0..2_958_466.0).contains(&days) {
        return days.to_string();
    }
    let clock = |seconds: u64| {
        let time = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        time.strip_suffix(":00").unwrap_or(&time).to_owned()
    };
    if value.is_duration() || days < 1.0 {
        return clock((days * 86_400.0).round() as u64);
    }
    let (year, month, day, ..) = value.to_ymd_hms_milli();
    match (days.fract() * 86_400.0).round() as u64 % 86_400 {
        0 => format!("{year:04}-{month:02}-{day:02}"),
        seconds => format!("{year:04}-{month:02}-{day:02} {}", clock(seconds)),
    }
}
