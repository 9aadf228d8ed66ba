//! Dates as people write them. One with no offset is in UTC.

use jiff::{Timestamp, civil, tz::TimeZone};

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
