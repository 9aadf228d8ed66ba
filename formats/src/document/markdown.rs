//! The Markdown that every format is written to. Phrases are searched in it, so nothing is put
//! between the words of running text: no emphasis, no escapes, no marks of notes or links.

use std::collections::BTreeSet;

use unicode_normalization::char::decompose_compatible;

use super::problems;
use crate::Result;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Extracted {
    pub text: String,
    /// Says what is missing from `text`, if a part of the document could not be read.
    pub unread: Option<String>,
}

#[derive(Default)]
pub struct Markdown {
    text: String,
    limit: usize,
    /// Where the text of the cell that is being written starts. A cell has one line.
    cell: Option<usize>,
    /// If the last block was a list's item, its level and those of the items that it is under.
    levels: Vec<usize>,
    /// Headings that wait for something to stand under them.
    titles: Vec<String>,
    /// Our own labels and the descriptions of pictures do not count.
    has_text: bool,
    pub has_pictures: bool,
    pub embedded_files: usize,
    pub unread: Vec<String>,
}

/// The cells that have text, each with its column, so that a far-away cell costs little.
pub type Row = Vec<(usize, String)>;

impl Markdown {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Whether the text has room for that many more bytes.
    pub fn check_room(&self, bytes: usize) -> Result<()> {
        if self.text.len().saturating_add(bytes) > self.limit {
            return Err(problems::too_large(self.limit, "bytes of text"));
        }
        Ok(())
    }

    pub fn paragraph(&mut self, text: &str) -> Result<()> {
        self.block("", &clean(text, self.cell.is_none()), None)
    }

    pub fn heading(&mut self, level: usize, text: &str) -> Result<()> {
        let marks = if self.cell.is_some() { String::new() } else { hashes(level) };
        self.block(&marks, &clean(text, false), None)
    }

    pub fn slide(&mut self, number: usize, title: &str) -> Result<()> {
        match title {
            "" => self.label(&format!("Slide {number}")),
            _ => self.heading(2, &format!("Slide {number}: {title}")),
        }
    }

    pub fn sheet(&mut self, name: &str, is_hidden: bool) -> Result<()> {
        self.label(&format!("{name}{}", if is_hidden { " (hidden)" } else { "" }))
    }

    fn label(&mut self, text: &str) -> Result<()> {
        let had_text = self.has_text;
        self.heading(2, text)?;
        self.has_text = had_text;
        Ok(())
    }

    /// `source` is its author or its cell, or is empty.
    pub fn comment(&mut self, source: &str, text: &str) -> Result<()> {
        let sign = if source.is_empty() { "" } else { ": " };
        self.item(0, "", &format!("{source}{sign}{text}"))
    }

    /// Headers and footers, each once. A page number does not make a scan a text.
    pub fn margins(&mut self, level: usize, texts: &[String]) -> Result<()> {
        let (mut seen, had_text) = (BTreeSet::new(), self.has_text);
        self.section(level, "Headers and footers", &mut |out| {
            texts.iter().filter(|text| seen.insert(*text)).try_for_each(|it| out.paragraph(it))
        })?;
        self.has_text = had_text || texts.iter().any(|it| it.contains(char::is_alphabetic));
        Ok(())
    }

    /// Gives what `write` writes a heading, if it writes anything.
    pub fn section(
        &mut self,
        level: usize,
        title: &str,
        write: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.titles.push(hashes(level) + title);
        write(self)?;
        self.titles.pop();
        Ok(())
    }

    /// `number` is as the document shows it, such as "2." or "(b)", and empty for a bullet.
    pub fn item(&mut self, level: usize, number: &str, text: &str) -> Result<()> {
        // Markdown takes an item that skips a level for code.
        let depth = self.levels.partition_point(|above| *above < level);
        let is_plain = number.strip_suffix(['.', ')']).is_some_and(|it| it.parse::<u32>().is_ok());
        let mut marks = if self.cell.is_some() { String::new() } else { "    ".repeat(depth) };
        if !is_plain && self.cell.is_none() {
            marks += "- ";
        }
        if !number.is_empty() {
            marks += &format!("{number} ");
        }
        self.block(&marks, &clean(text, false), Some(level))
    }

    pub fn picture(&mut self, description: &str) -> Result<()> {
        let had_text = self.has_text;
        self.block("Picture: ", &clean(description, false), None)?;
        self.has_text = had_text;
        Ok(())
    }

