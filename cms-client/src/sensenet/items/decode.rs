//! From sensenet's JSON to items and values.

use std::collections::BTreeSet;

use jiff::{Timestamp, civil::DateTime, tz::Offset};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use super::{
    Located, Row,
    encode::{FREE_CHOICE, NO_DATE},
    projection::is_readable,
};
use crate::{
    ContentType, Error, FieldDef, FieldKind, Fields, Id, Item, RepoPath, Result, Select, Shown,
    State, Value,
    sensenet::{
        http::{NOT_OPENABLE, unreadable},
        types::Catalog,
    },
};

const LINK_TYPE: &str = "ContentLink";

pub struct Decoded {
    pub item: Item,
    /// The selected references that the row does not hold.
    pub deferred: Vec<String>,
    /// sensenet tells no size for a settings file, nor to a user who may only preview.
    pub lacks_size: bool,
}

pub fn item(
    row: &Row<'_>,
    Located { id, path, type_name }: Located,
    catalog: &Catalog,
    select: &Select,
) -> Result<Decoded> {
    if !row.is_opened() {
        return Err(Error::forbidden(NOT_OPENABLE));
    }
    let known_type = catalog.schema.get(&type_name);
    let is_file = known_type.map(|known| known.is_a("File"));
    let size = match is_file {
        Some(true) => file_size(row)?,
        Some(false) => None,
        None => file_size(row).ok().flatten(),
    };
    let label = &*row.required_text("Version")?;
    let modified_at = date(row, "ModificationDate")?.unwrap_or_default();
    let (mut fields, mut deferred) =
        fields(row, known_type.unwrap_or(catalog.schema.base()), select, catalog)?;
    if let (None, Select::Named(names)) = (known_type, select) {
        add_undefined_text(row, names, &mut fields);
    }
    let mut display_name = row.text("DisplayName")?.filter(|name| !name.is_empty());
    // A link answers with its target's values, and the target may lie anywhere.
    if known_type.map_or(type_name == LINK_TYPE, |known| known.is_a(LINK_TYPE)) {
        let is_own =
            |name: &String| matches!(name.as_str(), "Link" | "Id" | "Name" | "Path" | "Type");
        fields.retain(|name, _| is_own(name));
        deferred.retain(is_own);
        display_name = None;
    }
    let item = Item {
        id,
        display_name: display_name.unwrap_or(path.name().into()).into_owned(),
        version: label.parse().map_err(|_| unreadable())?,
        state: state(label)?,
        modified_at,
        revision: revision(row, label, &path, modified_at, size)?,
        path,
        type_name,
        size,
        fields,
    };
    Ok(Decoded { item, deferred, lacks_size: is_file == Some(true) && size.is_none() })
}

fn state(version: &str) -> Result<State> {
    Ok(match version.as_bytes().last() {
        Some(b'A') => State::Published,
        Some(b'D') => State::Draft,
        Some(b'L') => State::Locked,
        Some(b'P') => State::Pending,
        Some(b'R') => State::Rejected,
        _ => return Err(unreadable()),
    })
}

/// A move leaves the dates as they are, and a save without versioning the version.
fn revision(
    row: &Row<'_>,
    version: &str,
    path: &RepoPath,
    modified_at: Timestamp,
    size: Option<u64>,
) -> Result<String> {
    let version_modified_at = date(row, "VersionModificationDate")?.unwrap_or_default();
    let digest = Sha256::new()
        .chain_update(modified_at.as_microsecond().to_le_bytes())
        .chain_update(version_modified_at.as_microsecond().to_le_bytes())
        .chain_update(row.get::<Id>("VersionId")?.unwrap_or_default().to_le_bytes())
        .chain_update(size.unwrap_or_default().to_le_bytes())
        .chain_update(version)
        .chain_update(path.as_str())
        .finalize();
    let leading = digest.iter().take(8).fold(0, |bits, byte| bits << 8 | u64::from(*byte));
    Ok(format!("{leading:016x}"))
}

/// It comes as a float, and as -1 for a file without bytes.
fn file_size(row: &Row<'_>) -> Result<Option<u64>> {
    Ok(row.get::<f64>("Size")?.map(|size| size.max(0.0) as u64))
}

