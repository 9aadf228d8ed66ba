//! Writes a PDF's paragraphs as running text, with headings told by their size.

use std::collections::{BTreeMap, HashSet};

use super::{layout::Piece, spans::marker};
use crate::{Result, document::markdown::Markdown};

const HEADING_BYTES: usize = 200;
const HYPHENS: [char; 2] = ['-', '\u{2010}'];

pub fn write(pieces: Vec<Piece>, out: &mut Markdown) -> Result<()> {
    let pieces = rejoined(pieces);
    let (mut words, mut amounts) = (HashSet::new(), BTreeMap::new());
    for piece in &pieces {
        if let Piece::Paragraph { text, size } = piece {
            *amounts.entry(size.round() as u32).or_insert(0) += text.len();
            add_whole_words(text, &mut words);
        }
    }
    let usual = amounts.iter().rev().max_by_key(|it| it.1).map_or(0, |it| *it.0);
    for piece in &pieces {
        match piece {
            Piece::Table(rows) => {
                let cell = |(column, text): &(usize, String)| (*column, one_line(text, &words));
                out.table(rows.iter().map(|row| row.iter().map(cell).collect()).collect())?;
            }
            Piece::Paragraph { text, size } => {
                let (text, size) = (one_line(text, &words), size.round() as u32);
                let item =
                    text.split_once(' ').and_then(|(first, rest)| Some((marker(first)?, rest)));
                let is_heading = size as f32 > usual as f32 * 1.15
                    && text.len() < HEADING_BYTES
                    && text.contains(char::is_alphabetic);
                match item {
                    Some(("", rest)) => out.item(0, "", rest)?,
                    _ if is_heading => out.heading(amounts.range(size..).count().min(3), &text)?,
                    Some((number, rest)) => out.item(0, number, rest)?,
                    None => out.paragraph(&text)?,
                }
            }
        }
    }
    Ok(())
}

/// Joins a sentence that goes on in the next column or on the next page.
fn rejoined(mut pieces: Vec<Piece>) -> Vec<Piece> {
    pieces.dedup_by(|next, last| match (last, next) {
        (Piece::Paragraph { text, size }, Piece::Paragraph { text: rest, size: rest_size })
            if (*size - *rest_size).abs() < 0.5
                && text.len() > 40
                && text.ends_with(|it: char| it.is_alphabetic() || it == ',' || it == '-')
                && rest.starts_with(char::is_lowercase)
                && rest.split(' ').next().and_then(marker).is_none() =>
        {
            *text += &format!("\n{rest}");
            true
        }
        _ => false,
    });
    pieces
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphabetic() || HYPHENS.contains(&letter)
}

/// Not the halves of a word that the end of a line has split.
fn add_whole_words<'a>(text: &'a str, words: &mut HashSet<&'a str>) {
    let mut is_second_half = false;
    for word in text.split(|it| !is_in_word(it)).filter(|it| !it.is_empty()) {
        let is_first_half = word.ends_with(HYPHENS);
        if !is_first_half && !is_second_half {
            words.insert(word);
        }
        is_second_half = is_first_half;
    }
}

fn one_line(lines: &str, words: &HashSet<&str>) -> String {
    let mut text = String::with_capacity(lines.len());
    for line in lines.split('\n') {
        let stem = text.strip_suffix(HYPHENS).filter(|it| it.ends_with(char::is_alphanumeric));
        // Chinese and Japanese have no spaces, and their lines end anywhere.
        let is_unspaced = |it| matches!(it, '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}');
        if let Some(stem) = stem {
            let first = stem.rsplit(|it| !is_in_word(it)).next().unwrap_or_default();
            let second = line.split(|it| !is_in_word(it)).next().unwrap_or_default();
            if is_split_word(first, second, words) {
                text.pop();
            }
        } else if !(text.ends_with('\u{ad}')
            || text.ends_with(is_unspaced) && line.starts_with(is_unspaced))
        {
            text += if text.is_empty() { "" } else { " " };
        }
        text += line;
    }
    text
}

/// "agree-ment" loses its hyphen and "well-known" keeps it. The rest of the document tells which.
fn is_split_word(first: &str, second: &str, words: &HashSet<&str>) -> bool {
    let has = |word: &str| words.contains(word) || words.contains(word.to_lowercase().as_str());
    !first.is_empty()
        && !second.is_empty()
        && (has(&format!("{first}{second}"))
            || second.starts_with(char::is_lowercase)
                && !has(&format!("{first}-{second}"))
                && !(has(first) && has(second)))
}
