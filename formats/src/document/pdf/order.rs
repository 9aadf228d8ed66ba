//! Mends the order of a PDF's spans where it is not the order of reading.

use std::{collections::BTreeMap, mem::take};

use super::spans::{Span, WORD_GAP};

/// So many short texts, each drawn below the last, may be a table's column.
const COLUMN_CELLS: usize = 5;
const CELL_BYTES: usize = 25;

/// The indexes of the spans, line by line from the top, and from the left.
fn by_place(spans: &[Span]) -> Vec<usize> {
    let mut places = BTreeMap::new();
    for (index, Span { place, .. }) in spans.iter().enumerate() {
        places
            .insert((place.angle, -place.baseline.round() as i32, place.left as i32, index), index);
    }
    places.into_values().collect()
}

/// Some programs draw the words of a line out of order, such as all the bold ones last.
pub fn join_neighbours(spans: &mut Vec<Span>) {
    let mut open: Option<usize> = None;
    for index in by_place(spans) {
        let place = spans[index].place;
        let gap = |left: usize| (place.left - spans[left].place.right) / place.size;
        let touches = |left: &usize| {
            spans[*left].place.is_in_line_with(&place) && (-0.2..0.6).contains(&gap(*left))
        };
        let Some(left) = open.replace(index).filter(touches) else { continue };
        let space = if gap(left) > WORD_GAP { " " } else { "" };
        let text = take(&mut spans[left].text) + space + &take(&mut spans[index].text);
        let first = left.min(index);
        spans[first] = Span { text, place: spans[left].place };
        spans[first].place.right = place.right;
        open = Some(first);
    }
    spans.retain(|span| !span.text.is_empty());
}

/// Spreadsheets draw some tables column by column, which would part the cells of a row.
pub fn sort_tables(spans: &mut Vec<Span>) {
    let is_below = |above: &Span, Span { place, .. }: &Span| {
        place.angle == above.place.angle
            && place.baseline < above.place.baseline - place.size / 2.0
            && place.left < above.place.right
            && place.right > above.place.left
    };
    let columns =
        spans.chunk_by(is_below).filter(|it| it.len() >= COLUMN_CELLS && are_cells(it.iter()));
    let ends: Vec<_> = columns.map(|it| (it[0].place, it[it.len() - 1].place, it.len())).collect();
    for (top, bottom, rows) in ends {
        let heights = bottom.baseline - bottom.size / 2.0..top.baseline + top.size / 2.0;
        let is_beside =
            |span: &Span| span.place.angle == top.angle && heights.contains(&span.place.baseline);
        let table: Vec<_> =
            by_place(spans).into_iter().filter(|it| is_beside(&spans[*it])).collect();
        // Two lists side by side, such as two addresses, are better read one after the other.
        if table.len() < rows * 3 || !are_cells(table.iter().map(|it| &spans[*it])) {
            continue;
        }
        let first = spans.iter().position(is_beside).unwrap_or(0);
        let cell = |index: &usize| Span { text: take(&mut spans[*index].text), ..spans[*index] };
        let cells: Vec<_> = table.iter().map(cell).collect();
        spans.splice(first..first, cells);
        spans.retain(|span| !span.text.is_empty());
    }
}

/// The lines of a narrow paragraph are short too, but many of them start in lower case.
fn are_cells<'a>(spans: impl Iterator<Item = &'a Span>) -> bool {
    let (mut all, mut long, mut lower) = (0, 0, 0);
    for Span { text, .. } in spans {
        all += 1;
        long += usize::from(text.len() > CELL_BYTES);
        lower += usize::from(text.starts_with(char::is_lowercase));
    }
    long * 3 < all && lower * 10 < all
}
