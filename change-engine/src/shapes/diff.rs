//! What a write changes, in a form short enough to read.

use std::time::Duration;

use cms_client::{ContentType, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use similar::{ChangeTag, TextDiff};

use super::item::value_json;
use crate::scope::Scope;

/// A text longer than this is shown as a patch.
const LONG_TEXT_CHARS: usize = 500;
const CONTEXT_CHARS: usize = 40;
const RUN_CHARS: usize = 400;
const PATCH_BYTES: usize = 4000;
const CONTEXT_WORDS: usize = 6;
/// Comparing takes about 100 bytes of memory for each word.
const MOST_WORDS_COMPARED: usize = 100_000;

/// One value that changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    pub field: String,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub before: Option<serde_json::Value>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub after: Option<serde_json::Value>,
    /// For long text, in place of before and after: lines that start with - are removed, with +
    /// added, and with a space unchanged. Each place starts with a line of @@.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

/// Tells a null that is there from a property that is not.
fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<serde_json::Value>, D::Error> {
    Deserialize::deserialize(from).map(Some)
}

impl Difference {
    pub fn new(field: impl Into<String>, before: impl Serialize, after: impl Serialize) -> Self {
        let (before, after) = (serde_json::json!(before), serde_json::json!(after));
        Self { field: field.into(), before: Some(before), after: Some(after), patch: None }
    }

    pub fn patched(field: impl Into<String>, patch: String) -> Self {
        Self { field: field.into(), before: None, after: None, patch: Some(patch) }
    }
}

/// A [`Difference`] as the journal keeps it, before it is known who reads it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delta {
    /// Short values of a field. The paths of references in them are not for every reader.
    Field {
        name: String,
        before: Value,
        after: Value,
    },
    Plain(Difference),
}

impl Delta {
    pub fn new(field: impl Into<String>, before: impl Serialize, after: impl Serialize) -> Self {
        Self::Plain(Difference::new(field, before, after))
    }

    pub fn show(&self, content_type: &ContentType, scope: &Scope) -> Difference {
        match self {
            Self::Plain(difference) => difference.clone(),
            Self::Field { name, before, after } => {
                let [before, after] = [before.clone(), after.clone()].map(|mut value| {
                    scope.mask(&mut value);
                    value_json(value, content_type.field(name))
                });
                Difference::new(name, before, after)
            }
        }
    }
}

pub fn is_long(value: &Value) -> bool {
    value.as_text().chars().nth(LONG_TEXT_CHARS).is_some()
}

/// Compares by words, since rich text is often one long line.
pub fn patch(before: &str, after: &str) -> String {
    let (start, end) = common_ends(before, after);
    let [old, new] = [before, after].map(|text| words(&text[start..text.len() - end]));
    let diff = TextDiff::configure().timeout(Duration::from_millis(300)).diff_slices(&old, &new);
    let places = diff.grouped_ops(CONTEXT_WORDS);
    let mut patch = String::new();
    let (mut passed, mut line) = (0, 1 + before[..start].matches('\n').count());
    for (index, place) in places.iter().enumerate() {
        if patch.len() > PATCH_BYTES {
            patch.push_str(&format!("@@ and {} more places @@\n", places.len() - index));
            break;
        }
        let start = place.first().map_or(passed, |op| op.old_range().start);
        line += old[passed..start].iter().filter(|word| word.ends_with('\n')).count();
        passed = start;
        patch.push_str(&format!("@@ line {line} @@\n"));
        let changes: Vec<_> = place.iter().flat_map(|op| diff.iter_changes(op)).collect();
        let text = |changes: &[similar::Change<&str>], without: ChangeTag| -> String {
            let kept = changes.iter().filter(|change| change.tag() != without);
            kept.map(|change| change.value()).collect()
        };
        let differs = |change: &similar::Change<&str>| change.tag() != ChangeTag::Equal;
        let first = changes.iter().position(differs).unwrap_or(0);
        let end = changes.iter().rposition(differs).map_or(first, |last| last + 1);
        for (sign, text, most) in [
            (' ', text(&changes[..first], ChangeTag::Insert), 2 * CONTEXT_CHARS),
            ('-', text(&changes[first..end], ChangeTag::Insert), RUN_CHARS),
            ('+', text(&changes[first..end], ChangeTag::Delete), RUN_CHARS),
            (' ', text(&changes[end..], ChangeTag::Insert), 2 * CONTEXT_CHARS),
        ] {
            for line in shortened(&text, most).split_terminator('\n') {
                patch.push_str(&format!("{sign}{line}\n"));
            }
        }
    }
    patch
}

