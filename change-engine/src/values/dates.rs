//! Dates as people write them. One with no offset is in UTC.

use jiff::{Span, Timestamp, civil, tz::TimeZone};

/// Only spellings in which day and month cannot be mixed up.
const SPELLINGS: [&str; 12] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y.%m.%d.",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
    "%Y/%m/%d %H:%M",
    "%Y/%m/%d %H:%M:%S",
];

/// SQL Server's first year. sensenet moves earlier dates up to it.
const FIRST_YEAR: i16 = 1753;

/// `None` is sensenet's own spelling of "no date". An error is the reason for it.
pub fn parse(input: &str) -> Result<Option<Timestamp>, String> {
    let input = input.trim();
    if input.starts_with("9999-12-3") {
        return Err(
            "is after 9999-12-29, the last day that can be kept. For no date, send null".to_owned()
        );
    }
    let date = input.parse::<Timestamp>().ok().or_else(|| without_offset(input)).ok_or(
        "is not a date that can be read in only one way. Write the year first, as in 2027-03-01 \
         or 2027-03-01T09:30:00Z",
    )?;
    let in_utc = TimeZone::UTC.to_datetime(date);
    if input.starts_with("0001-01-01") && in_utc == civil::date(1, 1, 1).at(0, 0, 0, 0) {
        return Ok(None);
    }
    if in_utc.year() < FIRST_YEAR {
        return Err(format!("needs a year of four digits that comes first, {FIRST_YEAR} or later"));
    }
    if date.subsec_nanosecond() % 100 != 0 {
        return Err("has more than the seven decimals of a second that the CMS keeps".to_owned());
    }
    Ok(Some(date))
}

/// Whether a text that [`parse`] takes names a day, and no time in it.
pub fn is_day(input: &str) -> bool {
    // ISO 8601 lets a time be hours alone, as in 2027-03-01T09.
    let starts_time = |pair: &[u8]| pair[0].is_ascii_digit() && b"Tt ".contains(&pair[1]);
    let input = input.trim();
    let is_iso = input.parse::<civil::Date>().is_ok() || input.parse::<Timestamp>().is_ok();
    let has_time = input.contains(':') || is_iso && input.as_bytes().windows(2).any(starts_time);
    !has_time
}

/// `date` after a shift such as "14 days" or "P1M", by the calendar in UTC. An error is the reason.
pub fn shifted(date: Option<Timestamp>, shift: &str) -> Result<Option<Timestamp>, String> {
    let span: Span = shift.trim().parse().map_err(|_| {
        r#"is not a shift. Write a whole number and a unit, as in "14 days", "-2 weeks" or "P1M""#
    })?;
    let Some(date) = date else { return Ok(None) };
    let moved = date.to_zoned_datetime(TimeZone::UTC).checked_add(span).ok();
    let kept = moved.and_then(|moved| parse(&moved.timestamp().to_string()).ok().flatten());
    kept.map(Some).ok_or_else(|| format!("would move {date} to a date that the CMS cannot keep"))
}

fn without_offset(input: &str) -> Option<Timestamp> {
    // jiff would pass over a zone in brackets, and the time would be taken for UTC.
    let iso = input.parse::<civil::DateTime>().ok().filter(|_| !input.contains('['));
    let spelled = |spelling: &&str| civil::DateTime::strptime(spelling, input).ok();
    TimeZone::UTC.to_timestamp(iso.or_else(|| SPELLINGS.iter().find_map(spelled))?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn certain_spellings_give_one_instant() {
        for input in [
            "2027-03-01",
            " 2027-3-1 ",
            "2027/03/01",
            "2027.03.01.",
            "2027-03-01 00:00",
            "2027-03-01T01:00:00+01:00",
            "2027-03-01t00:00:00.000z",
            "1 March 2027",
            "mar 1, 2027",
        ] {
            assert_eq!(
                parse(input).unwrap().unwrap().to_string(),
                "2027-03-01T00:00:00Z",
                "{input}"
            );
        }
        assert_eq!(parse("0001-01-01T00:00:00Z"), Ok(None));
    }

    #[test]
    fn only_a_date_without_a_time_is_a_day() {
        for day in ["2027-03-01", " 2027-3-1 ", "20270301", "1 October 2027", "Oct 1, 2027"] {
            assert!(parse(day).is_ok() && is_day(day), "{day}");
        }
        for time in ["2027-03-01 00:00", "2027-03-01T00", "2027-03-01 09", "20270301T000000Z"] {
            assert!(parse(time).is_ok() && !is_day(time), "{time}");
        }
    }

    #[test]
    fn a_shift_follows_the_calendar() {
        let date = parse("2028-01-31T09:30:00Z").unwrap();
        for (shift, moved) in [
            ("14 days", "2028-02-14T09:30:00Z"),
            ("-2 weeks", "2028-01-17T09:30:00Z"),
            ("P1M", "2028-02-29T09:30:00Z"),
            ("+1 year 2 hours", "2029-01-31T11:30:00Z"),
        ] {
            assert_eq!(shifted(date, shift), parse(moved), "{shift}");
            assert_eq!(shifted(None, shift), Ok(None));
        }
        for shift in ["14", "soon", "1.5 days", "9000 years", "-300 years", "1 nanosecond"] {
            assert!(shifted(date, shift).is_err(), "{shift}");
        }
        assert!(shifted(None, "soon").is_err());
    }

    #[test]
    fn doubtful_spellings_are_refused() {
        for input in [
            "03/04/2027",
            "03/04/27",
            "01/01/01",
            "1 March 27",
            "2027-02-30",
            "tomorrow",
            "1804032000",
            "2027-03-01T00:00[Europe/Paris]",
            "2027-03-01T00:00:00.123456789Z",
        ] {
            assert!(parse(input).is_err(), "{input}");
        }
    }
}
