//! A text as a reader sees it, in which a phrase can be found by comparing bytes.
//!
//! No table maps the view back to the source, since that would be many times the text's size.
//! The source is walked a second time instead, and only if there is a match.

use std::ops::Range;

use unicode_normalization::char::{canonical_combining_class, decompose_canonical};

use super::html::{self, Flow, Part, Parts};

/// Stands where no phrase can run across. Unicode keeps it for such use within a program.
pub const BOUNDARY: char = '\u{FFFF}';

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    Plain,
    /// Plain, but any run of white space is one space, and quotes and hyphens are a keyboard's.
    Prose,
    /// What a browser shows of HTML.
    Shown,
    /// The rest of HTML.
    Markup,
}

/// A stretch of the source.
#[derive(Clone)]
pub struct Piece {
    pub source: Range<usize>,
    pub part: Part,
    /// Each of its bytes is one byte of the view, so a match may begin or end inside it.
    pub divisible: bool,
}

pub struct Pieces<'a> {
    source: &'a str,
    layer: Layer,
    ignore_case: bool,
    parts: Option<Parts<'a>>,
    part: Part,
    /// What is left of the current part.
    rest: Range<usize>,
    after_space: bool,
}

impl<'a> Pieces<'a> {
    pub fn new(source: &'a str, layer: Layer, ignore_case: bool) -> Self {
        let parts = matches!(layer, Layer::Shown | Layer::Markup).then(|| Parts::new(source));
        let rest = 0..if parts.is_some() { 0 } else { source.len() };
        Self { source, layer, ignore_case, parts, part: Part::Text, rest, after_space: false }
    }

    pub fn into_view(mut self) -> String {
        let mut view = String::with_capacity(self.source.len());
        while self.write_next(&mut view).is_some() {}
        sort_accents(view)
    }

    /// Adds the next piece to the view.
    pub fn write_next(&mut self, view: &mut String) -> Option<Piece> {
        while self.rest.is_empty() {
            (self.part, self.rest) = self.parts.as_mut()?.next()?;
        }
        let rest = &self.source[self.rest.clone()];
        let is_hidden = (self.layer == Layer::Markup) == (self.part == Part::Text);
        let ordinary = if is_hidden { 0 } else { self.ordinary_length(rest.as_bytes()) };
        let length = if is_hidden {
            match self.part {
                Part::Text | Part::Tag(Flow::Block) => self.write(BOUNDARY, view),
                Part::Tag(Flow::LineBreak) => self.write(' ', view),
                _ => {}
            }
            rest.len()
        } else if ordinary > 0 {
            let start = view.len();
            view.push_str(&rest[..ordinary]);
            if self.ignore_case {
                view[start..].make_ascii_lowercase();
            }
            self.after_space = view.ends_with(' ');
            ordinary
        } else {
            self.write_special(rest, view)?
        };
        self.rest.start += length;
        let source = self.rest.start - length..self.rest.start;
        Some(Piece { source, part: self.part, divisible: ordinary > 0 })
    }

    /// How many bytes at the start go into the view as they are, but for their case.
    fn ordinary_length(&self, rest: &[u8]) -> usize {
        let is_special = |at: &usize| match rest[*at] {
            b'\r' | 0x80.. => true,
            _ if self.layer == Layer::Plain => false,
            b'\\' => self.layer == Layer::Prose,
            b' ' => *at == 0 || rest.get(at + 1).is_some_and(u8::is_ascii_whitespace),
            byte => matches!(byte, b'&' | b'\t'..=b'\r'),
        };
        (0..rest.len()).find(is_special).unwrap_or(rest.len())
    }

    /// Writes one entity, line end, run of white space or character, and gives its length.
    fn write_special(&mut self, rest: &str, view: &mut String) -> Option<usize> {
        let first = rest.chars().next()?;
        if first == '&'
            && self.parts.is_some()
            && self.part != Part::Code
            && let Some((decoded, length)) = html::entity(rest)
        {
            decoded.chars().for_each(|character| self.write(character, view));
            return Some(length);
        }
        // Markdown escapes this sign in a table's cell.
        if self.layer == Layer::Prose && rest.starts_with("\\|") {
            self.write('|', view);
            return Some(2);
        }
        self.write(first, view);
        Some(if self.layer != Layer::Plain && first.is_ascii_whitespace() {
            rest.len() - rest.trim_ascii_start().len()
        } else if rest.starts_with("\r\n") {
            2
        } else {
            first.len_utf8()
        })
    }

    fn write(&mut self, character: char, view: &mut String) {
        let character = match character {
            // A soft hyphen and the spaces of no width.
            '\u{AD}' | '\u{200B}' | '\u{2060}' | '\u{FEFF}' => return,
            '\u{A0}' | '\u{2000}'..='\u{200A}' | '\u{202F}' => ' ',
            '\t'..='\r' if self.layer != Layer::Plain => ' ',
            '\r' => '\n',
            '\u{2018}'..='\u{201B}' if self.layer == Layer::Prose => '\'',
            '\u{201C}'..='\u{201F}' if self.layer == Layer::Prose => '"',
            '\u{2010}'..='\u{2014}' if self.layer == Layer::Prose => '-',
            other => other,
        };
        let is_collapsed = character == ' ' && self.after_space && self.layer != Layer::Plain;
        self.after_space = character == ' ';
        if !is_collapsed {
            decompose_canonical(character, |part| match part {
                'ς' if self.ignore_case => view.push('σ'),
                _ if self.ignore_case => view.extend(part.to_lowercase()),
                _ => view.push(part),
            });
        }
    }
}

pub fn is_accent(character: char) -> bool {
    character >= '\u{300}' && canonical_combining_class(character) != 0
}

/// Puts the accents of each letter in Unicode's order. No letter changes its position.
fn sort_accents(view: String) -> String {
    use unicode_normalization::{UnicodeNormalization, is_nfd};
    if view.is_ascii() || is_nfd(&view) { view } else { view.nfd().collect() }
}
