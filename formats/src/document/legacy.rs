//! The formats of Office 97 to 2003 (.doc, .xls and .ppt), which undoc reads.

use memchr::memmem;
use undoc::{Block, ErrorKind, FormatType, ListType, Paragraph, Table, model::RevisionType};

use super::{
    markdown::{Line, Markdown, Row},
    problems,
};
use crate::Result;

pub fn read(bytes: &[u8], out: &mut Markdown) -> Result<()> {
    let document = undoc::parse_bytes(bytes).map_err(|error| match error.kind() {
        ErrorKind::Encrypted => problems::locked(),
        // A locked .docx is in the old container too, which some programs write in their own way.
        _ if memmem::find(bytes, b"E\0n\0c\0r\0y\0p\0t\0e\0d\0P\0a\0c\0k").is_some() => {
            problems::locked()
        }
        ErrorKind::UnsupportedFormat if !error.to_string().contains("could not be read") => {
            problems::not_read("in an old Office format, or is an Outlook message", ".pdf")
        }
        _ => problems::broken(error),
    })?;
    for (index, section) in document.sections.iter().enumerate() {
        match document.format {
            FormatType::Xls => out.sheet(section.name.as_deref().unwrap_or_default(), false)?,
            FormatType::Ppt => out.slide(index + 1, "")?,
            _ => {}
        }
        for block in &section.content {
            match block {
                Block::Paragraph(it) => paragraph(it, document.format == FormatType::Ppt, out)?,
                Block::Table(it) => table(it, out)?,
                Block::Note { label, content } => {
                    let text = out.line_of(&mut |out| paragraphs(content, out))?;
                    out.paragraph(&format!("[^{label}]: {text}"))?;
                }

                _ => {}
            }
        }
        let notes = section.notes.as_deref().unwrap_or_default();
        out.section(3, "Notes", &mut |out| paragraphs(notes, out))?;
    }
    let unread = "In this old format, comments, headers, footers, text boxes, pictures and embedded \
                  files may be left out.";
    out.unread.push(unread.to_owned());
    Ok(())
}

fn paragraphs(paragraphs: &[Paragraph], out: &mut Markdown) -> Result<()> {
    paragraphs.iter().try_for_each(|it| paragraph(it, false, out))
}

fn paragraph(paragraph: &Paragraph, is_on_slide: bool, out: &mut Markdown) -> Result<()> {
    let mut line = Line::default();
    for run in paragraph.runs.iter().filter(|run| run.revision != RevisionType::Deleted) {
        line.words += &run.text;
        line.words += if run.line_break || run.page_break { "\n" } else { "" };
        line.link(run.hyperlink.as_deref().unwrap_or_default());
        run.note.iter().for_each(|label| line.note(label));
    }

    match (usize::from(paragraph.heading.level()), &paragraph.list_info) {
        (level @ 1.., _) => out.heading(if is_on_slide { 3 } else { level }, &line.text()),
        (_, Some(list)) if list.list_type != ListType::None => {
            let number = list.number.filter(|_| list.list_type == ListType::Numbered);
            let number = number.map(|it| format!("{it}.")).unwrap_or_default();
            out.item(list.level.into(), &number, &line.text())
        }
        _ => out.paragraph(&line.text()),
    }
}

fn table(source: &Table, out: &mut Markdown) -> Result<()> {
    let mut rows = Vec::new();
    // For each column, the first row that no merged cell from above covers.
    let mut free_from: Vec<usize> = Vec::new();
    for (index, row) in source.rows.iter().enumerate() {
        let (mut cells, mut column) = (Row::new(), 0);
        for cell in &row.cells {
            while free_from.get(column).is_some_and(|free| *free > index) {
                column += 1;
            }
            let text = out.line_of(&mut |out| {
                paragraphs(&cell.content, out)?;
                cell.nested_tables.iter().try_for_each(|it| table(it, out))
            })?;
            cells.push((column, text));
            let end = column + cell.col_span.clamp(1, 1000) as usize;
            free_from.resize(free_from.len().max(end), 0);
            free_from[column..end].fill(index + cell.row_span as usize);
            column = end;
        }
        rows.push(cells);
    }
    out.table(rows)
}
