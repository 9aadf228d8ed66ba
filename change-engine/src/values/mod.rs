//! Checks values against the content type before the CMS sees them. What the CMS would ignore,
//! round or misread is converted where the meaning is certain, and refused where it is not.

mod dates;
mod edits;
mod scalars;
mod targets;

use cms_client::{Item, Modes, Value, field};
pub(crate) use dates::shifted;
pub use dates::{is_day, parse as parse_date};
pub(crate) use edits::edit_text;
pub use edits::{FieldEdit, TextEdit};
pub use scalars::parse;
pub(crate) use scalars::{check_rules, listed, refusal};
pub use targets::Target;

/// Whether setting the field to `value` would leave `item` as it reads now.
pub(crate) fn has_value(item: &Item, name: &str, value: &Value) -> bool {
    match (item.field(name), value) {
        // Choices have no order.
        (Value::Choices(stored), Value::Choices(other)) => {
            stored.len() == other.len() && stored.iter().all(|choice| other.contains(choice))
        }
        // With no display name of its own, an item shows its name.
        (Value::Text(stored), Value::Unset) if name == field::DISPLAY_NAME => {
            &**stored == item.name()
        }
        (_, Value::Unset) if item.is_filled_in(name) => true,
        // A mode that is cleared is inherited.
        (Value::Choices(stored), Value::Unset) if Modes::is_field(name) => stored == &["0"],
        (stored, other) => stored == other,
    }
}

/// A value as an item shows it.
pub fn shown(value: Value, field: Option<&cms_client::FieldDef>) -> serde_json::Value {
    crate::shapes::value_json(value, field)
}
