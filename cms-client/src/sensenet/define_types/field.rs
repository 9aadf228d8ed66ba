//! A field in a content type definition.

use super::xml::{Ctd, element, option};
use crate::{
    FieldDef, FieldKind, Initial, Result, Shown, Value,
    sensenet::types::{NOW, is_template},
    types_file::is_value,
};

/// The classes of field that can be of this kind, the best first.
pub fn classes(kind: FieldKind) -> &'static [&'static str] {
    match kind {
        FieldKind::ShortText => &["ShortText"],
        FieldKind::Choice => &["Choice"],
        FieldKind::LongText => &["LongText"],
        FieldKind::RichText => &["RichText", "LongText"],
        FieldKind::Integer => &["Integer"],
        FieldKind::Boolean => &["Boolean"],
        FieldKind::Number => &["Number", "Currency"],
        FieldKind::DateTime => &["DateTime"],
        FieldKind::Reference => &["Reference"],
        FieldKind::Image => &["Image"],
        FieldKind::Binary => &["Binary"],
        FieldKind::Password | FieldKind::Other => &[],
    }
}

/// Why items could lose values if `old` became `new`.
pub fn loss(old: &FieldDef, new: &FieldDef) -> Option<String> {
    let is_kept = |value: &str| new.options.iter().any(|option| option.value == value);
    if old.kind != new.kind {
        Some(format!("it is of the kind {} on sensenet", serde_json::json!(old.kind)))
    } else if old.multiple && !new.multiple {
        Some("it is multiple on sensenet".to_owned())
    } else if old.allows_other && !new.allows_other {
        Some("it has allows_other on sensenet".to_owned())
    } else {
        let dropped = old.options.iter().find(|option| !is_kept(&option.value))?;
        Some(format!("it has the option {:?} on sensenet", dropped.value))
    }
}

/// Whether it refuses a value that `old` took. An item with such a value could no longer be saved.
pub fn is_stricter(old: &FieldDef, new: &FieldDef) -> bool {
    new.min > old.min
        || new.max.is_some_and(|max| old.max.is_none_or(|old| max < old))
        || (new.pattern.is_some() && new.pattern != old.pattern)
        || (new.required && !old.required)
}

/// Why sensenet would give new items another value than this default.
pub fn misread_default(field: &FieldDef) -> Option<&'static str> {
    match field.usual() {
        Value::Text(text) if is_template(&text) => {
            Some("sensenet would run the default as a script.")
        }
        Value::Choices(all) if all.iter().any(|it| it.contains([',', ';']) || is_template(it)) => {
            Some("sensenet would split the default at its comma or semicolon.")
        }
        _ => None,
    }
}

/// Writes only what differs from `old`, which is the field as sensenet has it or inherits it.
pub fn write(ctd: &mut Ctd, old: Option<&FieldDef>, new: &FieldDef, class: &str) -> Result<()> {
    let blank = FieldDef { kind: new.kind, ..FieldDef::default() };
    let (before, name) = (settings(old.unwrap_or(&blank)), new.name.as_str());
    let mut edits = settings(new);
    edits.retain(|setting| !before.contains(setting));
    // The file cannot spell a computed default, so leaving it out does not remove it.
    if new.default.is_none() && old.is_some_and(|it| it.default == Some(Initial::Computed)) {
        edits.retain(|(tag, _)| *tag != "DefaultValue");
    }
    let titles = [
        ("DisplayName", &new.display_name, old.and_then(|it| it.display_name.as_ref())),
        ("Description", &new.description, old.and_then(|it| it.description.as_ref())),
    ];
    let titles = titles.map(|(tag, new, old)| (tag, new.as_ref().filter(|it| Some(*it) != old)));
    if old.is_some() && edits.is_empty() && titles.iter().all(|(_, text)| text.is_none()) {
        return Ok(());
    }
    if ctd.text(&["Fields", name])?.is_none() {
        ctd.set(&["Fields", name], &match new.kind {
            FieldKind::Image => format!(
                r#"<Field name="{name}" type="Image"><Bind property="{name}Ref"/><Bind property="{name}Data"/></Field>"#
            ),
            _ => format!(r#"<Field name="{name}" type="{class}"/>"#),
        })?;
    }
    if old.is_none() && new.kind == FieldKind::DateTime {
        edits.push(("DateTimeMode", element("DateTimeMode", "DateAndTime")));
    }
    if old.is_none() && new.kind == FieldKind::RichText && class == "LongText" {
        edits.push(("TextType", element("TextType", "RichText")));
    }
    for (tag, text) in titles {
        text.map_or(Ok(()), |text| ctd.set(&["Fields", name, tag], &element(tag, text)))?;
    }
    edits.iter().try_for_each(|(tag, xml)| ctd.set(&["Fields", name, "Configuration", tag], xml))
}

/// The elements of a field's `Configuration`. One that is not set is empty.
fn settings(field: &FieldDef) -> Vec<(&'static str, String)> {
    let plain =
        |tag, text: Option<String>| (tag, text.map(|it| element(tag, &it)).unwrap_or_default());
    let flag = |tag, is_set: bool| plain(tag, Some(is_set.to_string()));
    let list = |tag, inner: String| {
        (tag, if inner.is_empty() { inner } else { format!("<{tag}>{inner}</{tag}>") })
    };
    let [least, most] =
        if field.kind.is_text() { ["MinLength", "MaxLength"] } else { ["MinValue", "MaxValue"] };
    let (elsewhere, on_edit) = match field.shown {
        Shown::WhenSet => ("Show", "Show"),
        Shown::WhenChanged => ("Show", "Advanced"),
        Shown::OnRequest | Shown::Plumbing => ("Hide", "Hide"),
    };
    vec![
        flag("Compulsory", field.required),
        flag("ReadOnly", field.read_only && is_value(field.kind)),
        flag("AllowMultiple", field.multiple),
        flag("AllowExtraValue", field.allows_other),
        list("Options", field.options.iter().map(|it| option(&it.value, &it.text)).collect()),
        list("AllowedTypes", field.target_types.iter().map(|it| element("Type", it)).collect()),
        plain(least, field.min.map(|it| it.to_string())),
        plain(most, field.max.map(|it| it.to_string())),
        plain("Regex", field.pattern.clone()),
        plain("DefaultValue", field.default.as_ref().and_then(default_text)),
        plain("VisibleBrowse", Some(elsewhere.to_owned())),
        plain("VisibleEdit", Some(on_edit.to_owned())),
        plain("VisibleNew", Some(elsewhere.to_owned())),
    ]
}

fn default_text(default: &Initial) -> Option<String> {
    Some(match default {
        Initial::Now => NOW.to_owned(),
        Initial::Fixed(Value::Text(text)) => text.to_string(),
        Initial::Fixed(Value::Integer(number)) => number.to_string(),
        Initial::Fixed(Value::Number(number)) => number.to_string(),
        Initial::Fixed(Value::Boolean(flag)) => flag.to_string(),
        Initial::Fixed(Value::Date(date)) => date.to_string(),
        Initial::Fixed(Value::Choices(all)) => all.join(";"),
        Initial::Fixed(_) | Initial::Computed => return None,
    })
}
