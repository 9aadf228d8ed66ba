//! A file's text, and phrases in it as a reader sees them.

mod encoding;
mod forms;
mod html;
mod json;
mod matcher;
mod names;
mod replace;
#[cfg(test)]
mod tests;
mod view;

pub use encoding::{
    Decoded, Encoding, check_encoding, decode, decode_start, is_binary, is_utf_16, not_utf_8,
};
pub use forms::{composed, folded, look_alikes, unaccented, unicode_forms};
pub use html::begins_with_tag;
pub use json::is_json;
pub use matcher::{Matcher, Obstacle, Place, Syntax, excerpt};
pub use names::{
    extension, is_document_name, is_html_name, is_media_name, is_xml_name, syntax_characters,
};
pub use replace::{MAX_SKIPPED, Replaced, Skipped, with_line_ends_of};

/// The words of HTML as a browser shows them.
pub fn shown_text(html: &str) -> String {
    let view = view::Pieces::new(html, view::Layer::Shown, false).into_view();
    composed(&view.replace(view::BOUNDARY, " ")).into_owned()
}
