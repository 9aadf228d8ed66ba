//! Local names that the CMS would refuse. Such a file is stored under a cleaned name, with its own as
//! the display name.

use cms_client::{Digest, Item, check_name};
use formats::text::composed;

use crate::{Caller, Scope};

const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "conin$", "conout$"];

impl Caller {
    /// What a download calls the item.
    pub fn local_name<'a>(&self, item: &'a Item) -> &'a str {
        original(self.scope(), item)
    }
}

/// Whether the CMS takes this name as it is.
pub fn is_kept(scope: &Scope, name: &str) -> bool {
    check_name(name).is_ok() && scope.clean_file_name(name) == name
}

/// The name in the CMS, unless a neighbour has that.
pub fn cleaned(scope: &Scope, name: &str) -> String {
    Some(scope.clean_file_name(name))
        .filter(|it| check_name(it).is_ok())
        .unwrap_or_else(|| marked(scope, name))
}

/// A cleaned name that no other local name leads to.
pub fn marked(scope: &Scope, name: &str) -> String {
    let mark = &Digest::of(composed(name).as_bytes()).sha256[..8];
    let (stem, extension) =
        name.split_at(name.rfind('.').filter(|at| *at > 0).unwrap_or(name.len()));
    scope.clean_file_name(&format!("{stem}-{mark}{extension}")).trim_start_matches('-').to_owned()
}

pub fn is_stored_as(item: &Item, local: &str) -> bool {
    composed(&item.display_name) == composed(local)
}

/// The name that the item was uploaded from, as far as that shows.
pub fn original<'a>(scope: &Scope, item: &'a Item) -> &'a str {
    let title = &item.display_name;
    let was_cleaned = !is_kept(scope, title)
        && [cleaned(scope, title), marked(scope, title)].iter().any(|it| it == item.name());
    if was_cleaned && is_one_segment(title) { title } else { item.name() }
}

/// Whether it can name a file in a local folder, without leading out of that.
pub fn is_one_segment(name: &str) -> bool {
    use std::path::{Component, Path};
    let first = Path::new(name).components().next();
    let is_plain = matches!(first, Some(Component::Normal(whole)) if whole == name);
    is_plain && !name.contains(['\\', ':']) && !name.contains(char::is_control) && fits_here(name)
}

/// Whether this system keeps a file under that name.
pub fn fits_here(name: &str) -> bool {
    !cfg!(windows) || fits_windows(name)
}

/// Windows drops a final dot or space, so that two names would lead to one file.
fn fits_windows(name: &str) -> bool {
    let is_forbidden = |it: char| it < ' ' || r#"<>:"/\|?*"#.contains(it);
    !name.contains(is_forbidden) && !name.ends_with(['.', ' ']) && !is_device(name)
}

/// Whether Windows takes it for a device, which it does whatever the extension.
pub fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_lowercase();
    let is_port = stem.len() == 4
        && (stem.starts_with("com") || stem.starts_with("lpt"))
        && stem.ends_with(|it: char| it.is_ascii_digit());
    is_port || DEVICES.contains(&&*stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_takes_fewer_names() {
        for name in ["Why?.txt", "a*", "\"a\"", "a|b", "a\\b", "a.", "a ", "NUL", "Com1 .tar.gz"] {
            assert!(!fits_windows(name), "{name}");
        }
        for name in ["a b.txt", ".git", "console.log", "com10", "a.nul", "Q&A #1 (é)"] {
            assert!(fits_windows(name), "{name}");
        }
    }
}
