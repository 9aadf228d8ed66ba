//! Puts a replacement in the places that a matcher finds.

use super::{
    html::Part,
    matcher::{Matcher, Obstacle, Place, Syntax, excerpt},
    view::Layer,
};
use crate::{Error, Result};

/// How many of a text's skipped places are described. All are counted.
pub const MAX_SKIPPED: usize = 20;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Replaced {
    /// `None` if nothing changed.
    pub text: Option<String>,
    /// A place that already reads as the replacement does not count.
    pub changed: usize,
    /// The first of the places that could not be changed.
    pub skipped: Vec<Skipped>,
    pub skipped_count: usize,
    /// The places that `in_markup` would add, such as addresses.
    pub left_in_markup: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Skipped {
    pub reason: Obstacle,
    pub excerpt: String,
}

impl Matcher {
    /// Refuses a result of over `max_bytes`, before it makes room for it.
    pub fn replace(
        &self,
        text: &str,
        syntax: Syntax,
        replacement: &str,
        max_bytes: usize,
    ) -> Result<Replaced> {
        let mut replaced = Replaced::default();
        if syntax == (Syntax::Html { in_markup: false }) {
            let places = self.find_in(text, Layer::Markup);
            replaced.left_in_markup = places.filter(|place| place.obstacle.is_none()).count();
        }
        let spellings = std::cell::LazyCell::new(|| Spellings::new(text, syntax, replacement));
        let mut size = text.len();
        for place in self.find(text, syntax) {
            match spellings.at(text, &place) {
                Ok(new) if *new == text[place.range.clone()] => {}
                Ok(new) => {
                    replaced.changed += 1;
                    size = (size - place.range.len()).saturating_add(new.len());
                }
                Err(reason) => {
                    replaced.skipped_count += 1;
                    if replaced.skipped.len() < MAX_SKIPPED {
                        let excerpt = excerpt(text, &place.range, 30).to_owned();
                        replaced.skipped.push(Skipped { reason, excerpt });
                    }
                }
            }
        }
        if replaced.changed == 0 {
            return Ok(replaced);
        }
        if size > max_bytes {
            return Err(Error::too_large(format!(
                "The text would be {size} bytes long after the replacement, and the limit is \
                 {max_bytes}."
            )));
        }
        let (mut result, mut copied) = (String::with_capacity(size), 0);
        for place in self.find(text, syntax) {
            if let Ok(new) = spellings.at(text, &place) {
                result.extend([&text[copied..place.range.start], new]);
                copied = place.range.end;
            }
        }
        replaced.text = Some(result + &text[copied..]);
        Ok(replaced)
    }
}

/// `new` with its lines ended as the first line of `text` is. A text of one line leaves it as is.
pub fn with_line_ends_of(text: &str, new: &str) -> String {
    let Some(at) = memchr::memchr2(b'\r', b'\n', text.as_bytes()) else { return new.to_owned() };
    let line_end = if text[at..].starts_with("\r\n") { "\r\n" } else { &text[at..=at] };
    new.replace("\r\n", "\n").replace(['\r', '\n'], line_end)
}

/// The replacement as each part of a text needs it.
struct Spellings {
    is_html: bool,
    raw: String,
    text: String,
    quoted: String,
    unquoted: String,
}

impl Spellings {
    fn new(text: &str, syntax: Syntax, replacement: &str) -> Self {
        let raw = with_line_ends_of(text, replacement);
        Self {
            is_html: matches!(syntax, Syntax::Html { .. }),
            text: html_escape::encode_text(&raw).into_owned(),
            quoted: html_escape::encode_quoted_attribute(&raw).into_owned(),
            unquoted: html_escape::encode_unquoted_attribute(&raw).into_owned(),
            raw,
        }
    }

    fn at(&self, text: &str, place: &Place) -> Result<&str, Obstacle> {
        if let Some(obstacle) = place.obstacle {
            return Err(obstacle);
        }
        let (before, old) = (&text[..place.range.start], &text[place.range.clone()]);
        let (spelling, is_safe) = match place.part {
            Part::Text if !self.is_html => (&self.raw, true),
            // After a bare "<", a letter would open a tag.
            Part::Text => (&self.text, !before.ends_with('<')),
            Part::Value { quoted: true } => (&self.quoted, true),
            // With nothing left of its value, an attribute would take the next one for it.
            Part::Value { quoted: false } => (&self.unquoted, !self.raw.is_empty()),
            // Nothing can be escaped here, so the delimiters must stay as they are.
            Part::Tag(_) | Part::Code => (&self.raw, delimiters(old).eq(delimiters(&self.raw))),
        };
        if is_safe { Ok(spelling) } else { Err(Obstacle::BreaksMarkup) }
    }
}

fn delimiters(code: &str) -> impl Iterator<Item = &str> {
    code.matches(['<', '>', '"', '\'', '`', '\\'])
}