fn ends_word(character: char) -> bool {
    character.is_whitespace() || character == '>'
}

/// The bytes at the start and at the end that both texts share, less some words of context.
fn common_ends(a: &str, b: &str) -> (usize, usize) {
    fn shared<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> usize {
        let count = pairs.clone().take_while(|(a, b)| a == b).count();
        pairs.take(count.saturating_sub(CONTEXT_WORDS)).map(|(word, _)| word.len()).sum()
    }
    let [a_words, b_words] = [a, b].map(|text| text.split_inclusive(ends_word));
    let start = shared(a_words.zip(b_words));
    let [a_words, b_words] = [a, b].map(|text| text[start..].split_inclusive(ends_word).rev());
    (start, shared(a_words.zip(b_words)))
}

/// All that follows the last word that can be compared counts as one.
fn words(text: &str) -> Vec<&str> {
    let mut words: Vec<_> = text.split_inclusive(ends_word).take(MOST_WORDS_COMPARED).collect();
    let rest = &text[words.iter().map(|word| word.len()).sum()..];
    words.extend(Some(rest).filter(|rest| !rest.is_empty()));
    words
}

fn shortened(text: &str, most: usize) -> String {
    let count = text.chars().count();
    if count <= most {
        return text.to_owned();
    }
    let start: String = text.chars().take(most / 2).collect();
    let end: String = text.chars().skip(count - most / 2).collect();
    format!("{start}[… {} more characters …]{end}", count - most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_of_one_long_line_shows_just_the_place() {
        let before = format!("{}old name {}", "é ".repeat(5000), "ü ".repeat(5000));
        let patch = patch(&before, &before.replace("old", "new"));
        assert_eq!(patch, "@@ line 1 @@\n é é é é é é \n-old \n+new \n name ü ü ü ü ü \n");
    }

    #[test]
    fn a_patch_says_how_much_would_be_lost() {
        let patch = patch(&"word ".repeat(10_000), "short");
        assert!(patch.contains("[… 49600 more characters …]") && patch.ends_with("+short\n"));
        assert!(patch.len() < 600);
    }

    #[test]
    fn a_patch_counts_the_places_that_it_leaves_out() {
        let before: String =
            (0..400).map(|n| format!("Nimbus {}\n", format!("w{n} ").repeat(20))).collect();
        let patch = patch(&before, &before.replace("Nimbus", "Cirrus"));
        assert!(patch.len() < 2 * PATCH_BYTES && patch.ends_with("more places @@\n"), "{patch}");
    }

    #[test]
    fn a_patch_finds_the_place_and_its_line_far_into_a_huge_text() {
        let half = "a b\n".repeat(300_000);
        let patch = patch(&format!("{half}old\n{half}"), &format!("{half}two words\n{half}"));
        assert_eq!(
            patch,
            "@@ line 299998 @@\n a b\n a b\n a b\n-old\n+two words\n a b\n a b\n a b\n"
        );
    }

    #[test]
    fn a_null_value_survives_being_stored() {
        let difference = Difference::new("Status", (), "active");
        assert_eq!(
            serde_json::from_str::<Difference>(&crate::to_json(&difference)).unwrap(),
            difference
        );
    }
}
