//! An Excel workbook (.xlsx): a table for each sheet, hidden ones too, and what floats above it.

use std::io::Cursor;

use calamine::{DataRef, Reader, Xlsx};
use memchr::memmem;

use super::{
    drawing,
    figures::{date, number},
    markdown::{Markdown, Row},
    package::{self, Part},
    problems::broken,
    xml::{self, Element},
};
use crate::Result;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub fn read(bytes: &[u8], part: Part, out: &mut Markdown) -> Result<()> {
    // calamine unpacks without a limit, so each part that it reads is unpacked here first.
    for link in part.links.iter().filter(|it| matches!(&*it.kind, "sharedStrings" | "styles")) {
        if part.package.has(&link.target) {
            part.package.bytes(&link.target)?;
        }
    }
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(broken)?;
    for sheet in part.root.all("sheet") {
        let Some((name, path)) = sheet.value("name").zip(part.target(sheet, "id")) else {
            continue;
        };
        out.sheet(name, sheet.value("state").is_some_and(|state| state != "visible"))?;
        let margins = margins(&part.package.bytes(path)?);
        if part.links.iter().any(|link| link.target == path && link.kind == "worksheet") {
            let rows = rows(&mut workbook, name, out)?;
            out.table(rows)?;
        }
        let links = part.package.links(path)?;
        package::note_contents(&links, out);
        part.package.visit_all(&links, &["drawing"], out, &mut |part, out| {
            drawing::shapes(part, part.root, out)
        })?;
        out.section(3, "Comments", &mut |out| {
            let has_threads = links.iter().any(|link| link.kind == "threadedComment");
            part.package.visit_all(
                &links,
                &["comments", "threadedComment"],
                out,
                &mut |part, out| comments(part, has_threads, out),
            )
        })?;
        out.margins(3, &margins)?;
    }
    Ok(())
}

fn rows(workbook: &mut Workbook, name: &str, out: &Markdown) -> Result<Vec<Row>> {
    let mut reader = workbook.worksheet_cells_reader(name).map_err(broken)?;
    let code = |style: &calamine::Style| Some(style.number_format.as_ref()?.format_code.clone());
    let codes: Vec<_> = reader.styles().iter().map(|it| code(it).unwrap_or_default()).collect();
    let (mut rows, mut row, mut last, mut bytes) = (Vec::new(), Row::new(), (0, 0), 0);
    while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(broken)? {
        let text = match cell.get_value() {
            DataRef::Empty => continue,
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                text.clone()
            }
            DataRef::SharedString(text) => (*text).to_owned(),
            DataRef::Bool(value) => value.to_string().to_uppercase(),
            DataRef::Int(value) => value.to_string(),
            DataRef::Float(value) => number(*value, codes.get(style).map_or("", String::as_str)),
            DataRef::DateTime(value) => date(value),
            DataRef::Error(error) => error.to_string(),
        };
        let place = cell.get_position();
        if place.0 != last.0 || place.1 <= last.1 {
            rows.push(std::mem::take(&mut row));
        }
        (last, bytes) = (place, bytes + text.len() + 2);
        out.check_room(bytes)?;
        row.push((place.1 as usize, text));
    }
    rows.push(row);
    Ok(rows)
}

fn comments(part: Part, has_threads: bool, out: &mut Markdown) -> Result<()> {
    let authors = part.root.all("author");
    for comment in part.root.all("comment") {
        // A thread is stored a second time, for older programs, under such an author.
        let author = comment.number("authorId").and_then(|index| authors.get(index)?.text());
        if !(has_threads && author.is_some_and(|it| it.starts_with("tc="))) {
            out.comment(comment.value("ref").unwrap_or_default(), &comment.text_of("t"))?;
        }
    }
    for comment in part.root.all("threadedComment") {
        out.comment(comment.value("ref").unwrap_or_default(), &comment.text_of("text"))?;
    }
    Ok(())
}

/// The headers and footers are cut out of a sheet's XML, which may be too large for a tree.
fn margins(sheet: &[u8]) -> Vec<String> {
    let mut found = Vec::new();
    let tail = &sheet[memmem::rfind(sheet, b"sheetData").unwrap_or(0)..];
    for piece in String::from_utf8_lossy(tail).split('<') {
        let Some((tag, text)) = piece.split_once('>') else { continue };
        let name = tag.split(' ').next().and_then(|it| it.rsplit(':').next()).unwrap_or_default();
        let place = name.strip_suffix("Header").or(name.strip_suffix("Footer"));
        if matches!(place, Some("odd" | "even" | "first"))
            && let Ok(tree) = xml::parse(&format!("<t>{text}</t>"))
        {
            found.push(without_codes(&tree.root().text_of("t")));
        }
    }
    found
}

/// A header has codes such as `&L` for its left part, `&"Arial,Bold"`, `&12` and `&KFF0000`.
fn without_codes(header: &str) -> String {
    let (mut text, mut rest) = (String::new(), header.chars().peekable());
    while let Some(character) = rest.next() {
        if character != '&' {
            text.push(character);
            continue;
        }
        match rest.next() {
            Some('&') => text.push('&'),
            Some('L' | 'C' | 'R') => text.push(' '),
            Some('"') => drop(rest.find(|it| *it == '"')),
            Some('K') => drop(rest.nth(5)),
            Some('0'..='9') => while rest.next_if(char::is_ascii_digit).is_some() {},
            _ => {}
        }
    }
    text
}
