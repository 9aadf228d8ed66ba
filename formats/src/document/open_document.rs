//! An OpenDocument text, spreadsheet, presentation or drawing, which all share their elements.

use std::{collections::BTreeMap, mem::take};

use super::{
    markdown::{Line, Markdown, Row},
    numbering::numeral,
    package::{self, Package},
    problems,
    xml::{self, Element, Node},
};
use crate::Result;

pub fn read(package: &Package, out: &mut Markdown) -> Result<()> {
    let optional = |name| if package.has(name) { package.text(name) } else { Ok("<none/>".into()) };
    if optional("META-INF/manifest.xml")?.contains("encryption-data") {
        return Err(problems::locked());
    }
    let (content, styles) = (package.text("content.xml")?, optional("styles.xml")?);
    let (content, styles) = (xml::parse(&content)?, xml::parse(&styles)?);
    let (content, styles) = (content.root_element(), styles.root_element());
    let mut reader = Reader::new(Some(package));
    for group in styles.children().chain(content.children()) {
        for style in group.children() {
            let name = style.value("name").unwrap_or_default();
            if style.name() == "list-style" {
                reader.list_styles.insert(name, style);
            } else if style.at(&["table-properties"]).and_then(|it| it.value("display"))
                == Some("false")
            {
                reader.hidden_styles.push(name);
            }
        }
    }
    reader.children(content.at(&["body"]).unwrap_or(content), out)?;
    let (mut margins, had_pictures) = (Vec::new(), out.has_pictures);
    let pages = content.all("page");
    for master in styles.all("master-page") {
        let is_used = |page: &Node| page.value("master-page-name") == master.value("name");
        if pages.is_empty() || pages.iter().any(is_used) {
            for node in master.children().filter(|it| is_margin(*it)) {
                margins.push(reader.line_of(node, out)?);
            }
        }
    }
    out.has_pictures = had_pictures;
    reader.write_asides(2, out)?;
    out.margins(2, &margins)
}

/// A master page also has the prompts of its placeholders, and headers that are switched off.
fn is_margin(node: Node) -> bool {
    node.name() != "notes"
        && node.value("display") != Some("false")
        && node.value("class").is_none_or(|class| matches!(class, "header" | "footer"))
}

struct Reader<'a> {
    /// None within an embedded object, so that objects cannot lead to each other for ever.
    package: Option<&'a Package<'a>>,
    list_styles: BTreeMap<&'a str, Node<'a, 'a>>,
    hidden_styles: Vec<&'a str>,
    /// The number of the last item at each level of the list that is open, or was last.
    counts: Vec<usize>,
    slides: usize,
    notes: Vec<Node<'a, 'a>>,
    notes_written: usize,
    comments: Vec<Node<'a, 'a>>,
}

impl<'a> Reader<'a> {
    fn new(package: Option<&'a Package<'a>>) -> Self {
        Self {
            package,
            list_styles: BTreeMap::new(),
            hidden_styles: Vec::new(),
            counts: Vec::new(),
            slides: 0,
            notes: Vec::new(),
            notes_written: 0,
            comments: Vec::new(),
        }
    }

    fn children(&mut self, node: Node<'a, 'a>, out: &mut Markdown) -> Result<()> {
        node.children().try_for_each(|child| self.block(child, out))
    }

    fn line_of(&mut self, node: Node<'a, 'a>, out: &mut Markdown) -> Result<String> {
        out.line_of(&mut |out| self.children(node, out))
    }

    fn block(&mut self, node: Node<'a, 'a>, out: &mut Markdown) -> Result<()> {
        match node.name() {
            "p" | "h" => self.paragraph(node, None, out)?,
            "list" => self.list(node, 0, None, out)?,
            "table" => self.table(node, out)?,
            "page" => self.slide(node, out)?,
            "notes" => out.section(3, "Notes", &mut |out| self.children(node, out))?,
            "annotation" => self.comments.push(node),
            "header-decl" | "footer-decl" => out.paragraph(node.text().unwrap_or_default())?,
            "title" | "desc" if node.first_element_child().is_none() => {
                out.picture(node.text().unwrap_or_default())?;
            }
            "object" => self.object(node, out)?,
            "object-ole" => out.embedded_files += 1,
            // This holds the deleted text.
            "tracked-changes" => {}
            name => {
                out.has_pictures |= name == "image";
                self.children(node, out)?;
            }
        }
        Ok(())
    }

