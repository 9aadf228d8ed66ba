//! Checks values against the content type before the CMS sees them. What the CMS would ignore,
//! round or misread is converted where the meaning is certain, and refused where it is not.

mod dates;
mod edits;
mod fields;
mod scalars;

pub use edits::{FieldEdit, TextEdit, edit_text};
pub use fields::{changed_fields, has_value, new_fields};
pub use scalars::{locator, parse};

/// The bytes as text, if that is what they are.
pub fn as_text(bytes: &[u8]) -> Option<&str> {
    std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}
