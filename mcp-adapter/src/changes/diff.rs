//! A write's ops, as the diff that users read.

use std::collections::BTreeSet;

use cms_client::{ContentType, Digest, Entry, Fields, Item, Link, PERMISSION_NAMES};
use serde_json::json;

use super::{Op, OwnAccess};
use crate::{
    scope::Scope,
    shapes::{Difference, Reference, field_differences},
};

/// What a file's bytes are called wherever a field is named.
pub const BYTES_FIELD: &str = "Binary";

/// `item` is the write's own. References are shown as far as `scope` reaches.
pub fn of(ops: &[&Op], item: &Item, content_type: &ContentType, scope: &Scope) -> Vec<Difference> {
    let fields = |before: &Fields, after: &Fields| {
        let [mut before, mut after] = [before.clone(), after.clone()];
        before.values_mut().chain(after.values_mut()).for_each(|value| scope.mask(value));
        field_differences(&before, &after, content_type)
    };
    let mut diff = Vec::new();
    for op in ops {
        if op.makes_item() {
            diff.push(Difference::new("path", (), &item.path));
        }
        if let Some((before, after)) = op.field_changes() {
            diff.extend(fields(before, after));
        }
        if let Some(bytes) = op.replacement() {
            diff.push(bytes_difference(&bytes.before, &bytes.after.digest, bytes.patch.clone()));
        }
        match op {
            Op::Create { fields: set, .. } => diff.extend(fields(&Fields::new(), set)),
            Op::CreateFile { patch: Some(patch), .. } => {
                diff.push(Difference::patched(BYTES_FIELD, patch.clone()))
            }
            Op::CreateFile { bytes, .. } => {
                diff.push(Difference::new(BYTES_FIELD, (), &bytes.digest))
            }
            // What follows a copy only brings it to its place.
            Op::Copy { .. } => break,
            Op::Update { rename: Some(rename), .. } => {
                diff.push(Difference::new("name", rename.from.name(), rename.to.name()));
            }
            Op::Move(way) => diff.push(Difference::new("path", &way.from, &way.to)),
            Op::Trash { from } | Op::Destroy { from, .. } => {
                diff.push(Difference::new("path", from, ()))
            }
            Op::Restore { to } => diff.push(Difference::new("path", (), to)),
            Op::ChangeState { from, to, .. } => diff.push(Difference::new("state", from, to)),
            Op::AddMembers { members } => {
                diff.push(Difference::new("Members.added", (), references(members)))
            }
            Op::RemoveMembers { members } => {
                diff.push(Difference::new("Members.removed", references(members), ()))
            }
            Op::SetPassword { .. } => {
                diff.push(Difference::new("Password", "(hidden)", "(changed)"))
            }
            Op::RevokeKeys => diff.push(Difference::new("apiKeys", "(any)", "(revoked)")),
            _ => {}
        }
    }
    diff.extend(
        access_change(ops).iter().flat_map(|(before, after)| access_differences(before, after)),
    );
    diff
}

pub fn bytes_difference(before: &Digest, after: &Digest, patch: Option<String>) -> Difference {
    match patch {
        Some(patch) => Difference::patched(BYTES_FIELD, patch),
        None => Difference::new(BYTES_FIELD, before, after),
    }
}

/// The item's own access before the first of `ops` and after the last, if they change it.
pub fn access_change<'a>(ops: &[&'a Op]) -> Option<(&'a OwnAccess, &'a OwnAccess)> {
    let changes = ops.iter().filter_map(|op| match op {
        Op::Access { before, after } => Some((before, after)),
        _ => None,
    });
    changes.reduce(|(first, _), (_, last)| (first, last))
}

fn access_differences(before: &OwnAccess, after: &OwnAccess) -> Vec<Difference> {
    let show =
        |entry: &Entry| json!({"allow": in_order(&entry.allow), "deny": in_order(&entry.deny)});
    let difference = |new: Entry| {
        let Link { id, path, .. } = &new.identity;
        let identity = path.as_ref().map_or_else(|| id.to_string(), ToString::to_string);
        let reach = if new.local_only { " (local only)" } else { "" };
        Difference::new(format!("{identity}{reach}"), show(&before.entry(&new)), show(&new))
    };
    let inherits = Difference::new("inherits", before.inherits, after.inherits);
    let inherits = Some(inherits).filter(|_| before.inherits != after.inherits);
    inherits.into_iter().chain(before.entries_to_reach(after).into_iter().map(difference)).collect()
}

fn references(links: &[Link]) -> Vec<Reference> {
    links.iter().map(Reference::from).collect()
}

/// Permissions from the weakest to the strongest, as the CMS lists them.
pub fn in_order(names: &BTreeSet<String>) -> Vec<String> {
    let mut names: Vec<_> = names.iter().cloned().collect();
    names.sort_by_key(|name| PERMISSION_NAMES.iter().position(|known| known == name));
    names
}