    fn paragraph(
        &mut self,
        node: Node<'a, 'a>,
        item: Option<(usize, String)>,
        out: &mut Markdown,
    ) -> Result<()> {
        let (mut line, mut boxes) = (Line::default(), Vec::new());
        self.words(node, &mut line, &mut boxes);
        let (text, level) = (line.text(), node.number("outline-level").unwrap_or(1));
        match (node.name(), item) {
            ("h", item) => out.heading(level, &format!("{} {text}", item.unwrap_or_default().1))?,
            (_, Some((level, number))) => out.item(level, &number, &text)?,
            _ if node.value("style-name") == Some("Title") => out.heading(1, &text)?,
            _ => out.paragraph(&text)?,
        }
        boxes.into_iter().try_for_each(|node| self.block(node, out))
    }

    /// What floats in a paragraph goes to `boxes`, so that it does not part a sentence.
    fn words(&mut self, parent: Node<'a, 'a>, line: &mut Line, boxes: &mut Vec<Node<'a, 'a>>) {
        for node in parent.children() {
            let is_drawn = node.tag_name().namespace().is_some_and(|it| it.contains("drawing"));
            match node.name() {
                _ if node.is_text() => {
                    line.words += &node.text().unwrap_or_default().replace('\n', " ");
                }
                _ if is_drawn => boxes.push(node),
                "s" | "tab" => line.words.push(' '),
                "line-break" => line.words.push('\n'),
                "annotation" => self.comments.push(node),
                "note" => {
                    self.notes.push(node);
                    line.note(&(self.notes_written + self.notes.len()).to_string());
                }
                "ruby-text" | "number" | "script" => {}
                name => {
                    self.words(node, line, boxes);
                    line.link(node.value("href").filter(|_| name == "a").unwrap_or_default());
                }
            }
        }
    }

    fn list(
        &mut self,
        list: Node<'a, 'a>,
        level: usize,
        style: Option<Node<'a, 'a>>,
        out: &mut Markdown,
    ) -> Result<()> {
        let style =
            list.value("style-name").and_then(|it| self.list_styles.get(it).copied()).or(style);
        if list.value("continue-list").is_none() && list.value("continue-numbering") != Some("true")
        {
            self.counts.truncate(level);
        }
        for item in list.children().filter(Node::is_element) {
            let mut is_first = item.name() == "list-item";
            for node in item.children().filter(Node::is_element) {
                match node.name() {
                    "list" => self.list(node, level + 1, style, out)?,
                    "p" | "h" if take(&mut is_first) => {
                        let number = self.count(item, level, style).unwrap_or_default();
                        self.paragraph(node, Some((level, number)), out)?;
                    }
                    _ => self.block(node, out)?,
                }
            }
        }
        Ok(())
    }

    /// The number that an item shows, unless it has a bullet.
    fn count(&mut self, item: Node, level: usize, style: Option<Node<'a, 'a>>) -> Option<String> {
        let rule =
            |level: usize| style?.children().find(|it| it.number("level") == Some(level + 1));
        let first = rule(level).and_then(|it| it.number("start-value")).unwrap_or(1);
        let next = self.counts.get(level).map_or(first, |last| last.saturating_add(1));
        self.counts.resize(level + 1, 1);
        self.counts[level] = item.number("start-value").unwrap_or(next);
        let own =
            rule(level).filter(|it| it.value("num-format").is_some_and(|it| !it.is_empty()))?;
        let top = (level + 1).saturating_sub(own.number("display-levels").unwrap_or(1));
        let format = |level| rule(level).and_then(|it| it.value("num-format")).unwrap_or_default();
        let parts: Vec<_> = (top..=level).map(|it| numeral(self.counts[it], format(it))).collect();
        let affix = |name| own.value(name).unwrap_or_default().trim();
        Some([affix("num-prefix"), &parts.join("."), affix("num-suffix")].concat())
    }

