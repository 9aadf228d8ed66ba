//! Changes to part of a text.

use std::{borrow::Cow, iter, ops::Range};

use formats::text::{unicode_forms, with_line_ends_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::problem::{Problem, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TextEdit {
    /// Exact text; must match once.
    pub find: Option<String>,
    /// For find.
    #[schemars(length(min = 0))]
    pub replace: Option<String>,
    /// Replace every match.
    pub all: Option<bool>,
    /// Text to add at the end.
    pub append: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FieldEdit {
    /// Its name.
    pub field: String,
    #[serde(flatten)]
    pub text: TextEdit,
    /// References or choices.
    pub add: Option<Vec<String>>,
    /// As add.
    pub remove: Option<Vec<String>>,
    /// Moves a date: "14 days", "-2 weeks".
    pub shift: Option<String>,
}

impl TextEdit {
    pub fn is_empty(&self) -> bool {
        self.find.is_none() && self.replace.is_none() && self.append.is_none()
    }

    /// The longest that a text of `length` bytes can be after this edit.
    pub(crate) fn most_length(&self, length: u64) -> u64 {
        let size = |text: &Option<String>| text.as_ref().map_or(0, String::len) as u64;
        let places = if self.all == Some(true) { length / size(&self.find).max(1) } else { 1 };
        let growth = size(&self.replace).saturating_sub(size(&self.find));
        length.saturating_add(places.saturating_mul(growth)).saturating_add(size(&self.append))
    }
}

/// Refuses a result of over `most` bytes, before it takes that memory.
pub fn edit_text(text: &str, edit: &TextEdit, most: usize) -> Result<String> {
    let check_length = |length: usize| match length > most {
        true => Err(Problem::too_large(format!(
            "The edit would make the text {length} bytes long, and edits work on {most} at most."
        ))),
        false => Ok(length),
    };
    let (find, replace) = match (&edit.find, &edit.replace, &edit.append) {
        (None, None, Some(end)) => {
            let end = in_lines_of(text, end);
            return check_length(text.len() + end.len()).map(|_| [text, &end].concat());
        }
        (Some(find), Some(replace), None) if !find.is_empty() => (find.as_str(), replace.as_str()),
        _ => {
            return Err(Problem::invalid_arguments(
                "An edit of a text has find and replace (which may be empty), or append alone.",
            ));
        }
    };
    // People and models type line ends as LF, also for a text that was saved with CRLF.
    let crlfs: Vec<u32> = match find.contains('\r') {
        true => Vec::new(),
        false => text
            .match_indices("\r\n")
            .zip(0..)
            .map(|((at, _), before)| (at - before) as u32)
            .collect(),
    };
    let plain = if crlfs.is_empty() { Cow::from(text) } else { text.replace("\r\n", "\n").into() };
    let forms = unicode_forms(find);
    let (count, matched) = places(&plain, &forms)
        .fold((0, 0), |(count, bytes), it| (count + 1_usize, bytes + it.len()));
    let is_alone = count == 1 && plain.find(find) == plain.rfind(find);
    if count == 0 {
        return Err(Problem::invalid_arguments(format!(
            "{:.80} is not in the text. It must match exactly, letter case and markup included. \
             replace_text also matches through entities and no-break spaces.",
            format!("{find:?}")
        )));
    }
    if !is_alone && edit.all != Some(true) {
        return Err(Problem::invalid_arguments(format!(
            "{:.80} is in the text {} times. Add the words around the one that you mean, or set \
             all to true.",
            format!("{find:?}"),
            count.max(2)
        )));
    }
    let in_text = |at: usize| at + crlfs.partition_point(|crlf| (*crlf as usize) < at);
    let with_crlf = replace.replace("\r\n", "\n").replace('\n', "\r\n");
    let within_line =
        if find.contains('\r') { replace.to_owned() } else { in_lines_of(text, replace) };
    let longest = if crlfs.is_empty() { within_line.len() } else { with_crlf.len() };
    let length = check_length(
        count.saturating_mul(longest.max(replace.len())).saturating_add(text.len() - matched),
    )?;
    let (mut edited, mut done) = (String::with_capacity(length), 0);
    for place in places(&plain, &forms) {
        let (start, end) = (in_text(place.start), in_text(place.end));
        let new = match (end - start > place.len(), find.contains('\n')) {
            (true, _) => &with_crlf,
            (false, true) => replace,
            (false, false) => &within_line,
        };
        edited.extend([&text[done..start], new]);
        done = end;
    }
    Ok(edited + &text[done..])
}

/// New lines end as those of `text` do, unless the caller has spelled out a carriage return.
fn in_lines_of(text: &str, new: &str) -> String {
    if new.contains('\r') { new.to_owned() } else { with_line_ends_of(text, new) }
}

/// Where any of `phrases` is, in order and without overlaps.
fn places<'a>(text: &'a str, phrases: &'a [String]) -> impl Iterator<Item = Range<usize>> + 'a {
    let find = move |phrase: &str, from: usize| {
        text[from..].find(phrase).map(|at| from + at..from + at + phrase.len())
    };
    let mut next: Vec<_> = phrases.iter().map(|phrase| find(phrase, 0)).collect();
    iter::from_fn(move || {
        let place = next.iter().flatten().min_by_key(|it| it.start)?.clone();
        for (next, phrase) in next.iter_mut().zip(phrases) {
            if next.as_ref().is_some_and(|it| it.start < place.end) {
                *next = find(phrase, place.end);
            }
        }
        Some(place)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn edited(text: &str, edit: serde_json::Value) -> Result<String, String> {
        edit_text(text, &serde_json::from_value(edit).unwrap(), 100)
            .map_err(|problem| problem.detail)
    }

    #[test]
    fn find_must_match_once_unless_all_is_set() {
        assert_eq!(edited("a b a", json!({"find": "b", "replace": ""})).unwrap(), "a  a");
        assert_eq!(
            edited("a b a", json!({"find": "a", "replace": "$0", "all": true})).unwrap(),
            "$0 b $0"
        );
        assert!(
            edited("a b a", json!({"find": "a", "replace": "c"})).unwrap_err().contains("2 times")
        );
        assert!(
            edited("aaa", json!({"find": "aa", "replace": "c"})).unwrap_err().contains("2 times")
        );
        assert!(
            edited("a", json!({"find": "A", "replace": "c", "all": true}))
                .unwrap_err()
                .contains("not in")
        );
    }

    #[test]
    fn a_result_past_the_limit_is_refused() {
        let text = "a".repeat(50);
        let double = json!({"find": "a", "replace": "aa", "all": true});
        let full = edited(&text, double.clone()).unwrap();
        assert!(edited(&full, double).unwrap_err().contains("200 bytes"));
        assert!(edited(&full, json!({"append": "a"})).unwrap_err().contains("101 bytes"));
    }

    #[test]
    fn a_missing_replace_is_not_taken_for_a_deletion() {
        assert!(edited("a", json!({"find": "a"})).is_err());
    }

    #[test]
    fn a_text_with_crlf_is_matched_by_lf_and_keeps_its_line_ends() {
        let edit = json!({"find": "a\nb", "replace": "x\ny"});
        assert_eq!(edited("\u{feff}a\r\nb\r\n", edit).unwrap(), "\u{feff}x\r\ny\r\n");
    }

    #[test]
    fn new_lines_end_as_those_of_the_text() {
        assert_eq!(edited("a,1\r\n", json!({"append": "b,2\n"})).unwrap(), "a,1\r\nb,2\r\n");
        let split = json!({"find": "1", "replace": "1\nb,2"});
        assert_eq!(edited("a,1\r\n", split.clone()).unwrap(), "a,1\r\nb,2\r\n");
        assert_eq!(edited("a,1\n", split).unwrap(), "a,1\nb,2\n");
    }

    #[test]
    fn accents_match_in_both_unicode_forms() {
        let text = "U\u{308}bel, \u{dc}bel";
        let all = json!({"find": "\u{dc}bel", "replace": "gut", "all": true});
        assert_eq!(edited(text, all).unwrap(), "gut, gut");
        let one = json!({"find": "U\u{308}bel", "replace": "gut"});
        assert!(edited(text, one).unwrap_err().contains("2 times"));
    }

    #[test]
    fn mixed_line_ends_all_match_and_each_stays() {
        let text = "a\r\nb\r\na\nb\n";
        let all = json!({"find": "a\nb", "replace": "x\ny", "all": true});
        assert_eq!(edited(text, all).unwrap(), "x\r\ny\r\nx\ny\n");
        assert!(
            edited(text, json!({"find": "a\nb", "replace": ""})).unwrap_err().contains("2 times")
        );
        let to_lf = json!({"find": "\r\n", "replace": "\n", "all": true});
        assert_eq!(edited(text, to_lf).unwrap(), "a\nb\na\nb\n");
        assert_eq!(edited("a\r\nb\r\n", json!({"find": "\nb", "replace": ""})).unwrap(), "a\r\n");
    }
}
