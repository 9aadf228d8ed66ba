//! A Word document (.docx): its body, then its notes, comments, headers and footers.

use super::{
    drawing,
    markdown::{Line, Markdown, Row},
    numbering::{Numbering, Place},
    package::Part,
    xml::{Element, Node},
};
use crate::Result;

pub fn read(part: Part, out: &mut Markdown) -> Result<()> {
    let mut numbering = Numbering::default();
    part.visit_all(&["styles", "numbering"], &mut Markdown::default(), &mut |part, _| {
        numbering.read_styles(part.root);
        numbering.read_lists(part.root);
        Ok(())
    })?;
    let numbering = &mut numbering;
    Reader { part, numbering }.blocks(part.root, out)?;
    part.visit_all(&["footnotes", "endnotes"], out, &mut |part, out| {
        for note in part.root.children().filter(Node::is_element) {
            let text = Reader { part, numbering }.line_of(note, out)?;
            if !text.is_empty() {
                out.paragraph(&format!("[^{}]: {text}", note_label(note)))?;
            }
        }
        Ok(())
    })?;
    out.section(2, "Comments", &mut |out| {
        part.visit_all(&["comments"], out, &mut |part, out| {
            for comment in part.root.all("comment") {
                let text = Reader { part, numbering }.line_of(comment, out)?;
                out.comment(comment.value("author").unwrap_or_default(), &text)?;
            }
            Ok(())
        })
    })?;
    let mut margins = Vec::new();
    part.visit_all(&["header", "footer"], out, &mut |part, out| {
        margins.push(Reader { part, numbering }.line_of(part.root, out)?);
        Ok(())
    })?;
    out.margins(2, &margins)
}

/// Of a note or a reference to it. Footnotes and endnotes are counted apart.
fn note_label(node: Node) -> String {
    let series = if node.name().starts_with("endnote") { "e" } else { "" };
    format!("{series}{}", node.value("id").unwrap_or_default())
}

/// Deleted text, the second form of what is given in two, a word's reading aid, and settings.
fn is_left_out(node: Node) -> bool {
    matches!(node.name(), "del" | "moveFrom" | "Fallback" | "rt" | "pPr" | "rPr" | "sdtPr")
}

struct Reader<'a, 'n> {
    part: Part<'a>,
    numbering: &'n mut Numbering,
}

impl<'a> Reader<'a, '_> {
    fn line_of(&mut self, node: Node<'a, 'a>, out: &mut Markdown) -> Result<String> {
        out.line_of(&mut |out| self.blocks(node, out))
    }

    fn blocks(&mut self, node: Node<'a, 'a>, out: &mut Markdown) -> Result<()> {
        match node.name() {
            "p" => self.paragraph(node, out),
            "tbl" => {
                let mut rows = Vec::new();
                self.rows(node, &mut rows, &mut 0, out)?;
                out.table(rows)
            }
            "docPr" | "chart" | "relIds" => drawing::shapes(self.part, node, out),
            "textpath" => out.paragraph(node.value("string").unwrap_or_default()),
            _ if is_left_out(node) => Ok(()),
            _ => node.children().try_for_each(|child| self.blocks(child, out)),
        }
    }

    /// Rows and cells may each be wrapped, as in a form's controls.
    fn rows(
        &mut self,
        parent: Node<'a, 'a>,
        rows: &mut Vec<Row>,
        column: &mut usize,
        out: &mut Markdown,
    ) -> Result<()> {
        for node in parent.children().filter(|it| !is_left_out(*it)) {
            let span = |path| Some(node.at(path)?.number("val")?.min(1000));
            if node.name() == "tr" {
                rows.push(Row::new());
                *column = span(&["trPr", "gridBefore"]).unwrap_or(0);
            }
            if let ("tc", Some(row)) = (node.name(), rows.last_mut()) {
                row.push((*column, self.line_of(node, out)?));
                *column += span(&["tcPr", "gridSpan"]).unwrap_or(1).max(1);
            } else {
                self.rows(node, rows, column, out)?;
            }
        }
        Ok(())
    }

    fn paragraph(&mut self, node: Node<'a, 'a>, out: &mut Markdown) -> Result<()> {
        let (mut line, mut boxes) = (Line::default(), Vec::new());
        self.words(node, &mut line, &mut boxes);
        let text = line.text();
        let is_deleted = node.at(&["pPr", "rPr"]).is_some_and(|it| it.children().any(is_left_out));
        if !(is_deleted && text.is_empty()) {
            match self.numbering.place(node) {
                _ if text.trim().is_empty() => {}
                Place { heading: Some(level), item } => {
                    out.heading(level, &format!("{} {text}", item.unwrap_or_default().1))?;
                }
                Place { item: Some((level, number)), .. } => out.item(level, &number, &text)?,
                _ => out.paragraph(&text)?,
            }
        }
        boxes.into_iter().try_for_each(|node| self.blocks(node, out))
    }

    /// What floats in a paragraph goes to `boxes`, so that it does not part a sentence.
    fn words(&self, parent: Node<'a, 'a>, line: &mut Line, boxes: &mut Vec<Node<'a, 'a>>) {
        for node in parent.children() {
            match node.name() {
                "t" => line.words += node.text().unwrap_or_default(),
                "tab" | "ptab" => line.words.push(' '),
                "br" | "cr" => line.words.push('\n'),
                "noBreakHyphen" => line.words.push('-'),
                "sym" | "symEx" => {
                    let code = node.value("char").and_then(|it| u32::from_str_radix(it, 16).ok());
                    let is_private = |code: &u32| (0xe000..0xf900).contains(code);
                    line.words.extend(code.filter(|it| !is_private(it)).and_then(char::from_u32));
                }
                "ddList" => {
                    let chosen = node.at(&["result"]).and_then(|it| it.number("val")).unwrap_or(0);
                    let entry = node.all("listEntry").get(chosen).and_then(|it| it.value("val"));
                    line.words += entry.unwrap_or_default();
                }
                "footnoteReference" | "endnoteReference" => line.note(&note_label(node)),
                "hyperlink" => {
                    self.words(node, line, boxes);
                    line.link(self.part.target(node, "id").unwrap_or_default());
                }
                "instrText" => {
                    let field = node.text().unwrap_or_default().trim().strip_prefix("HYPERLINK ");
                    line.link(field.and_then(|it| it.split('"').nth(1)).unwrap_or_default());
                }
                "drawing" | "pict" | "object" | "p" | "tbl" => boxes.push(node),
                _ if is_left_out(node) => {}
                _ => {
                    self.words(node, line, boxes);
                    line.words += drawing::formula_sign(node);
                }
            }
        }
    }
}
