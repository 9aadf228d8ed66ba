//! Finds the paragraphs and tables of a PDF's page. It keeps the order in which they are drawn,
//! which is nearly always the order of reading, also in columns.

use super::{
    order,
    spans::{Placed, Span, marker},
};

pub enum Piece {
    /// Its lines are parted by line feeds.
    Paragraph { text: String, size: f32 },
    /// Each cell with its column.
    Table(Vec<Vec<(usize, String)>>),
}

/// Lines below each other: a paragraph or a cell.
struct Block {
    text: String,
    left: f32,
    right: f32,
    top: f32,
    last_line: Placed,
}

pub fn arrange(mut spans: Vec<Span>) -> Vec<Piece> {
    order::join_neighbours(&mut spans);
    order::sort_tables(&mut spans);
    spans.iter_mut().for_each(Span::settle);
    let mut pieces = Vec::new();
    let is_table_row = |row: &Vec<Block>| row.len() > 1;
    let rows = rows(spans);
    for group in rows.chunk_by(|above, row| {
        is_table_row(above) && is_table_row(row) && row[0].is_close_below(above)
    }) {
        pieces.push(match group {
            [row] => Piece::Paragraph {
                text: row.iter().map(|it| it.text.as_str()).collect::<Vec<_>>().join(" "),
                size: row.iter().map(|it| it.last_line.size).fold(f32::MAX, f32::min),
            },
            _ => table(group),
        });
    }
    pieces
}

/// Blocks that stand side by side are a row.
fn rows(spans: Vec<Span>) -> Vec<Vec<Block>> {
    let mut rows: Vec<Vec<Block>> = Vec::new();
    let mut spans = spans.into_iter().peekable();
    while let Some(span) = spans.next() {
        let place = span.place;
        let starts_row = spans.peek().is_some_and(|next| {
            next.place.is_in_line_with(&place) && next.place.left - place.right > place.size * 2.0
        });
        let is_in_table = rows.len() > 1 && rows[rows.len() - 2].len() > 1;
        if let Some(row) = rows.last_mut()
            && let Some((block, before)) = row.split_last_mut()
        {
            // What starts under an earlier cell does not go on with the last one.
            let leaves_cell = before.last().is_some_and(|cell| {
                place.left < cell.right
                    && (is_in_table || block.left - cell.right > place.size * 2.0)
            });
            if block.last_line.is_in_line_with(&place) && place.left < block.right {
                block.add(' ', &span);
                continue;
            }
            if !starts_row && !leaves_cell && block.goes_on_with(&span) {
                block.add('\n', &span);
                continue;
            }
            if block.is_left_of(&place) {
                row.push(Block::new(span));
                continue;
            }
        }
        rows.push(vec![Block::new(span)]);
    }
    rows
}

impl Block {
    fn new(Span { text, place }: Span) -> Self {
        Self { text, left: place.left, right: place.right, top: place.baseline, last_line: place }
    }

    fn add(&mut self, gap: char, span: &Span) {
        self.text.push(gap);
        self.text += &span.text;
        (self.left, self.right) =
            (self.left.min(span.place.left), self.right.max(span.place.right));
        if gap == '\n' {
            self.last_line = span.place;
        } else {
            self.last_line.right = self.last_line.right.max(span.place.right);
        }
    }

    fn is_left_of(&self, place: &Placed) -> bool {
        let heights = self.last_line.baseline - place.size * 0.6..self.top + place.size * 1.5;
        place.angle == self.last_line.angle
            && place.left >= self.right
            && heights.contains(&place.baseline)
    }

    fn is_close_below(&self, row: &[Self]) -> bool {
        let bottom = row.iter().map(|it| it.last_line.baseline).fold(f32::MAX, f32::min);
        (0.0..self.last_line.size * 4.0).contains(&(bottom - self.top))
    }

    fn goes_on_with(&self, Span { text, place }: &Span) -> bool {
        let last = self.last_line;
        let drop = (last.baseline - place.baseline) / last.size;
        let ends_sentence = self.text.ends_with(['.', ':', ';', '!', '?']);
        let is_short = last.right < self.right.max(place.right) - last.size * 5.0;
        let is_long = last.right - last.left > last.size * 20.0;
        let first_marker = |text: &str| marker(text.split(' ').next()?).map(str::is_empty);
        let starts_item = first_marker(text).is_some_and(|is_bullet| {
            is_bullet || ends_sentence || is_short || first_marker(&self.text).is_some()
        });
        let is_alike = place.angle == last.angle
            && (place.size / last.size - 1.0).abs() < 0.1
            && (place.is_bold == last.is_bold || is_long && !is_short);
        // Lines may be double spaced, where only a sentence that goes on tells.
        let widest_drop = if is_long && !is_short && !ends_sentence { 2.6 } else { 1.6 };
        is_alike
            && (0.5..widest_drop).contains(&drop)
            && place.left < self.right
            && place.right > self.left
            && !(starts_item || ends_sentence && is_short)
    }
}

/// The fullest row gives the columns, and a cell that is under none of them gives another.
fn table(rows: &[Vec<Block>]) -> Piece {
    let overlap =
        |cell: &Block, (left, right): (f32, f32)| cell.right.min(right) - cell.left.max(left);
    let fullest = rows.iter().rev().max_by_key(|row| row.len());
    let mut columns: Vec<_> = fullest.into_iter().flatten().map(|it| (it.left, it.right)).collect();
    // A header at the left of its column need not be above the figures at the right.
    for row in rows.iter().filter(|row| Some(row.len()) == fullest.map(Vec::len)) {
        for (index, cell) in row.iter().enumerate() {
            let wider = (columns[index].0.min(cell.left), columns[index].1.max(cell.right));
            let is_free = (index == 0 || columns[index - 1].1 < wider.0)
                && columns.get(index + 1).is_none_or(|next| wider.1 < next.0);
            if is_free {
                columns[index] = wider;
            }
        }
    }
    for cell in rows.iter().flatten() {
        if columns.iter().all(|column| overlap(cell, *column) < 0.0) {
            columns.insert(columns.partition_point(|it| it.0 < cell.left), (cell.left, cell.right));
        }
    }
    let mut table = Vec::new();
    for row in rows {
        let mut cells: Vec<(usize, String)> = Vec::new();
        for (index, cell) in row.iter().enumerate() {
            let is_full = row.len() == columns.len();
            let under = columns.iter().position(|column| overlap(cell, *column) >= 0.0);
            let column = under.filter(|_| !is_full).unwrap_or(index);
            match cells.last_mut() {
                Some((last, text)) if *last >= column => *text += &format!(" {}", cell.text),
                _ => cells.push((column, cell.text.clone())),
            }
        }
        table.push(cells);
    }
    Piece::Table(table)
}
