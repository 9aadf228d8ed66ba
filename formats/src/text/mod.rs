//! A file's text, and phrases in it as a reader sees them.

mod encoding;
mod html;
mod matcher;
mod names;
mod replace;
#[cfg(test)]
mod tests;
mod view;

pub use encoding::{Decoded, Encoding, check_encoding, decode, is_binary};
pub use html::{begins_with_tag, is_html_name};
pub use matcher::{MAX_PHRASE_BYTES, Matcher, Obstacle, Place, Syntax, excerpt};
pub use names::{is_document_name, may_be_text, syntax_characters};
pub use replace::{MAX_SKIPPED, Replaced, Skipped, with_line_ends_of};

/// Gives equal texts for those that differ only in letter case, or in how their accents are encoded.
pub fn folded(text: &str) -> String {
    unicode_normalization::UnicodeNormalization::nfc(&*text.to_lowercase()).collect()
}