    fn table(&mut self, table: Node<'a, 'a>, out: &mut Markdown) -> Result<()> {
        let is_sheet = table.parent().is_some_and(|it| it.name() == "spreadsheet");
        if is_sheet {
            let is_hidden =
                table.value("style-name").is_some_and(|it| self.hidden_styles.contains(&it));
            out.sheet(table.value("name").unwrap_or_default(), is_hidden)?;
        }
        let mut rows = Vec::new();
        self.rows(table, &mut rows, &mut 0, out)?;
        out.table(rows)?;
        table.at(&["shapes"]).map_or(Ok(()), |shapes| self.children(shapes, out))?;
        if is_sheet { self.write_asides(3, out) } else { Ok(()) }
    }

    /// A sheet ends in a million repeats of an empty row, so only text is repeated.
    fn rows(
        &mut self,
        group: Node<'a, 'a>,
        rows: &mut Vec<Row>,
        bytes: &mut usize,
        out: &mut Markdown,
    ) -> Result<()> {
        for node in group.children().filter(|it| it.name().contains("row")) {
            if node.name() != "table-row" {
                self.rows(node, rows, bytes, out)?;
                continue;
            }
            let repeats = |node: Node, name| node.number(name).unwrap_or(1).clamp(1, 1 << 20);
            let (mut row, mut column, height) =
                (Row::new(), 0, repeats(node, "number-rows-repeated"));
            for cell in node.children().filter(|it| it.name().ends_with("table-cell")) {
                let (text, width) =
                    (self.line_of(cell, out)?, repeats(cell, "number-columns-repeated"));
                if !text.is_empty() {
                    *bytes = (text.len() + 2).saturating_mul(width * height).saturating_add(*bytes);
                    out.check_room(*bytes)?;
                    row.extend((column..column + width).map(|column| (column, text.clone())));
                }
                column += width;
            }
            if !row.is_empty() {
                rows.resize(rows.len() + height, row);
            }
        }
        Ok(())
    }

    fn slide(&mut self, page: Node<'a, 'a>, out: &mut Markdown) -> Result<()> {
        self.slides += 1;
        let title = page.children().find(|it| it.value("class") == Some("title"));
        let text = title.map(|title| self.line_of(title, out)).transpose()?;
        out.slide(self.slides, &text.unwrap_or_default())?;
        for node in page.children().filter(|it| Some(*it) != title) {
            self.block(node, out)?;
        }
        self.write_asides(3, out)
    }

    /// A chart, a formula or another document, which is a folder of the archive.
    fn object(&mut self, node: Node<'a, 'a>, out: &mut Markdown) -> Result<()> {
        let Some(folder) = node.value("href") else { return self.children(node, out) };
        let name = package::resolve(folder, "content.xml");
        let Some(package) = self.package.filter(|it| it.has(&name)) else {
            out.embedded_files += 1;
            return Ok(());
        };
        let text = package.text(&name)?;
        let (tree, mut reader) = (xml::parse(&text)?, Reader::new(None));
        let Some(body) = tree.root_element().at(&["body"]) else {
            return out.paragraph(&tree.root().text_of("annotation"));
        };
        reader.children(body, out)?;
        reader.write_asides(3, out)
    }

    /// The notes and comments that were met since the last call.
    fn write_asides(&mut self, level: usize, out: &mut Markdown) -> Result<()> {
        for note in take(&mut self.notes) {
            self.notes_written += 1;
            let text = self.line_of(note, out)?;
            out.paragraph(&format!("[^{}]: {text}", self.notes_written))?;
        }
        out.section(level, "Comments", &mut |out| {
            for comment in take(&mut self.comments) {
                let text = self.line_of(comment, out)?;
                out.comment(&comment.text_of("creator"), &text)?;
            }
            Ok(())
        })
    }
}
