//! CSV has no types, so a spreadsheet runs `=SUM(A1)` and makes 7 of `007`. Such a text is written
//! with an apostrophe in front, which reading takes off again.

use std::borrow::Cow;

use super::cells::error_value;

const MONTHS: &str =
    "january february march april may june july august september october november december";
/// A spreadsheet shows a longer whole number with an exponent, and saves what it shows.
const MOST_PLAIN_DIGITS: usize = 11;

pub fn guarded(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

pub fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
}

fn needs_guard(text: &str) -> bool {
    // A text that looks guarded is guarded again, so that it keeps its own apostrophes.
    let text = text.trim_start_matches('\'');
    let core = text.trim();
    text.starts_with(['\t', '\r'])
        || core.starts_with(['=', '+', '-', '@'])
        || error_value(core).is_some()
        || ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(core))
        || (is_number_or_date(core) && !is_saved_as_it_is(text))
}

fn is_number_or_date(text: &str) -> bool {
    let is_known = |word: &str| {
        let word = word.to_ascii_lowercase();
        matches!(&*word, "" | "e" | "am" | "pm")
            || (word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(&word)))
    };
    text.contains(|it: char| it.is_ascii_digit())
        && text.split(|it: char| it.is_ascii_digit() || " .,/-+:%()$€£".contains(it)).all(is_known)
}

fn is_saved_as_it_is(text: &str) -> bool {
    text.len() <= MOST_PLAIN_DIGITS && text.parse::<u64>().is_ok_and(|it| it.to_string() == text)
}
