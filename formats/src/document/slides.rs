//! A PowerPoint presentation (.pptx): each slide with its notes and comments, hidden ones too.

use super::{
    drawing::{placeholder, shapes},
    markdown::Markdown,
    package::Part,
    xml::{Element, Node},
};
use crate::Result;

pub fn read(part: Part, out: &mut Markdown) -> Result<()> {
    let mut layouts: Vec<String> = Vec::new();
    let slides = part.root.at(&["sldIdLst"]).map(|list| list.all("sldId")).unwrap_or_default();
    for (index, id) in slides.into_iter().enumerate() {
        let name = part.target(id, "id").unwrap_or("for a slide");
        part.package.visit(name, out, &mut |part, out| {
            add_links(part, "slideLayout", &mut layouts);
            slide(part, index + 1, out)
        })?;
    }
    // What a layout or master has beside its placeholders shows on every slide that uses it.
    let (mut margins, mut next) = (Vec::new(), 0);
    while let Some(name) = layouts.get(next).cloned() {
        // Their pictures are backgrounds, which do not make an empty presentation a scan.
        let had_pictures = out.has_pictures;
        part.package.visit(&name, out, &mut |part, out| {
            add_links(part, "slideMaster", &mut layouts);
            for shape in part.root.all("sp").into_iter().filter(|it| placeholder(*it).is_none()) {
                margins.push(text_of(part, shape, out)?);
            }
            Ok(())
        })?;
        (out.has_pictures, next) = (had_pictures, next + 1);
    }
    out.margins(2, &margins)
}

fn add_links(part: Part, kind: &str, names: &mut Vec<String>) {
    for link in part.links {
        if link.kind == kind && !names.contains(&link.target) {
            names.push(link.target.clone());
        }
    }
}

fn text_of(part: Part, shape: Node, out: &mut Markdown) -> Result<String> {
    out.line_of(&mut |out| shape.at(&["txBody"]).map_or(Ok(()), |body| shapes(part, body, out)))
}

fn slide(part: Part, number: usize, out: &mut Markdown) -> Result<()> {
    let tree = part.root.at(&["cSld", "spTree"]).unwrap_or(part.root);
    let title = tree.children().find(|it| matches!(placeholder(*it), Some("title" | "ctrTitle")));
    let text = title.map(|title| text_of(part, title, out)).transpose()?;
    out.slide(number, &text.unwrap_or_default())?;
    for shape in tree.children().filter(|it| Some(*it) != title) {
        shapes(part, shape, out)?;
    }
    out.section(3, "Notes", &mut |out| {
        part.visit_all(&["notesSlide"], out, &mut |part, out| shapes(part, part.root, out))
    })?;
    out.section(3, "Comments", &mut |out| {
        part.visit_all(&["comments"], out, &mut |part, out| {
            // The older form of comments, and the newer.
            for comment in [part.root.all("text"), part.root.all("txBody")].concat() {
                let newer = out.line_of(&mut |out| shapes(part, comment, out))?;
                out.comment("", &(comment.text_of("text") + &newer))?;
            }
            Ok(())
        })
    })
}
