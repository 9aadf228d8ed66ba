//! Cuts HTML into text and markup, by position, so that an edit can leave all other bytes alone.

use std::{borrow::Cow, ops::Range};

use memchr::{memchr, memchr_iter, memmem};

/// Elements that part the words on their two sides. Any other is inline, as in a browser.
const BLOCKS: &str = "address article aside blockquote body button caption center dd details \
    dialog div dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hgroup \
    hr html iframe img input label legend li main menu nav ol optgroup option p pre section select \
    summary table tbody td textarea tfoot th thead title tr ul";

/// The longest is `&CounterClockwiseContourIntegral;`.
const MAX_ENTITY_BYTES: usize = 33;

/// Whether a text that is not declared to be HTML should be taken for it.
pub fn begins_with_tag(text: &str) -> bool {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}');
    let Some(rest) = text.strip_prefix('<') else { return false };
    // A Markdown link such as <https://example.com> or <ann@example.com> is no tag.
    let after_name = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '-');
    let is_tag = rest.starts_with(|c: char| c.is_ascii_alphabetic())
        && after_name.starts_with(['>', '/', ' ', '\t', '\r', '\n']);
    (is_tag || rest.starts_with(['!', '?'])) && rest.contains('>')
}

/// What the entity at the start of `text` stands for, and its length.
pub fn entity(text: &str) -> Option<(Cow<'_, str>, usize)> {
    let length = text.bytes().take(MAX_ENTITY_BYTES).position(|byte| byte == b';')? + 1;
    let entity = Some(&text[..length]).filter(|entity| !entity[1..].contains('&'))?;
    let decoded = html_escape::decode_html_entities(entity);
    match decoded.as_bytes() {
        // Browsers read the numbers 128 to 159 as Windows-1252.
        [0xC2, byte @ 0x80..=0x9F] => {
            Some((encoding_rs::WINDOWS_1252.decode(&[*byte]).0.into_owned().into(), length))
        }
        _ => (decoded != entity).then_some((decoded, length)),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Text,
    /// A tag, or what is before, between or after its attribute values.
    Tag(Flow),
    Value {
        quoted: bool,
    },
    /// A comment, or the content of a script or a style.
    Code,
}

/// What a tag does to the text around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Inline,
    LineBreak,
    Block,
}

#[derive(Clone, Copy)]
enum State {
    Text,
    Tag,
    Value(Option<u8>),
}

pub struct Parts<'a> {
    html: &'a [u8],
    at: usize,
    state: State,
    /// The name of the last start tag, or nothing after an end tag.
    element: &'a [u8],
}

impl<'a> Parts<'a> {
    pub fn new(html: &'a str) -> Self {
        Self { html: html.as_bytes(), at: 0, state: State::Text, element: b"" }
    }

    fn in_text(&mut self, rest: &'a [u8]) -> (Part, usize) {
        let element = std::mem::take(&mut self.element);
        let is = |name: &str| element.eq_ignore_ascii_case(name.as_bytes());
        let is_code = is("script") || is("style");
        if is_code || is("textarea") || is("title") {
            let closes = |at: &usize| {
                rest[*at..].starts_with(b"</")
                    && tag_name(&rest[at + 2..]).eq_ignore_ascii_case(element)
            };
            let length = memchr_iter(b'<', rest).find(closes).unwrap_or(rest.len());
            return (if is_code { Part::Code } else { Part::Text }, length);
        }
        let opens = |at: &usize| {
            matches!(rest.get(at + 1), Some(b'a'..=b'z' | b'A'..=b'Z' | b'/' | b'!' | b'?'))
        };
        let length = memchr_iter(b'<', rest).find(opens).unwrap_or(rest.len());
        let through = |end: &[u8]| memmem::find(rest, end).map_or(rest.len(), |at| at + end.len());
        match rest {
            // WordPress keeps the address of an embed so.
            _ if is("div") && is_address(rest[..length].trim_ascii()) => {
                (Part::Value { quoted: true }, length)
            }
            _ if length > 0 => (Part::Text, length),
            [_, b'!', b'-', b'-', ..] => (Part::Code, through(b"-->")),
            [_, b'!' | b'?', ..] => (Part::Code, through(b">")),
            [_, b'/', name @ ..] => (Part::Tag(flow(tag_name(name))), self.in_tag(rest)),
            _ => {
                self.element = tag_name(&rest[1..]);
                let flow = if is_footnote_mark(rest) { Flow::Block } else { flow(self.element) };
                (Part::Tag(flow), self.in_tag(rest))
            }
        }
    }

