//! Where two long texts differ.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline, group_diff_ops};

const CONTEXT_CHARS: usize = 80;
const CONTEXT_WORDS: usize = 6;
const RUN_CHARS: usize = 400;
const PATCH_BYTES: usize = 4000;
/// Comparing takes about 100 bytes of memory for each word.
const MOST_WORDS_COMPARED: usize = 100_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Patch {
    /// It leads back from the new text to the old, so the journal needs neither.
    Whole(Arc<[Place]>),
    /// Only the form that lists show, where the whole is too large to hold or was never stored.
    Abridged(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    line: usize,
    /// Where `added` starts in the new text, in bytes.
    at: usize,
    /// Changes that are a few words apart share a place.
    changes: usize,
    lead: String,
    pub removed: String,
    pub added: String,
    tail: String,
}

impl Patch {
    /// Compares by words, since rich text is often one long line.
    pub fn new(before: &str, after: &str) -> Self {
        let (start, end) = common_ends(before, after);
        let [old, new] = [before, after].map(|text| words(&text[start..text.len() - end]));
        let deadline = Instant::now() + Duration::from_millis(300);
        let diff = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
        let [old, new] = [&old, &new].map(|words| offsets(start, words));
        let (mut places, mut passed, mut line) = (Vec::new(), 0, 1);
        for ops in group_diff_ops(diff, CONTEXT_WORDS) {
            let mut differing = ops.iter().filter(|op| op.tag() != DiffTag::Equal);
            let (Some(first), [opening, ..], [.., closing]) =
                (differing.next(), &ops[..], &ops[..])
            else {
                continue;
            };
            let last = differing.next_back().unwrap_or(first);
            let (from, to) = (old[first.old_range().start], old[last.old_range().end]);
            let at = new[first.new_range().start];
            let (removed, added) = (&before[from..to], &after[at..new[last.new_range().end]]);
            // One word can be a megabyte long.
            let (front, back) = match removed.len().min(added.len()) > RUN_CHARS {
                true => common_bytes(removed, added),
                false => (0, 0),
            };
            let lead = &before[old[opening.old_range().start]..from + front];
            let lead = &lead[lead.char_indices().nth_back(CONTEXT_CHARS).map_or(0, |(at, _)| at)..];
            let shown_from = from + front - lead.len();
            line += before[passed..shown_from].matches('\n').count();
            passed = shown_from;
            let tail = &before[to - back..old[closing.old_range().end]];
            places.push(Place {
                line,
                at: at + front,
                changes: ops.iter().filter(|op| op.tag() != DiffTag::Equal).count(),
                lead: lead.to_owned(),
                removed: removed[front..removed.len() - back].to_owned(),
                added: added[front..added.len() - back].to_owned(),
                tail: tail.chars().take(CONTEXT_CHARS).collect(),
            });
        }
        Self::Whole(places.into())
    }

    pub fn places(&self) -> Option<&[Place]> {
        if let Self::Whole(places) = self { Some(places) } else { None }
    }

    /// How many separate changes it has, if that is known.
    pub fn changes(&self) -> Option<usize> {
        Some(self.places()?.iter().map(|place| place.changes).sum())
    }

    /// About the memory that it takes.
    pub fn size(&self) -> usize {
        let size = |it: &Place| 300 + it.removed.len() + it.added.len();
        self.places().unwrap_or_default().iter().map(size).sum()
    }

    /// The old text. `after` must be the new one.
    pub fn revert(&self, after: &str) -> Option<String> {
        let (mut before, mut done) = (String::with_capacity(after.len()), 0);
        for place in self.places()? {
            before.extend([after.get(done..place.at)?, &place.removed]);
            done = place.at + place.added.len();
        }
        Some(before + after.get(done..)?)
    }

    /// A text of a few kilobytes, and whether anything is left out of it.
    pub fn abridged(&self) -> (String, bool) {
        let places = match self {
            Self::Whole(places) => places,
            Self::Abridged(text) => {
                return (
                    text.clone(),
                    text.contains(" more characters …]") || text.ends_with("more places @@\n"),
                );
            }
        };
        let (mut text, mut is_cut) = (String::new(), false);
        for (index, place) in places.iter().enumerate() {
            if text.len() > PATCH_BYTES {
                return (text + &format!("@@ and {} more places @@\n", places.len() - index), true);
            }
            place.write(&mut text, |run| {
                let short = shortened(run, RUN_CHARS);
                is_cut |= short != run;
                short.split_terminator('\n').map(String::from).collect()
            });
        }
        (text, is_cut)
    }

    /// Every changed character. A run that ends in a line break has an empty last line.
    pub fn whole(&self) -> Option<String> {
        let mut text = String::new();
        for place in self.places()? {
            place.write(&mut text, |run| run.split('\n').map(String::from).collect());
        }
        Some(text)
    }
}

impl Place {
    fn write(&self, text: &mut String, mut lines: impl FnMut(&str) -> Vec<String>) {
        text.push_str(&format!("@@ line {} @@\n", self.line));
        let runs = [(" ", &self.lead), ("-", &self.removed), ("+", &self.added), (" ", &self.tail)];
        for (sign, run) in runs.into_iter().filter(|(_, run)| !run.is_empty()) {
            lines(run).iter().for_each(|line| text.extend([sign, line, "\n"]));
        }
    }
}

/// Where each word starts, and where the last one ends.
fn offsets(start: usize, words: &[&str]) -> Vec<usize> {
    let ends = words.iter().scan(start, |at, word| {
        *at += word.len();
        Some(*at)
    });
    [start].into_iter().chain(ends).collect()
}

/// The bytes of the whole characters that both texts start with, and end with.
fn common_bytes(a: &str, b: &str) -> (usize, usize) {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    }
    let front = shared(a.chars().zip(b.chars()));
    (front, shared(a[front..].chars().rev().zip(b[front..].chars().rev())))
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

/// At most `most` characters of the two ends, with a mark for the rest.
pub fn shortened(text: &str, most: usize) -> String {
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

    fn patch(before: &str, after: &str) -> String {
        Patch::new(before, after).abridged().0
    }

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
    fn one_character_in_a_huge_word_is_one_small_place() {
        let before = "x".repeat(1 << 20);
        let after = format!("{}é{}", &before[..500_000], &before[500_001..]);
        let patch = Patch::new(&before, &after);
        assert!(crate::to_json(&patch).len() < 400);
        assert_eq!(patch.revert(&after), Some(before));
    }

    #[test]
    fn any_patch_leads_back_to_the_old_text() {
        use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
        let mut random = SmallRng::seed_from_u64(7);
        let long = "ő".repeat(450);
        let parts = ["a", "b ", "\n", "\r\n", "<p>", "é", " ", "word word word word ", &long];
        for _ in 0..500 {
            let count = random.random_range(0..60);
            let old: Vec<_> = (0..count).map(|_| *parts.choose(&mut random).unwrap()).collect();
            let mut new = old.clone();
            for _ in 0..random.random_range(1..5) {
                let at = random.random_range(0..=new.len());
                let end = new.len().min(at + random.random_range(0..3));
                new.splice(at..end, parts.choose(&mut random).copied().filter(|_| random.random()));
            }
            let (before, after) = (old.concat(), new.concat());
            assert_eq!(Patch::new(&before, &after).revert(&after), Some(before));
        }
    }
}
