//! Finds a literal phrase as a reader would.

use std::{iter, ops::Range, sync::Arc};

use memchr::memmem::Finder;
use unicode_normalization::char::is_combining_mark;

use super::{
    html::Part,
    view::{BOUNDARY, Layer, Piece, Pieces, is_accent},
};
use crate::{Error, Result};

const MAX_PHRASE_BYTES: usize = 32 * 1024;
/// Markup within a place can make it far longer than its phrase.
const MOST_EXCERPT_BYTES: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Plain,
    /// Text that a layout has broken into lines, as in a PDF. Any white space matches a space.
    Prose,
    /// `in_markup` also looks in tags, attribute values, comments, scripts and styles.
    Html {
        in_markup: bool,
    },
}

/// Why a place cannot be changed. It displays as a sentence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    SplitByTag,
    TagName,
    /// Depends on the replacement, so `find` never gives it.
    BreaksMarkup,
}

impl std::fmt::Display for Obstacle {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::SplitByTag => "The phrase is split by a tag.",
            Self::TagName => "The phrase is in the name of a tag or an attribute.",
            Self::BreaksMarkup => "The replacement would break the markup around the phrase.",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// In bytes of the source.
    pub range: Range<usize>,
    /// `None` if the place can be replaced.
    pub obstacle: Option<Obstacle>,
    pub(super) part: Part,
}

/// Cheap to clone.
#[derive(Debug, Clone)]
pub struct Matcher {
    plain: Arc<Needle>,
    prose: Arc<Needle>,
    html: Arc<Needle>,
    ignore_case: bool,
}

impl Matcher {
    pub fn new(find: &str, ignore_case: bool, whole_word: bool) -> Result<Self> {
        if find.len() > MAX_PHRASE_BYTES {
            let message = format!("The phrase to find is over {MAX_PHRASE_BYTES} bytes long.");
            return Err(Error::too_large(message));
        }
        let plain = Pieces::new(find, Layer::Plain, ignore_case).into_view();
        if plain.is_empty() || plain.contains(BOUNDARY) {
            return Err(Error::invalid("The phrase to find is empty, or is not visible text."));
        }
        let html =
            Pieces::new(&html_escape::encode_text(find), Layer::Shown, ignore_case).into_view();
        let needle = |view: &str| Arc::new(Needle::new(view, whole_word));
        let prose = needle(&Pieces::new(find, Layer::Prose, ignore_case).into_view());
        Ok(Self { plain: needle(&plain), prose, html: needle(&html), ignore_case })
    }

    /// The places, in the order of the text. Those that can be replaced do not overlap.
    pub fn find<'a>(&'a self, text: &'a str, syntax: Syntax) -> impl Iterator<Item = Place> + 'a {
        let layer = match syntax {
            Syntax::Plain => Layer::Plain,
            Syntax::Prose => Layer::Prose,
            Syntax::Html { .. } => Layer::Shown,
        };
        let mut shown = self.find_in(text, layer).peekable();
        let in_markup = syntax == Syntax::Html { in_markup: true };
        let markup = in_markup.then(|| self.find_in(text, Layer::Markup));
        let mut markup = markup.into_iter().flatten().peekable();
        iter::from_fn(move || {
            let next_shown = shown.peek().map_or(usize::MAX, |place| place.range.start);
            markup.next_if(|place| place.range.start < next_shown).or_else(|| shown.next())
        })
    }

    pub(super) fn find_in<'a>(
        &'a self,
        text: &'a str,
        layer: Layer,
    ) -> impl Iterator<Item = Place> + 'a {
        let needle = match layer {
            Layer::Plain => &self.plain,
            Layer::Prose => &self.prose,
            Layer::Shown | Layer::Markup => &self.html,
        };
        let pieces = || Pieces::new(text, layer, self.ignore_case);
        let view = pieces().into_view();
        let piece = Piece { source: 0..0, part: Part::Text, divisible: false };
        let mut cursor = Cursor { pieces: pieces(), piece, seen: 0..0, scratch: String::new() };
        let mut from = 0;
        iter::from_fn(move || {
            loop {
                let found = needle.find(&view, from)?;
                from = found.end;
                if let Some((range, part)) = cursor.locate(&found) {
                    let obstacle = match part {
                        Part::Tag(_) if layer == Layer::Shown => Some(Obstacle::SplitByTag),
                        Part::Tag(_) if !view[found].contains(['<', '=']) => {
                            Some(Obstacle::TagName)
                        }
                        _ => None,
                    };
                    return Some(Place { range, obstacle, part });
                }
            }
        })
    }
}