    /// Goes to the end of the tag, or to the start of its next value.
    fn in_tag(&mut self, rest: &[u8]) -> usize {
        self.state = State::Text;
        let Some(at) = memchr::memchr2(b'>', b'=', rest) else { return rest.len() };
        if rest[at] == b'>' {
            return at + 1;
        }
        let value = rest[at + 1..].trim_ascii_start();
        let quote = value.first().copied().filter(|byte| b"\"'".contains(byte));
        self.state = State::Value(quote);
        rest.len() - value.len() + usize::from(quote.is_some())
    }
}

impl Iterator for Parts<'_> {
    type Item = (Part, Range<usize>);

    fn next(&mut self) -> Option<Self::Item> {
        let rest = Some(&self.html[self.at..]).filter(|rest| !rest.is_empty())?;
        let (part, length) = match self.state {
            State::Text => self.in_text(rest),
            State::Tag => (Part::Tag(Flow::Inline), self.in_tag(rest)),
            State::Value(quote) => {
                self.state = State::Tag;
                let end = match quote {
                    Some(quote) => memchr(quote, rest),
                    None => rest.iter().position(|it| it.is_ascii_whitespace() || *it == b'>'),
                };
                (Part::Value { quoted: quote.is_some() }, end.unwrap_or(rest.len()))
            }
        };
        self.at += length;
        Some((part, self.at - length..self.at))
    }
}

fn is_address(text: &[u8]) -> bool {
    (text.starts_with(b"https://") || text.starts_with(b"http://"))
        && !text.iter().any(u8::is_ascii_whitespace)
}

/// A raised link is no part of the word that it follows.
fn is_footnote_mark(rest: &[u8]) -> bool {
    let inside = || memchr(b'>', rest).and_then(|end| rest[end + 1..].strip_prefix(b"<"));
    tag_name(&rest[1..]).eq_ignore_ascii_case(b"sup")
        && inside().is_some_and(|inside| tag_name(inside).eq_ignore_ascii_case(b"a"))
}

fn tag_name(rest: &[u8]) -> &[u8] {
    let ends = |byte: &u8| byte.is_ascii_whitespace() || b"/>".contains(byte);
    rest.split(ends).next().unwrap_or_default()
}

fn flow(name: &[u8]) -> Flow {
    static NAMES: std::sync::LazyLock<Vec<&str>> =
        std::sync::LazyLock::new(|| BLOCKS.split(' ').collect());
    let lower_case = || name.iter().map(u8::to_ascii_lowercase);
    match NAMES.binary_search_by(|block| block.bytes().cmp(lower_case())) {
        Ok(_) => Flow::Block,
        Err(_) if name.eq_ignore_ascii_case(b"br") => Flow::LineBreak,
        Err(_) => Flow::Inline,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::is_html_name;

    #[test]
    fn every_block_is_found() {
        assert!(BLOCKS.split(' ').all(|name| flow(name.to_uppercase().as_bytes()) == Flow::Block));
    }

    #[test]
    fn html_is_told_by_its_start_or_its_name() {
        assert!(
            ["\n<p>a", "<!DOCTYPE html>", "<h1 id=a>", "<br/>"].into_iter().all(begins_with_tag)
        );
        let plain = ["a <p>", "<3 you>", "<https://a.example>", "<ann@a.example>", "<p"];
        assert!(!plain.into_iter().any(begins_with_tag));
        assert_eq!(["a.HTM", "a.html", "html"].map(is_html_name), [true, true, false]);
    }
}
