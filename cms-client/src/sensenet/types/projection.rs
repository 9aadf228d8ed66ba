//! The `$select` and `$expand` options that bring an item and its references in one request.

use super::stock::is_secret;
use crate::sensenet::http::encode;

/// What every item is made from.
pub const HEAD: &str =
    "Id,Path,Type,DisplayName,Version,VersionId,ModificationDate,VersionModificationDate,Size";

/// As many as leave room in a URL for a query. The rest are read in another request.
pub const REFERENCES_AT_ONCE: usize = 40;

/// Every field, since the item's type is not known before it is read.
pub fn whole<'a>(references: impl IntoIterator<Item = &'a str>) -> String {
    options(vec!["*"], references.into_iter().take(REFERENCES_AT_ONCE).collect())
}

/// Items with these fields.
pub fn named<'a>(
    names: impl IntoIterator<Item = &'a str>,
    is_reference: impl Fn(&str) -> bool,
) -> String {
    beside(HEAD, names, is_reference)
}

/// Only ids, types and these fields.
pub fn keys<'a>(
    names: impl IntoIterator<Item = &'a str>,
    is_reference: impl Fn(&str) -> bool,
) -> String {
    beside("Id,Type", names, is_reference)
}

fn beside<'a>(
    always: &'a str,
    names: impl IntoIterator<Item = &'a str>,
    is_reference: impl Fn(&str) -> bool,
) -> String {
    let (mut plain, mut references): (Vec<_>, Vec<_>) = (always.split(',').collect(), Vec::new());
    for name in names.into_iter().filter(|name| is_readable(name)).flat_map(sources) {
        if plain.contains(&name) || references.contains(&name) {
            continue;
        }
        let expands = is_reference(name) && references.len() < REFERENCES_AT_ONCE;
        if expands { &mut references } else { &mut plain }.push(name);
    }
    options(plain, references)
}

/// Ids, and these fields in each of an item's versions.
pub fn of_versions<'a>(
    names: impl IntoIterator<Item = &'a str>,
    is_reference: impl Fn(&str) -> bool,
) -> String {
    let (mut selected, mut expanded) = ("Id".to_owned(), "Versions".to_owned());
    for name in names {
        selected.extend([",Versions/", name]);
        if is_reference(name) {
            selected.push_str("/Id");
            expanded.extend([",Versions/", name]);
        }
    }
    format!("$select={}&$expand={}", encode(&selected), encode(&expanded))
}

pub fn references(names: &[String]) -> String {
    options(vec!["Id"], names.iter().map(String::as_str).collect())
}

/// `projection`, with more to select and to expand.
pub fn extended(projection: &str, select: &str, expand: &str) -> String {
    let selecting = projection.replacen("$select=", &format!("$select={select},"), 1);
    match selecting.contains("&$expand=") {
        true => selecting.replacen("&$expand=", &format!("&$expand={expand},"), 1),
        false => format!("{selecting}&$expand={expand}"),
    }
}

/// Whether this is the name of one field, and not of a secret.
pub fn is_readable(name: &str) -> bool {
    let is_plain = |character: char| character.is_alphanumeric() || "_#.".contains(character);
    !name.is_empty() && name.chars().all(is_plain) && !is_secret(name)
}

/// sensenet leaves a file's `MimeType` empty, and tells the type with its bytes.
fn sources(name: &str) -> impl Iterator<Item = &str> {
    [Some(name), (name == "MimeType").then_some("Binary")].into_iter().flatten()
}

fn options(plain: Vec<&str>, references: Vec<&str>) -> String {
    let mut selected = plain.join(",");
    for name in &references {
        selected.extend(["/Id", "/Path", "/Type"].iter().flat_map(|part| [",", name, part]));
    }
    if references.is_empty() {
        return format!("$select={}", encode(&selected));
    }
    format!("$select={}&$expand={}", encode(&selected), encode(&references.join(",")))
}
