//! The shapes, tables, charts and diagrams that Word, Excel and PowerPoint share.

use std::collections::BTreeMap;

use super::{
    figures,
    markdown::{Line, Markdown, Row},
    package::Part,
    xml::{Element, Node},
};
use crate::Result;

/// Writes all the text in and below a node.
pub fn shapes(part: Part, node: Node, out: &mut Markdown) -> Result<()> {
    match node.name() {
        "txBody" | "rich" => paragraphs(part, node, out),
        "tbl" => table(part, node, out),
        "docPr" | "cNvPr" => out.picture(node.value("descr").unwrap_or_default()),
        "chart" => match part.target(node, "id") {
            Some(name) => part.package.visit(name, out, &mut chart),
            None => Ok(()),
        },
        "relIds" => match part.target(node, "dm") {
            Some(name) => part.package.visit(name, out, &mut diagram),
            None => Ok(()),
        },
        "Fallback" => Ok(()),

        _ => node.children().try_for_each(|child| shapes(part, child, out)),
    }
}

/// What a shape stands for in its slide's layout, such as "title".
pub fn placeholder<'a>(shape: Node<'a, 'a>) -> Option<&'a str> {
    Some(shape.at(&["nvSpPr", "nvPr", "ph"])?.value("type").unwrap_or("obj"))
}

/// What follows a part of a formula, without which a half would read as 12.
pub fn formula_sign(node: Node) -> &'static str {
    match (node.name(), node.next_sibling_element().map(Element::name)) {
        ("num", _) => "/",
        ("e" | "sub", Some("sup")) => "^",
        ("e", Some("sub")) => "_",
        ("e", Some("e")) => " ",
        _ => "",
    }
}

fn paragraphs(part: Part, body: Node, out: &mut Markdown) -> Result<()> {
    // A slide's body takes its bullets from the master, which nearly always has them.
    let is_list = part.root.name() == "sld"
        && matches!(body.parent().and_then(placeholder), Some("body" | "obj"));
    let mut counts: Vec<usize> = Vec::new();
    for paragraph in body.children().filter(|it| it.name() == "p") {
        let mut line = Line::default();
        words(paragraph, &mut line.words);
        if line.words.trim().is_empty() {
            continue;
        }
        for link in paragraph.all("hlinkClick") {
            line.link(part.target(link, "id").unwrap_or_default());
        }
        let level = paragraph.at(&["pPr"]).and_then(|it| it.number("lvl")).unwrap_or(0).min(8);
        let bullet = |name| paragraph.at(&["pPr", name]);
        if let Some(numbered) = bullet("buAutoNum") {
            counts.resize(level + 1, 0);
            let number = numbered.number("startAt").unwrap_or(1).saturating_add(counts[level]);
            counts[level] += 1;
            out.item(level, &format!("{number}."), &line.text())?;
            continue;
        }
        counts.truncate(level);
        if bullet("buChar").is_some() || is_list && bullet("buNone").is_none() {
            out.item(level, "", &line.text())?;
        } else {
            out.paragraph(&line.text())?;
        }
    }
    Ok(())
}

fn words(parent: Node, text: &mut String) {
    for node in parent.children() {
        match node.name() {
            "t" => *text += node.text().unwrap_or_default(),
            "br" => text.push('\n'),
            "Fallback" => {}
            "fld" if node.value("type") == Some("slidenum") => {}
            _ => {
                words(node, text);
                *text += formula_sign(node);
            }
        }
    }
}

fn table(part: Part, table: Node, out: &mut Markdown) -> Result<()> {
    let mut rows = Vec::new();
    for row in table.all("tr") {
        let mut cells = Row::new();
        for cell in row.all("tc") {
            cells.push((cells.len(), out.line_of(&mut |out| shapes(part, cell, out))?));
        }
        rows.push(cells);
    }
    out.table(rows)
}

/// Its titles, and the figures that it has kept: a column for each series.
fn chart(part: Part, out: &mut Markdown) -> Result<()> {
    for title in part.root.all("title") {
        out.paragraph(&(title.text_of("t") + &title.text_of("v")))?;
    }
    // The newer kinds of chart keep their figures apart from their series.
    let series = [part.root.all("ser"), part.root.all("data")].concat();
    let (mut header, mut cells) = (Row::new(), BTreeMap::new());
    for (index, series) in series.into_iter().enumerate() {
        header.push((index + 1, series.at(&["tx"]).map(|it| it.text_of("v")).unwrap_or_default()));
        for data in series.children() {
            let column = match data.name() {
                "cat" | "xVal" | "strDim" if index == 0 => 0,
                "val" | "yVal" | "numDim" => index + 1,
                _ => continue,
            };
            for point in data.all("pt") {
                let text: &mut String = cells.entry((point.number("idx"), column)).or_default();
                text.push(' ');
                let value = point.at(&["v"]).unwrap_or(point).text().unwrap_or_default();
                let figure = value.parse().ok().filter(|_| column > 0);
                *text += &figure.map_or(value.to_owned(), |it| figures::number(it, ""));
            }
        }
    }
    let (mut rows, mut last) = (vec![header], None);
    for ((row, column), text) in cells {
        if last.replace(row) != Some(row) {
            rows.push(Row::new());
        }
        rows.last_mut().into_iter().for_each(|row| row.push((column, text.clone())));
    }
    out.table(rows)?;
    // Only text bodies, since a chart that led to itself would never end.
    part.visit_all(&["chartUserShapes"], out, &mut |part, out| {
        part.root.all("txBody").into_iter().try_for_each(|body| paragraphs(part, body, out))
    })
}

fn diagram(part: Part, out: &mut Markdown) -> Result<()> {
    for body in part.root.all("pt").into_iter().filter_map(|point| point.at(&["t"])) {
        let text = out.line_of(&mut |out| paragraphs(part, body, out))?;
        out.item(0, "", &text)?;
    }
    Ok(())
}