    /// What `write` writes, as one line, which is taken out of the text again.
    pub fn line_of(&mut self, write: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<String> {
        let start = self.text.len();
        let cell = self.cell.replace(start);
        write(self)?;
        self.cell = cell;
        Ok(self.text.split_off(start))
    }

    /// The first row is the header. Rows and columns with no text are left out.
    pub fn table(&mut self, mut rows: Vec<Row>) -> Result<()> {
        let mut columns = BTreeSet::new();
        for row in &mut rows {
            row.retain_mut(|(column, text)| {
                *text = clean(text, false);
                columns.extend((!text.is_empty()).then_some(*column));
                !text.is_empty()
            });
        }
        for (index, row) in rows.iter().filter(|row| !row.is_empty()).enumerate() {
            if self.cell.is_some() {
                row.iter().try_for_each(|(_, text)| self.block("", text, None))?;
                continue;
            }
            if index == 0 {
                self.start_block(None);
            } else {
                self.text.push('\n');
            }
            let mut cells = row.iter().peekable();
            for column in &columns {
                self.text += "| ";
                if let Some((_, text)) = cells.next_if(|cell| cell.0 == *column) {
                    self.text += &text.replace('|', "\\|");
                    self.text.push(' ');
                }
            }
            self.text.push('|');
            if index == 0 {
                self.text += &format!("\n{}|", "| --- ".repeat(columns.len()));
            }
            self.check_room(0)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Extracted> {
        match self.embedded_files {
            0 => {}
            1 => self.unread.push("A file that is embedded in it is not read.".to_owned()),
            count => {
                self.unread.push(format!("{count} files that are embedded in it are not read."))
            }
        }
        if !self.has_text && self.has_pictures && self.embedded_files == 0 {
            return Err(problems::scanned());
        }
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.check_room(0)?;
        let unread = (!self.unread.is_empty()).then(|| self.unread.join(" "));
        Ok(Extracted { text: self.text, unread })
    }

    fn block(&mut self, marks: &str, text: &str, list_level: Option<usize>) -> Result<()> {
        if !text.is_empty() {
            self.start_block(list_level);
            self.text += marks;
            self.text += text;
        }
        self.check_room(0)
    }

    fn start_block(&mut self, list_level: Option<usize>) {
        if let Some(start) = self.cell {
            self.text += if self.text.len() > start { " " } else { "" };
            return;
        }
        let is_tight = list_level.is_some() && !self.levels.is_empty() && self.titles.is_empty();
        if !self.text.is_empty() {
            self.text += if is_tight { "\n" } else { "\n\n" };
        }
        for title in self.titles.drain(..) {
            self.text += &(title + "\n\n");
        }
        self.levels.retain(|above| Some(*above) < list_level);
        self.levels.extend(list_level);
        self.has_text = true;
    }
}

fn hashes(level: usize) -> String {
    "#".repeat(level.clamp(1, 6)) + " "
}

/// Single spaces, no ligatures, and none of the unseen characters that would split a word.
fn clean(text: &str, keeps_lines: bool) -> String {
    let (mut cleaned, mut gap) = (String::with_capacity(text.len()), None);
    for character in text.chars() {
        match character {
            '\n' | '\u{b}' | '\u{2028}' if keeps_lines => gap = Some('\n'),
            '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}' | '\u{fffc}' => {}
            _ if character.is_whitespace() => gap = gap.or(Some(' ')),
            _ if character.is_control() => {}
            _ => {
                cleaned.extend(gap.take().filter(|_| !cleaned.is_empty()));
                if is_ligature(character) {
                    decompose_compatible(character, |part| cleaned.push(part));
                } else {
                    cleaned.push(character);
                }
            }
        }
    }
    cleaned
}

/// Also Arabic's joined forms, and the radicals that PDFs give in place of Chinese characters.
fn is_ligature(character: char) -> bool {
    matches!(character, '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{2f00}'..='\u{2fd5}')
}

/// A paragraph's words, and the marks of its notes and links, which follow them.
#[derive(Default)]
pub struct Line {
    pub words: String,
    marks: Vec<String>,
}

impl Line {
    pub fn note(&mut self, label: &str) {
        self.marks.push(format!("[^{label}]"));
    }

    pub fn link(&mut self, address: &str) {
        let mark = format!("<{address}>");
        let is_shown =
            self.words.contains(address.trim_start_matches("mailto:").trim_end_matches('/'));
        let is_outside = address.contains("://") || address.starts_with("mailto:");
        if is_outside && !is_shown && self.marks.last() != Some(&mark) {
            self.marks.push(mark);
        }
    }

    pub fn text(self) -> String {
        self.marks.iter().fold(self.words, |text, mark| text + " " + mark)
    }
}