/// The start of a place in `text`, with up to `context` characters on each side.
pub fn excerpt<'a>(text: &'a str, range: &Range<usize>, context: usize) -> &'a str {
    let before = text[..range.start].char_indices().rev().take(context).last();
    let end = text.ceil_char_boundary(range.end.min(range.start + MOST_EXCERPT_BYTES));
    let after = text[end..].char_indices().nth(context);
    &text[before.map_or(range.start, |(at, _)| at)..after.map_or(text.len(), |(at, _)| end + at)]
}

/// A phrase as it stands in a view.
#[derive(Debug)]
struct Needle {
    finder: Finder<'static>,
    /// The least distance between two occurrences.
    period: usize,
    starts_word: bool,
    ends_word: bool,
}

impl Needle {
    fn new(view: &str, whole_word: bool) -> Self {
        let bytes = view.as_bytes();
        let period = (1..bytes.len()).find(|shift| bytes.starts_with(&bytes[*shift..]));
        Self {
            finder: Finder::new(bytes).into_owned(),
            period: period.unwrap_or(bytes.len()),
            starts_word: whole_word && !view.starts_with(char::is_whitespace),
            ends_word: whole_word && !view.ends_with(char::is_whitespace),
        }
    }

    fn find(&self, view: &str, mut from: usize) -> Option<Range<usize>> {
        let (bytes, needle) = (view.as_bytes(), self.finder.needle());
        loop {
            let mut start = from + self.finder.find(&bytes[from..])?;
            // Overlapping occurrences are checked by their new bytes alone, to stay linear.
            loop {
                let end = start + needle.len();
                if self.fits_between(&view[..start], &view[end..]) {
                    return Some(start..end);
                }
                if !bytes[end..].starts_with(&needle[needle.len() - self.period..]) {
                    break;
                }
                start += self.period;
            }
            from = start + 1;
        }
    }

    fn fits_between(&self, before: &str, after: &str) -> bool {
        let in_word = |c: char| c.is_alphanumeric() || c == '_' || is_combining_mark(c);
        // The range has the vowels and final consonants of Korean syllables.
        let in_letter = |c: char| is_accent(c) || ('\u{1160}'..='\u{11FF}').contains(&c);
        !(after.starts_with(in_letter)
            || self.starts_word && before.ends_with(in_word)
            || self.ends_word && after.starts_with(in_word))
    }
}

/// Walks the source forward, to tell where a range of its view came from.
struct Cursor<'a> {
    pieces: Pieces<'a>,
    piece: Piece,
    /// Where `piece` is in the view.
    seen: Range<usize>,
    scratch: String,
}

impl Cursor<'_> {
    /// `None` for a range that has only half of a character. One of mixed parts counts as a tag.
    fn locate(&mut self, found: &Range<usize>) -> Option<(Range<usize>, Part)> {
        while self.seen.end <= found.start {
            self.advance()?;
        }
        let start = self.in_source(found.start)?;
        let mut part = self.piece.part;
        while self.seen.end < found.end {
            self.advance()?;
            if self.piece.part != part {
                part = Part::Tag(super::html::Flow::Inline);
            }
        }
        Some((start..self.in_source(found.end)?, part))
    }

    fn in_source(&self, at: usize) -> Option<usize> {
        if at == self.seen.end {
            return Some(self.piece.source.end);
        }
        let offset = at - self.seen.start;
        (offset == 0 || self.piece.divisible).then_some(self.piece.source.start + offset)
    }

    fn advance(&mut self) -> Option<()> {
        self.scratch.clear();
        self.piece = self.pieces.write_next(&mut self.scratch)?;
        self.seen = self.seen.end..self.seen.end + self.scratch.len();
        Some(())
    }
}
