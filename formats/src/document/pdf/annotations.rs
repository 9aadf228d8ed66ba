//! What lies above a PDF's pages: comments, the values of a form, and attached files.

use hayro_syntax::object::{self, Array, Dict, Name, Object};

use super::encoding::text_string;
use crate::{Result, document::markdown::Markdown};

#[derive(Default)]
pub struct Annotations {
    /// Each with its name.
    fields: Vec<(String, String)>,
    /// Each with its page.
    comments: Vec<(String, String)>,
    files: usize,
}

impl Annotations {
    pub fn read(&mut self, page: &Dict, number: usize) {
        for annotation in page.get::<Array>("Annots").unwrap_or_default().filter_iter::<Dict>() {
            let kind = annotation.get::<Name>("Subtype");
            match kind.as_ref().map_or("", Name::as_str) {
                "Widget" => {
                    let field = field(&annotation).filter(|it| self.fields.last() != Some(it));
                    self.fields.extend(field);
                }
                "FileAttachment" => self.files += 1,
                // A popup repeats its comment.
                "Popup" | "Link" => {}
                _ => {
                    let comment = text(&annotation, "Contents");
                    self.comments.extend(comment.map(|it| (format!("Page {number}"), it)));
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.comments.is_empty()
    }

    pub fn write(self, catalog: &Dict, out: &mut Markdown) -> Result<()> {
        for (title, entries) in [("Form fields", self.fields), ("Comments", self.comments)] {
            out.section(2, title, &mut |out| {
                entries.iter().try_for_each(|(source, text)| out.comment(source, text))
            })?;
        }
        let files = catalog.get::<Dict>("Names").and_then(|it| it.get::<Dict>("EmbeddedFiles"));
        let count = |key| Some(files.as_ref()?.get::<Array>(key)?.raw_iter().count());
        out.embedded_files += self.files + count("Names").map_or(0, |it| it / 2);
        out.embedded_files += count("Kids").unwrap_or(0);
        if catalog.get("NeedsRendering") == Some(true) {
            out.unread.push("It is an XFA form, whose content is not read.".to_owned());
        }
        Ok(())
    }
}

fn text(dict: &Dict, key: &str) -> Option<String> {
    Some(text_string(&dict.get::<object::String>(key)?)).filter(|it| !it.trim().is_empty())
}

/// A widget has its field's name and value, or a parent that has them.
fn field(widget: &Dict) -> Option<(String, String)> {
    let owner = if widget.contains_key("V") { widget.clone() } else { widget.get("Parent")? };
    let value = match owner.get::<Object>("V")? {
        Object::Name(state) if state.as_str() != "Off" => state.as_str().to_owned(),
        Object::Array(choices) => {
            let choices = choices.filter_iter::<object::String>().map(|it| text_string(&it));
            choices.collect::<Vec<_>>().join(", ")
        }
        _ => text(&owner, "V")?,
    };
    Some((text(&owner, "TU").or(text(&owner, "T")).unwrap_or_default(), value))
}
