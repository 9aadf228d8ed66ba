//! Joins a PDF's glyphs to spans: the words of a line, up to a gap as wide as a table's.

use unicode_normalization::char::compose;

/// These are in units of the font's size.
pub const WORD_GAP: f32 = 0.14;
const SPACED_LETTERS_GAP: f32 = 0.4;
const CELL_GAP: f32 = 1.0;
const MARKER_GAP: f32 = 4.0;

/// Stands for a gap that may part words or only letters, until its whole span tells.
const NARROW: char = '\u{2009}';

/// Measured along the text's own line, and upwards from it.
#[derive(Clone, Copy)]
pub struct Placed {
    pub angle: i32,
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    pub size: f32,
    pub is_bold: bool,
}

impl Placed {
    /// A raised or lowered letter is still in its line.
    pub fn is_in_line_with(&self, other: &Self) -> bool {
        self.angle == other.angle
            && (self.baseline - other.baseline).abs() < self.size.max(other.size) * 0.6
    }
}

pub struct Span {
    pub text: String,
    pub place: Placed,
}

#[derive(Default)]
pub struct Spans {
    spans: Vec<Span>,
    /// The last glyph that was not a space.
    last: Option<Placed>,
    /// The middle of a space that was drawn since.
    space: Option<f32>,
}

impl Spans {
    pub fn add(&mut self, text: &str, glyph: Placed) {
        if text.trim().is_empty() && !text.is_empty() {
            self.space = self.space.or(Some(glyph.left.midpoint(glyph.right)));
            return;
        }
        let (last, space) = (self.last.replace(glyph), self.space.take());
        if let Some((span, last)) = self.spans.last_mut().zip(last)
            && last.is_in_line_with(&glyph)
        {
            let gap = (glyph.left - last.right) / glyph.size.max(last.size);
            let covers = glyph.left < last.left.midpoint(last.right) && glyph.right > last.left;
            // Bold is sometimes made by drawing a letter twice.
            if (glyph.left - last.left).abs() < (last.right - last.left) * 0.2
                && span.text.ends_with(text)
            {
                return;
            }
            if covers && put_accent(&mut span.text, text) {
                span.place.right = span.place.right.max(glyph.right);
                return;
            }
            let is_near = gap < CELL_GAP || gap < MARKER_GAP && marker(&span.text).is_some();
            if is_near && (gap > -1.0 || covers) {
                // Some programs draw spaces that the next letter covers.
                let is_spaced = space.is_some_and(|middle| glyph.left >= middle);
                if (gap > WORD_GAP || is_spaced) && !text.is_empty() {
                    span.text.push(if is_spaced || gap > SPACED_LETTERS_GAP {
                        ' '
                    } else {
                        NARROW
                    });
                }
                // A span may start with a large initial, a bullet or a note's number.
                if span.text.trim_end().chars().nth(1).is_none() {
                    span.place = Placed { left: span.place.left, right: span.place.right, ..glyph };
                } else if glyph.size > span.place.size {
                    (span.place.size, span.place.baseline) = (glyph.size, glyph.baseline);
                }
                span.place.right = span.place.right.max(glyph.right);
                span.place.is_bold &= glyph.is_bold;
                return push(&mut span.text, text);
            }
        }
        let mut span = Span { text: String::new(), place: glyph };
        push(&mut span.text, text);
        self.spans.push(span);
    }

    pub fn finish(mut self) -> Vec<Span> {
        self.spans.retain(|span| !span.text.is_empty());
        // A shadow is the same text once more.
        self.spans.dedup_by(|next, last| {
            next.text == last.text
                && next.place.is_in_line_with(&last.place)
                && (next.place.left - last.place.left).abs() < last.place.size * 0.3
        });
        self.spans
    }
}

impl Span {
    /// Decides what needs the whole span: which gaps are spaces, and which way it reads.
    pub fn settle(&mut self) {
        let (gaps, letters) =
            (self.text.matches(NARROW).count(), self.text.matches(char::is_alphabetic).count());
        let are_letters_spaced = gaps > 2
            && gaps * 3 > letters
            && !self.text.contains(char::is_numeric)
            && self.text.split([' ', NARROW]).all(|it| it.chars().count() < 4);
        self.text = self.text.replace(NARROW, if are_letters_spaced { "" } else { " " });
        if self.text.contains(is_right_to_left) {
            self.text = in_reading_order(&self.text);
        }
    }
}

/// The letters of a right-to-left ligature are turned, since their whole line is turned later.
fn push(line: &mut String, text: &str) {
    if text.starts_with(is_right_to_left) {
        line.extend(text.chars().rev())
    } else {
        line.push_str(text)
    }
}

/// The number that a list's item starts with, or an empty one for a bullet.
pub fn marker(word: &str) -> Option<&str> {
    let mut letters = word.chars();
    if let (Some(sign), None) = (letters.next(), letters.next()) {
        // Symbol fonts give their bullets as private characters.
        return ("•◦▪■●○‣·-–*".contains(sign) || ('\u{f000}'..'\u{f100}').contains(&sign))
            .then_some("");
    }
    let count = word.strip_suffix(['.', ')'])?;
    let count = count.strip_prefix('(').unwrap_or(count);
    let is_number = (1..=2).contains(&count.len()) && count.bytes().all(|it| it.is_ascii_digit());
    let is_letter = word.ends_with(')') && matches!(count.as_bytes(), [b'a'..=b'z']);
    (is_number || is_letter).then_some(word)
}

/// TeX draws an accent and its letter as two glyphs in one place, in either order.
fn put_accent(line: &mut String, next: &str) -> bool {
    let mark = |accent| {
        let marks = "\u{300}\u{301}\u{302}\u{303}\u{304}\u{306}\u{307}\u{308}\u{30a}\u{30b}\u{30c}\u{327}\u{328}";
        "`´ˆ˜¯˘˙¨˚˝ˇ¸˛".chars().zip(marks.chars()).find(|it| it.0 == accent).map(|it| it.1)
    };
    let joined = |letter, accent| compose(if letter == 'ı' { 'i' } else { letter }, mark(accent)?);
    let Some((last, next)) = line.chars().next_back().zip(next.parse().ok()) else { return false };
    let Some(letter) = joined(last, next).or(joined(next, last)) else { return false };
    line.pop();
    line.push(letter);
    true
}

fn is_right_to_left(letter: char) -> bool {
    matches!(letter, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
        && !letter.is_numeric()
}

/// Hebrew and Arabic are drawn from the left, like the numbers and Latin words among them.
fn in_reading_order(drawn: &str) -> String {
    let is_other = |it: char| it.is_alphanumeric() && !is_right_to_left(it);
    let mut letters: Vec<char> = drawn.chars().collect();
    let is_mostly = drawn.matches(is_right_to_left).count() >= drawn.matches(is_other).count();
    if is_mostly {
        letters.reverse();
    }
    let is_turned = |it: &char| if is_mostly { is_other(*it) } else { is_right_to_left(*it) };
    for run in letters.split_mut(|it| if is_mostly { is_right_to_left(*it) } else { is_other(*it) })
    {
        if let Some((first, last)) =
            run.iter().position(is_turned).zip(run.iter().rposition(is_turned))
        {
            run[first..=last].reverse();
        }
    }
    letters.into_iter().collect()
}
