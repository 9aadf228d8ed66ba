//! The stored form of a tree. A later release must read all that this one writes.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

use cms_client::{Digest, State};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{tools::Restriction, transfer::names::is_device};

pub const FORMAT: u32 = 1;
pub const MANIFEST: &str = "tree.json";
pub const CONTENT: &str = "content";
/// No item has `@` or `%` in its name, so no file of an item can be mistaken for another's.
pub const DESCRIPTION: &str = "@item.json";
/// Leaves room for the endings within the 255 bytes that file systems allow.
const MOST_NAME_BYTES: usize = 200;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Manifest {
    pub format: u32,
    /// Set while an export puts its files in place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
    /// Whether the exporting CMS user could not find out which items are closed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub permissions_unread: bool,
    /// Whether a folder above the top was closed, or may have been.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub closed_above: bool,
    pub top: Description,
    /// By type, the value of each writable field that a description does not name.
    pub usual: BTreeMap<String, Map<String, Value>>,
    /// The path of each item below the top.
    pub items: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: String,
    pub reason: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    #[serde(rename = "type")]
    pub type_name: String,
    /// None if it is published.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    /// Of a file, which tells one that was cut short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permissions: Option<Restriction>,
}

/// Where the files of each item lie, below the folder [`CONTENT`].
#[derive(Default)]
pub struct Layout {
    /// The items that are files, so that what is below them needs a folder of another name.
    pub files: HashSet<String>,
}

impl Layout {
    /// The file with the bytes of the item at this path below the top.
    pub fn bytes(&self, item: &str) -> PathBuf {
        let Some((parent, name)) = item.rsplit_once('/') else { return local_name(item).into() };
        let folder = self.bytes(parent);
        (if self.files.contains(parent) { ending(&folder, "@items") } else { folder })
            .join(local_name(name))
    }

    pub fn description(&self, item: &str) -> PathBuf {
        ending(&self.bytes(item), DESCRIPTION)
    }
}

fn ending(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

/// A name that every system takes, and that means nothing to Git.
pub fn local_name(name: &str) -> String {
    let name = match name.as_bytes().first() {
        Some(first) if *first == b'.' || is_device(name) => {
            format!("%{first:02X}{}", &name[1..])
        }
        _ => name.to_owned(),
    };
    if name.len() <= MOST_NAME_BYTES {
        return name;
    }
    let start = &name[..name.floor_char_boundary(MOST_NAME_BYTES - 17)];
    format!("{start}%{}", &Digest::of(name.as_bytes()).sha256[..16])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_has_files_that_any_system_takes() {
        let layout = Layout { files: HashSet::from(["a/b.txt".to_owned()]) };
        for (item, local) in [
            ("a/b.txt", "a/b.txt"),
            ("a/b.txt/c", "a/b.txt@items/c"),
            (".git/Con.txt", "%2Egit/%43on.txt"),
            ("com1/console", "%63om1/console"),
        ] {
            assert_eq!(layout.bytes(item), Path::new(local));
        }
        let [one, other] = ["1", "2"].map(|end| layout.description(&("é".repeat(200) + end)));
        assert!(one != other && one.as_os_str().len() <= 255);
    }
}