fn fields(
    row: &Row<'_>,
    content_type: &ContentType,
    select: &Select,
    catalog: &Catalog,
) -> Result<(Fields, Vec<String>)> {
    let is_wanted = |field: &&FieldDef| match select {
        Select::Nothing => false,
        Select::Form => field.is_content() && field.shown != Shown::OnRequest,
        Select::Content => field.is_content(),
        Select::Named(names) => names.contains(&field.name),
    };
    let (mut fields, mut deferred) = (Fields::new(), Vec::new());
    for field in content_type.fields.iter().filter(is_wanted) {
        if field.kind == FieldKind::Reference && row.is_deferred(&field.name) {
            deferred.push(field.name.clone());
            continue;
        }
        // Nearly every item has all its settings at their defaults, which need no decoding.
        let is_setting = *select == Select::Form && field.shown == Shown::WhenChanged;
        if is_setting && row.raw(&field.name).is_none_or(is_default_setting) {
            continue;
        }
        let value = match value(row, &field.name, field.kind, catalog)? {
            Value::Unset => field.kind.blank(),
            Value::Number(size) if field.name == "Size" && field.shown == Shown::Plumbing => {
                Value::Number(size.max(0.0))
            }
            value => value,
        };
        if value != Value::Unset && (*select != Select::Form || field.is_shown(&value)) {
            fields.insert(field.name.clone(), value);
        }
    }
    Ok((fields, deferred))
}

fn is_default_setting(json: &str) -> bool {
    let choices = json.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    matches!(choices.map_or(json, str::trim_ascii), "0" | "false" | "\"0\"")
}

/// An ordinary user may open other users without seeing their type. Text needs no definition.
fn add_undefined_text(row: &Row<'_>, names: &[String], fields: &mut Fields) {
    for name in names.iter().filter(|name| is_readable(name)) {
        let text = row.get::<String>(name).ok().flatten().filter(|text| !text.is_empty());
        if let Some(text) = text.filter(|text| parse_date(text).is_err()) {
            fields.entry(name.clone()).or_insert(Value::Text(text));
        }
    }
}

/// A field's value. It is unset where the item has no such field.
pub fn value(row: &Row<'_>, name: &str, kind: FieldKind, catalog: &Catalog) -> Result<Value> {
    let value = match kind {
        FieldKind::ShortText if name == "MimeType" && row.raw(name).is_none() => {
            let binary = row.get::<Json>("Binary")?.unwrap_or_default();
            binary["__mediaresource"]["content_type"].as_str().map(Value::text)
        }
        FieldKind::ShortText | FieldKind::LongText | FieldKind::RichText => {
            row.text(name)?.map(Value::text)
        }
        FieldKind::Integer => row.get(name)?.map(Value::Integer),
        FieldKind::Number => row.get(name)?.map(Value::Number),
        FieldKind::Boolean => row.get(name)?.map(Value::Boolean),
        FieldKind::DateTime => date(row, name)?.map(Value::Date),
        FieldKind::Choice => row.get(name)?.map(choices),
        FieldKind::Reference => row.raw(name).map(|json| links(json, catalog)).transpose()?,
        FieldKind::Other if !row.is_deferred(name) => row.get(name)?.and_then(other),
        FieldKind::Other | FieldKind::Binary | FieldKind::Password => None,
    };
    Ok(value.unwrap_or(Value::Unset))
}

fn date(row: &Row<'_>, name: &str) -> Result<Option<Timestamp>> {
    let text = row.text(name)?.filter(|text| !text.starts_with(NO_DATE));
    text.as_deref().map(parse_date).transpose()
}

/// A date without an offset is in UTC.
fn parse_date(text: &str) -> Result<Timestamp> {
    text.parse().or_else(|_| {
        let civil: DateTime = text.trim_end_matches('Z').parse().map_err(|_| unreadable())?;
        // Only the last day of the year 9999, which some use for "never", is out of range.
        Ok(Offset::UTC.to_timestamp(civil).unwrap_or(Timestamp::MAX))
    })
}

fn choices(values: Vec<String>) -> Value {
    let plain = |value: String| value.strip_prefix(FREE_CHOICE).map(str::to_owned).unwrap_or(value);
    Value::choices(values.into_iter().map(plain).filter(|value| !value.is_empty()).collect())
}

fn links(json: &str, catalog: &Catalog) -> Result<Value> {
    let mut targets: Vec<Located> = if json.starts_with('[') {
        serde_json::from_str(json)
    } else {
        serde_json::from_str(json).map(|target| vec![target])
    }
    .map_err(|_| unreadable())?;
    // A group can hold one member several times.
    if targets.len() > 1 {
        let mut seen = BTreeSet::new();
        targets.retain(|target| seen.insert(target.id));
    }
    Ok(Value::links(targets.into_iter().map(|target| target.link(catalog)).collect()))
}

fn other(json: Json) -> Option<Value> {
    let is_blank = |json: &Json| json.is_null() || json == "";
    let is_set = match &json {
        Json::Object(parts) => !parts.values().all(is_blank),
        Json::Array(entries) => !entries.is_empty(),
        scalar => !is_blank(scalar),
    };
    is_set.then_some(Value::Other(json))
}
