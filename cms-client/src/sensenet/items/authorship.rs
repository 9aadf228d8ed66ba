//! Who made an item and whether it was saved since, from sensenet's stamps.
//!
//! sensenet stamps an item when it begins to make it, and again when it saves it, in steps of
//! 10 ms. So a second save shows only as a longer gap between the two. A copy gets the exact time
//! for its creation. It keeps its original's creator, so only `ModifiedById` names the copier.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::row::Row;
use crate::{Authorship, Item, Result};

pub const AUTHORSHIP_FIELDS: &str =
    "CreatedById,ModifiedById,CreationDate,ModificationDate,Version";

/// The most that the first save of a new item is taken to trail its creation.
const CREATE_TIME: Duration = Duration::from_millis(100);
/// The same for a copy.
pub const COPY_TIME: Duration = Duration::from_millis(200);
/// The same for a user, whom sensenet saves again to make it its own creator.
const USER_TIME: Duration = Duration::from_secs(3);

/// The most that a sound reading of sensenet's clock is behind.
const CLOCK_LAG: Duration = Duration::from_secs(3);

const MILLISECOND: Duration = Duration::from_millis(1);

pub fn authorship(row: &Row<'_>) -> Result<Option<Authorship>> {
    let (Some(created_by), Some(saved_by), Some(created_at), Some(saved_at)) = (
        row.get("CreatedById")?,
        row.get("ModifiedById")?,
        row.date("CreationDate")?,
        row.date("ModificationDate")?,
    ) else {
        return Ok(None);
    };
    let is_user = row.get("Id")? == Some(created_by);
    let created_by = if is_user || is_exact(created_at) { saved_by } else { created_by };
    let first_save = if is_user { created_at + USER_TIME } else { end_of_first_save(created_at) };
    let is_stamped_again = saved_at > first_save || (is_exact(saved_at) && saved_at > created_at);
    // Any save of a first draft gives it another number. An upload in chunks only stamps it again.
    let is_first_draft = row.text("Version")?.is_some_and(|label| label == "V0.1.D");
    let is_edited = saved_by != created_by || (is_stamped_again && !is_first_draft);
    Ok(Some(Authorship { created_by, created_at, saved_by, is_edited }))
}

/// A save of `item` shows as an edit if it is stamped later than this.
pub fn earliest_edit(item: &Item) -> Timestamp {
    item.authorship.map_or(item.modified_at, |made| end_of_first_save(made.created_at))
}

/// The stamp for an edit before [`earliest_edit`], and `None` for a later one. It lies between two
/// steps, which shows the edit without a wait. `now` is a time that sensenet has reached.
pub fn stamp_of_early_edit(item: &Item, now: Timestamp) -> Option<Json> {
    let created_at = item.authorship?.created_at;
    let is_early = now <= earliest_edit(item) && created_at <= now.checked_add(CLOCK_LAG).ok()?;
    let stamp = now.max(item.modified_at).max(created_at).checked_add(MILLISECOND).ok()?;
    is_early.then(|| encoded(if is_exact(stamp) { stamp } else { stamp + MILLISECOND }))
}

/// The `ModificationDate` for a save that is still part of making `item`, so that it does not count
/// as an edit. sensenet stores a date that it is given only if that differs from the last.
pub fn backdated(item: &Item) -> Json {
    let stamp = item.authorship.map_or(item.modified_at, |made| made.created_at) - MILLISECOND;
    encoded(if stamp == item.modified_at { stamp - MILLISECOND } else { stamp })
}

fn encoded(stamp: Timestamp) -> Json {
    json!(format!("{stamp:.7}"))
}

fn end_of_first_save(created_at: Timestamp) -> Timestamp {
    let time = if is_exact(created_at) { COPY_TIME } else { CREATE_TIME };
    created_at.saturating_add(time).unwrap_or(created_at)
}

/// Whether it lies between two steps of 10 ms.
fn is_exact(stamp: Timestamp) -> bool {
    stamp.subsec_nanosecond() % 10_000_000 != 0
}
