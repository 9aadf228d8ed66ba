//! From sensenet's JSON to items and values.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::{
    authorship::authorship,
    encode::FREE_CHOICE,
    head::ItemHead,
    row::{Row, parse_date},
};
use crate::{
    ContentType, Error, FieldDef, FieldKind, Fields, Id, Item, Native, RepoPath, Result, Select,
    Shown, State, Value,
    field::DISPLAY_NAME,
    sensenet::{
        http::{NOT_OPENABLE, unreadable},
        types::{Catalog, is_links_own, projection::is_readable},
    },
};

/// How a rich text field reads with `richtexteditor=all`, as JSON inside a string.
#[derive(Deserialize)]
struct RichText {
    text: Option<String>,
    editor: Option<String>,
}

pub struct Decoded {
    pub item: Item,
    /// The selected references that the row does not hold.
    pub deferred: Vec<String>,
    /// sensenet tells no size for a settings file, nor to a user who may only preview.
    pub lacks_size: bool,
}

pub fn item(
    row: &Row<'_>,
    ItemHead { id, path, type_name }: ItemHead,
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
    let modified_at = row.date("ModificationDate")?.unwrap_or_default();
    let (mut fields, mut deferred) =
        fields(row, known_type.unwrap_or(catalog.schema.base()), select, catalog)?;
    if let (None, Select::Named(names)) = (known_type, select) {
        add_undefined_text(row, names, &mut fields);
    }
    let display_name = row.text(DISPLAY_NAME)?.filter(|name| !name.is_empty());
    let mut item = Item {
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
        authorship: None,
        native: Native::new(),
    };
    if catalog.is_link(&item.type_name) {
        // A link answers with its target's values, and the target may lie anywhere.
        let is_shown = |name: &String| is_links_own(name) && name != "Index";
        item.fields.retain(|name, _| is_shown(name));
        deferred.retain(is_shown);
        item.display_name = item.name().to_owned();
        (item.size, item.modified_at) = Default::default();
    } else if *select == Select::Content {
        item.authorship = authorship(row)?;
        add_native(&mut item, catalog);
    }
    Ok(Decoded { item, deferred, lacks_size: is_file == Some(true) && size.is_none() })
}

/// Takes the editor's copy out of each rich text, and notes a display name that is not set.
fn add_native(item: &mut Item, catalog: &Catalog) {
    // sensenet reads an empty display name as the name. A user's is its full name.
    if item.display_name == item.name() && !catalog.is_identity(&item.type_name, &item.path) {
        item.native.insert(DISPLAY_NAME.to_owned(), Json::Null);
    }
    for field in &catalog.schema.get_or_base(&item.type_name).fields {
        if field.kind == FieldKind::RichText
            && catalog.has_editor_copy(&item.type_name, &field.name)
            // A server that does not know the option gives the text alone.
            && let Ok(RichText { text, editor }) = serde_json::from_str(item.field(&field.name).as_text())
        {
            item.fields.remove(&field.name);
            let text = text.map(Value::text).filter(|text| *text != Value::Unset);
            item.fields.extend(text.map(|text| (field.name.clone(), text)));
            item.native.extend(editor.map(|editor| (field.name.clone(), json!(editor))));
        }
    }
}

pub fn state(version: &str) -> Result<State> {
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
    let version_modified_at = row.date("VersionModificationDate")?.unwrap_or_default();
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
            fields.entry(name.clone()).or_insert(Value::text(text));
        }
    }
}

/// The value that a search goes by: a content link has none of its target's.
pub fn searched_value(
    row: &Row<'_>,
    name: &str,
    kind: FieldKind,
    catalog: &Catalog,
) -> Result<Value> {
    if !is_links_own(name) && row.text("Type")?.is_some_and(|it| catalog.is_link(&it)) {
        return Ok(Value::Unset);
    }
    value(row, name, kind, catalog)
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
        FieldKind::DateTime => row.date(name)?.map(Value::Date),
        FieldKind::Choice => row.get(name)?.map(choices),
        FieldKind::Reference => row.raw(name).map(|json| links(json, catalog)).transpose()?,
        FieldKind::Image => {
            row.get::<Json>(name)?.and_then(|image| image["Url"].as_str().map(Value::text))
        }
        FieldKind::Other if !row.is_deferred(name) => row.get(name)?.and_then(other),
        FieldKind::Other | FieldKind::Binary | FieldKind::Password => None,
    };
    Ok(value.unwrap_or(Value::Unset))
}

fn choices(values: Vec<String>) -> Value {
    let plain = |value: String| value.strip_prefix(FREE_CHOICE).map(str::to_owned).unwrap_or(value);
    Value::choices(values.into_iter().map(plain).filter(|value| !value.is_empty()).collect())
}

fn links(json: &str, catalog: &Catalog) -> Result<Value> {
    let mut targets: Vec<ItemHead> = if json.starts_with('[') {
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
