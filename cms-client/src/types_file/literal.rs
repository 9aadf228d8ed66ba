//! A field's value as it is written in TOML.

use jiff::Timestamp;
use toml::Value as Toml;

use crate::{FieldDef, FieldKind, Value, suggestion};

/// The error completes a sentence that begins with "the value".
pub fn literal(field: &FieldDef, given: &Toml) -> Result<Value, String> {
    match (field.kind, given) {
        (kind, Toml::String(text)) if kind.is_text() => Ok(Value::text(text.as_str())),
        (FieldKind::Integer, Toml::Integer(number)) => Ok(Value::Integer(*number)),
        (FieldKind::Number, Toml::Integer(number)) => Ok(Value::Number(*number as f64)),
        (FieldKind::Number, Toml::Float(number)) if number.is_finite() => {
            Ok(Value::Number(*number))
        }
        (FieldKind::Boolean, Toml::Boolean(flag)) => Ok(Value::Boolean(*flag)),
        (FieldKind::DateTime, Toml::Datetime(date)) => timestamp(&date.to_string()),
        (FieldKind::DateTime, Toml::String(date)) => timestamp(date),
        (FieldKind::Choice, Toml::String(_)) => choices(field, std::slice::from_ref(given)),
        (FieldKind::Choice, Toml::Array(list)) if field.multiple => choices(field, list),
        (kind, _) if kind == FieldKind::Reference || !is_value(kind) => {
            Err("cannot be set for this kind of field.".into())
        }
        _ => Err(format!("{given} is not of the field's kind.")),
    }
}

/// Whether a field of this kind holds something that a types file can describe.
pub fn is_value(kind: FieldKind) -> bool {
    !matches!(kind, FieldKind::Binary | FieldKind::Password | FieldKind::Image | FieldKind::Other)
}

fn timestamp(text: &str) -> Result<Value, String> {
    let date = text.parse::<Timestamp>().or_else(|_| format!("{text}T00:00:00Z").parse());
    date.map(Value::Date)
        .map_err(|_| format!("{text} is not a date such as 2027-03-01 or 2027-03-01T09:30:00Z."))
}

fn choices(field: &FieldDef, given: &[Toml]) -> Result<Value, String> {
    let values = || field.options.iter().map(|option| option.value.as_str());
    let choice = |given: &Toml| match given.as_str() {
        Some(text) if field.allows_other || values().any(|value| value == text) => Ok(text.into()),
        text => {
            Err(format!("{given} is no option. {}", suggestion(text.unwrap_or_default(), values())))
        }
    };
    given.iter().map(choice).collect::<Result<_, _>>().map(Value::choices)
}
