//! The texts of an item in which a phrase is looked for.

use std::sync::Arc;

use change_engine::blocking;
use cms_client::{FieldKind, Item, Schema, Value, field};
use formats::{
    file::FileText,
    text::{Syntax, begins_with_tag},
};

use crate::Result;

/// How many files one call reads side by side. It leaves parsers free for other calls.
pub const FILES_AT_ONCE: usize = 6;
/// Less text is not worth a thread of its own.
const LONG_TEXT_BYTES: usize = 1 << 16;

/// One field's text, or a file's.
pub struct Passage {
    pub field: String,
    source: Source,
    pub syntax: Syntax,
    /// Whether `edits` can change it at all.
    pub is_editable: bool,
}

enum Source {
    Field(Arc<str>),
    File(Arc<FileText>),
}

pub fn holds_html(kind: FieldKind, text: &str) -> bool {
    kind == FieldKind::RichText || (kind == FieldKind::LongText && begins_with_tag(text))
}

impl Passage {
    pub fn of_fields(item: &Item, schema: &Schema) -> Vec<Self> {
        let content_type = schema.get_or_base(&item.type_name);
        let passage = |(name, value): (&String, &Value)| {
            let (Value::Text(text), field) = (value, content_type.field(name)) else { return None };
            let is_html = field.is_some_and(|field| holds_html(field.kind, text));
            Some(Self {
                field: name.clone(),
                source: Source::Field(Arc::clone(text)),
                syntax: if is_html { Syntax::Html { in_markup: true } } else { Syntax::Plain },
                is_editable: field.is_some_and(|field| !field.read_only),
            })
        };
        item.fields.iter().filter_map(passage).collect()
    }

    pub fn of_file(file: &Item, text: Arc<FileText>) -> Self {
        Self {
            field: field::BYTES.to_owned(),
            syntax: text.syntax(file.name()),
            is_editable: !text.is_extracted(),
            source: Source::File(text),
        }
    }

    pub fn text(&self) -> &str {
        match &self.source {
            Source::Field(text) => text,
            Source::File(file) => &file.text,
        }
    }
}

/// Gives the passages to `work`, on a thread of its own if they are long.
pub async fn look_through<T: Send + 'static>(
    passages: Vec<Passage>,
    work: impl FnOnce(&[Passage]) -> T + Send + 'static,
) -> Result<T> {
    if passages.iter().map(|it| it.text().len()).sum::<usize>() < LONG_TEXT_BYTES {
        return Ok(work(&passages));
    }
    blocking(move || work(&passages)).await
}
