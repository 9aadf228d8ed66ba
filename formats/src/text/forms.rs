//! Texts that read the same and are encoded differently. A Mac stores "Ü" as "U" and an accent.

use std::{borrow::Cow, iter};

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// The text in Unicode's composed form, NFC.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        return text.into();
    }
    text.nfc().collect::<String>().into()
}

/// Gives equal texts for those that differ only in letter case, or in how their accents are encoded.
pub fn folded(text: &str) -> String {
    composed(&text.to_lowercase()).into_owned()
}

/// The text with the accents taken off its Latin letters.
pub fn unaccented(text: &str) -> String {
    let plain = |letter: char| letter.nfd().next().filter(char::is_ascii).unwrap_or(letter);
    composed(text).chars().map(plain).collect()
}

/// The text itself, and then its composed and its decomposed form where those differ from it.
pub fn unicode_forms(text: &str) -> Vec<String> {
    let mut forms = vec![text.to_owned()];
    if !text.is_ascii() {
        for form in [text.nfc().collect(), text.nfd().collect()] {
            if !forms.contains(&form) {
                forms.push(form);
            }
        }
    }
    forms
}

/// The names that look like this one but have another kind of space, as a Mac's screenshots do.
pub fn look_alikes(name: &str) -> Vec<String> {
    const UNBREAKABLE: [&str; 2] = ["\u{202F}", "\u{A0}"];
    const MOST_SPACES: usize = 8;
    let with_one = name.rmatch_indices(' ').take(MOST_SPACES).flat_map(|(at, _)| {
        UNBREAKABLE.map(|space| [&name[..at], space, &name[at + 1..]].concat())
    });
    let with_none = iter::once(name.replace(char::is_whitespace, " "));
    with_none.chain(with_one).filter(|other| other != name).collect()
}
