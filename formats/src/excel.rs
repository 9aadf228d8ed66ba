//! Excel's numbers and dates, which tables and documents both read.

use calamine::ExcelDateTime;

/// The days from 1900 to the year 10000.
const MOST_DAYS: f64 = 2_958_466.0;

/// Excel shows 15 digits, and so hides the error of a sum such as 0.1 + 0.2.
pub fn rounded(number: f64) -> f64 {
    format!("{number:.14e}").parse().unwrap_or(number)
}

/// What a cell with the format of a date or a time holds.
pub enum Moment {
    /// A duration, or a time with no day.
    Time { seconds: u64 },
    /// `day` is in ISO 8601, and the time counts from its midnight.
    Date { day: String, seconds: u64, milli: u16 },
}

impl Moment {
    /// `None` outside the years that Excel can show.
    pub fn of(value: &ExcelDateTime) -> Option<Self> {
        let days = Some(value.as_f64()).filter(|days| (0.0..MOST_DAYS).contains(days))?;
        if value.is_duration() || days < 1.0 {
            return Some(Self::Time { seconds: (days * 86_400.0).round() as u64 });
        }
        let (year, month, day, hour, minute, second, milli) = value.to_ymd_hms_milli();
        let seconds = u64::from(hour) * 3600 + u64::from(minute) * 60 + u64::from(second);
        Some(Self::Date { day: format!("{year:04}-{month:02}-{day:02}"), seconds, milli })
    }
}

/// Such as `09:30:00`.
pub fn clock(seconds: u64) -> String {
    format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
