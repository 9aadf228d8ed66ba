//! Local names that the CMS would refuse. Such a file is stored under a cleaned name, with its own as
//! the display name.

use cms_client::{Digest, Item, check_name};
use formats::text::composed;

use crate::{Caller, Scope};

impl Caller {
    /// What a download calls the item.
    pub fn local_name<'a>(&self, item: &'a Item) -> &'a str {
        original(self.scope(), item)
    }
}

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

/// Whether it can be joined to a local folder without leading out of that.
pub fn is_one_segment(name: &str) -> bool {
    use std::path::{Component, Path};
    let first = Path::new(name).components().next();
    let is_plain = matches!(first, Some(Component::Normal(whole)) if whole == name);
    is_plain && !name.contains(['\\', ':']) && !name.contains(char::is_control)
}
