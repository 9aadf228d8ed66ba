//! From values to the JSON that makes sensenet store exactly them. What it would ignore or alter
//! is refused here.

use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use serde_json::{Map, Value as Json, json};

use crate::{ContentType, Error, FieldDef, FieldKind, Fields, Modes, Native, Result, Value, field};

/// What an unset date reads as. Writing it clears a date, which null does not.
pub const NO_DATE: &str = "0001-01-01T00:00:00";

/// The first instant of the year 1, where sensenet's dates begin.
pub const FIRST_SECOND: i64 = -62_135_596_800;

/// Marks a choice that is not among the options.
pub const FREE_CHOICE: &str = "~other.";

/// Just under the largest decimal of .NET.
const LARGEST_NUMBER: f64 = 7.9e28;

/// On SQL Server, sensenet cuts off what follows.
const LONGEST_DISPLAY_NAME: usize = 450;

/// The strings that sensenet's JSON reader turns into dates before any field sees them.
static READ_AS_DATE: LazyLock<Regex> = LazyLock::new(|| {
    let iso = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,7})?";
    let offset = r"([Zz]|[+-][0-9]{2}:?([0-9]{2})?)?";
    let epoch = r"/Date\(-?[0-9]+([+-][0-9]+)?\)/";
    Regex::new(&format!("^({iso}{offset}|{epoch})$")).expect("the pattern is valid")
});

pub fn encode_fields(content_type: &ContentType, fields: &Fields) -> Result<Map<String, Json>> {
    if content_type.is_a("ContentLink") && fields.keys().any(|name| name != "Link") {
        return Err(Error::invalid(
            "A ContentLink has only Link of its own. Change its target instead.",
        ));
    }
    let encode_one = |(name, value): (&String, &Value)| {
        let field = content_type.field(name).filter(|field| !field.read_only).ok_or_else(|| {
            Error::invalid(format!(
                "The item has no field {name:.100} that can be written. get_content_type lists \
                 those that can."
            ))
        })?;
        let is_display_name =
            name == field::DISPLAY_NAME || (name == field::FULL_NAME && content_type.is_a("User"));
        if is_display_name && value.as_text().encode_utf16().nth(LONGEST_DISPLAY_NAME).is_some() {
            return Err(Error::invalid(format!(
                "{name} has {LONGEST_DISPLAY_NAME} characters at most. Shorten it."
            )));
        }
        Ok((name.clone(), encode(field, value)?))
    };
    fields.iter().map(encode_one).collect()
}

/// Like `encode_fields`, with the `native` form of those that have one.
pub fn encode_with_native(
    content_type: &ContentType,
    fields: &Fields,
    native: &Native,
) -> Result<Map<String, Json>> {
    let mut body = encode_fields(content_type, fields)?;
    for (name, form) in native {
        if let Some(json) = body.get_mut(name) {
            *json = match form {
                Json::Null => Json::Null,
                editor => json!({"text": json.take(), "editor": editor}),
            };
        }
    }
    Ok(body)
}

/// Refuses text that sensenet would take for a date. No way of writing it avoids that.
pub fn check_plain_text(what: &str, text: &str) -> Result<()> {
    if text.len() <= 40 && READ_AS_DATE.is_match(text) {
        return Err(Error::invalid(format!(
            "sensenet cannot store {what} that is nothing but a timestamp. Add a word, or put a \
             space in place of the T."
        )));
    }
    Ok(())
}

fn encode(field: &FieldDef, value: &Value) -> Result<Json> {
    let refuse = |why: &str| Err(Error::invalid(format!("{} {why}.", field.name)));
    Ok(match (field.kind, value) {
        (kind, Value::Text(text)) if kind.is_text() => {
            check_plain_text(&format!("a text in {}", field.name), text)?;
            if is_translated(field) && is_resource_key(text) {
                return refuse(
                    "would be taken for the key of a translation, and read back as other text. \
                     Do not start it with $",
                );
            }
            // As a string, rich text loses the editor's own copy, which would show the old text.
            json!(text)
        }
        (FieldKind::Integer, Value::Integer(integer)) => match i32::try_from(*integer) {
            Ok(integer) => json!(integer),
            Err(_) => return refuse("takes whole numbers from -2147483648 to 2147483647"),
        },
        (FieldKind::Number, Value::Number(number)) if number.abs() < LARGEST_NUMBER => {
            json!(number)
        }
        (FieldKind::Number, Value::Number(_)) => return refuse("takes up to 28 digits"),
        (FieldKind::Boolean, Value::Boolean(flag)) => json!(flag),
        (FieldKind::DateTime, Value::Date(date)) if date.as_second() > FIRST_SECOND => {
            json!(date_text(*date))
        }
        (FieldKind::DateTime, Value::Date(_)) => return refuse("takes dates from the year 1 on"),
        (FieldKind::Choice, Value::Choices(choices)) => json!(choice_values(field, choices)),
        (FieldKind::Reference, Value::Links(links)) => links.iter().map(|link| link.id).collect(),
        (FieldKind::Image, Value::Text(path)) => json!(path),
        (FieldKind::Image, Value::Unset) => {
            return refuse("cannot be cleared: sensenet's API can only give it another picture");
        }
        (FieldKind::DateTime, Value::Unset) => json!(format!("{NO_DATE}Z")),
        // These cannot be empty. Their blank is the option "inherited".
        (FieldKind::Choice, Value::Unset) if Modes::is_field(&field.name) => json!(["0"]),
        (FieldKind::Choice | FieldKind::Reference, Value::Unset) => json!([]),
        (FieldKind::Integer | FieldKind::Number, Value::Unset) => json!(0),
        (FieldKind::Boolean, Value::Unset) => json!(false),
        (_, Value::Unset) => Json::Null,
        _ => return refuse("does not take that kind of value. get_content_type gives its kind"),
    })
}

/// With more than seven decimals, sensenet would not take it for a date.
fn date_text(date: Timestamp) -> String {
    if date.subsec_nanosecond() == 0 { date.to_string() } else { format!("{date:.7}") }
}

/// Free text goes last, since sensenet reads all that follows its mark as part of it.
fn choice_values(field: &FieldDef, choices: &[String]) -> Vec<String> {
    let is_free = |choice: &&String| {
        field.allows_other && !field.options.iter().any(|option| option.value == **choice)
    };
    let (free, listed): (Vec<_>, Vec<_>) = choices.iter().partition(is_free);
    let free = free.into_iter().map(|text| format!("{FREE_CHOICE}{text}"));
    listed.into_iter().cloned().chain(free).collect()
}

fn is_translated(field: &FieldDef) -> bool {
    field.kind == FieldKind::RichText || matches!(&*field.name, "DisplayName" | "Description")
}

/// `$Class,Key` or `$Resources:Class,Key`, which `$5, or less` is too.
fn is_resource_key(text: &str) -> bool {
    let Some(key) = text.strip_prefix('$') else { return false };
    let parts: Vec<_> = key.trim().split([':', ',']).filter(|part| !part.is_empty()).collect();
    parts.len() == 2 || (parts.len() == 3 && parts[0].eq_ignore_ascii_case("resources"))
}
