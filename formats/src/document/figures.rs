//! The numbers and dates of sheets and charts, as text.

use calamine::ExcelDateTime;

use crate::excel::{self, Moment};

const LAST_SECOND_OF_DAY: u64 = 86_399;

/// In full, as a sum needs it. Only the formats that change what a number says are followed.
pub fn number(value: f64, format: &str) -> String {
    let is_percent = format.ends_with('%') && !format.ends_with("\\%");
    let value = if is_percent { value * 100.0 } else { value };
    let width = if format.bytes().all(|it| it == b'0') { format.len() } else { 0 };
    let mut text = format!("{value:0width$}");
    if text.len() > 15 && value.fract() != 0.0 {
        text = format!("{:0width$}", excel::rounded(value));
    }
    if is_percent { text + "%" } else { text }
}

/// To the nearest second of its day, without the seconds or the time where they are zero.
pub fn date(value: &ExcelDateTime) -> String {
    let clock = |seconds| {
        let time = excel::clock(seconds);
        time.strip_suffix(":00").unwrap_or(&time).to_owned()
    };
    match Moment::of(value) {
        None => value.as_f64().to_string(),
        Some(Moment::Time { seconds }) => clock(seconds),
        Some(Moment::Date { day, seconds, milli }) => match seconds + u64::from(milli >= 500) {
            0 => day,
            seconds => format!("{day} {}", clock(seconds.min(LAST_SECOND_OF_DAY))),
        },
    }
}

#[cfg(test)]
mod tests {
    use calamine::ExcelDateTimeType;

    use super::*;

    #[test]
    fn a_time_is_rounded_within_its_day() {
        for (days, shown) in [
            (46471.0, "2027-03-25"),
            (46471.39583, "2027-03-25 09:30"),
            (46471.999999, "2027-03-25 23:59:59"),
            (0.5, "12:00"),
            (-1.0, "-1"),
        ] {
            assert_eq!(date(&ExcelDateTime::new(days, ExcelDateTimeType::DateTime, false)), shown);
        }
    }
}
