//! Which number a save gets, and which earlier versions it replaces, as on sensenet.

use crate::{
    Action, Error, Policy, Result, State, Version, Versioning,
    embedded::store::{RowId, Stamp},
};

pub struct Numbering {
    pub version: Version,
    /// The versions from this row on are replaced.
    pub replaces_from: Option<RowId>,
}

/// For a save (no `action`) or an action that takes the item from `latest` to `state`. `recent` is
/// its history, newest first, at least back to the published version.
pub fn number(
    policy: Policy,
    action: Option<Action>,
    latest: Stamp,
    state: State,
    recent: &[Stamp],
) -> Result<Numbering> {
    use State::*;
    use Versioning::*;
    let newest = |states: &[State]| recent.iter().find(|each| states.contains(&each.state));
    let replace = |old: &Stamp| Numbering { version: old.version, replaces_from: Some(old.row) };
    let first = || Numbering { version: policy.first_version(), replaces_from: Some(0) };
    // Whatever was saved since `base` gives way to the next major version.
    let follow = |base: Option<&Stamp>| match base {
        Some(base) => next_major(base.version)
            .map(|version| Numbering { version, replaces_from: Some(base.row + 1) }),
        None => Ok(first()),
    };
    let add = || {
        let next = if policy.versioning == MajorAndMinor { next_minor } else { next_major };
        next(latest.version).map(|version| Numbering { version, replaces_from: None })
    };
    match (state, policy.versioning) {
        (Locked | Draft, _) if latest.state == Locked => Ok(replace(&latest)),
        (Locked | Draft | Scheduled | Private, _) => add(),
        (Rejected, _) => Ok(replace(&latest)),
        (Pending, Off) => follow(newest(&[Published, Rejected])),
        (Pending, _) if matches!(latest.state, Published | Rejected) => add(),
        (Pending, _) => Ok(replace(&latest)),
        (Published, Off) => Ok(newest(&[Published]).map_or_else(first, replace)),
        (Published, Major) if action != Some(Action::Publish) => follow(newest(&[Published])),
        (Published, _) => {
            Ok(Numbering { version: next_major(latest.version)?, ..replace(&latest) })
        }
    }
}

fn next_major(version: Version) -> Result<Version> {
    Ok(Version { major: raise(version.major.try_into().unwrap_or(u16::MAX))?.into(), minor: 0 })
}

fn next_minor(version: Version) -> Result<Version> {
    Ok(Version { minor: raise(version.minor)?, ..version })
}

fn raise(number: u16) -> Result<u16> {
    number.checked_add(1).ok_or_else(|| {
        Error::conflict("The item has run out of version numbers. Go on with a copy of it.")
    })
}
