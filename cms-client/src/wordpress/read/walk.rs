//! Reads a list in id order, each row once, although WordPress pages only by offset.
//!
//! Each window begins with the last row of the one before. If it does not, rows were deleted
//! meanwhile, and the walk steps back. Rows that the user may not open count in the offsets and the
//! total but are left out, so a short window is not the last.

use serde_json::Value as Json;

use crate::{
    Result, list_changed,
    tasks::all_at_once,
    wordpress::api::{Api, Call},
};

pub const ROWS_PER_REQUEST: usize = 100;
/// How many requests one call has under way.
pub const AT_ONCE: usize = 4;
const WINDOW: u64 = ROWS_PER_REQUEST as u64;
const STRIDE: u64 = WINDOW - 1;
const MOST_STEPS_BACK: u32 = 100;

pub struct Walk<'a> {
    api: &'a Api,
    call: Call,
    /// `None` at the end.
    offset: Option<u64>,
    last_id: u64,
    steps_back: u32,
    /// With the rows that are left out.
    pub total: u64,
}

impl<'a> Walk<'a> {
    pub fn new(api: &'a Api, call: Call) -> Self {
        let call = call.with("per_page", WINDOW);
        Self { api, call, offset: Some(0), last_id: 0, steps_back: 0, total: 0 }
    }

    /// The next rows, which may be none before the end.
    pub async fn next(&mut self) -> Result<Option<Vec<Json>>> {
        let Some(first) = self.offset else { return Ok(None) };
        let offsets = (first..).step_by(STRIDE as usize).take(AT_ONCE);
        let offsets: Vec<_> = offsets.filter(|it| *it == first || it + 1 < self.total).collect();
        let calls: Vec<_> = offsets.iter().map(|it| self.call.clone().with("offset", it)).collect();
        let windows = all_at_once(calls.iter().map(|call| self.api.list(call))).await?;
        let (id, mut new) = (|row: &Json| row["id"].as_u64().unwrap_or(0), Vec::new());
        for (offset, (rows, total)) in offsets.into_iter().zip(windows) {
            let hides_rows = (rows.len() as u64) < WINDOW.min(total.saturating_sub(offset));
            let overlaps = rows.first().is_some_and(|row| id(row) <= self.last_id);
            if offset > 0 && !overlaps && !(hides_rows && total == self.total) {
                self.steps_back += 1;
                self.offset = Some(offset.saturating_sub(STRIDE));
                return if self.steps_back > MOST_STEPS_BACK {
                    Err(list_changed())
                } else {
                    Ok(Some(new))
                };
            }
            new.extend(rows.into_iter().filter(|row| id(row) > self.last_id));
            self.last_id = new.last().map_or(self.last_id, id);
            self.total = total;
            self.offset = (offset + WINDOW < total).then_some(offset + STRIDE);
            if self.offset.is_none() {
                break;
            }
        }
        Ok(Some(new))
    }

    /// All rows, and how many more there are that the user may not open.
    pub async fn all(mut self) -> Result<(Vec<Json>, u64)> {
        let mut all = Vec::new();
        while let Some(rows) = self.next().await? {
            all.extend(rows);
        }
        let hidden = self.total.saturating_sub(all.len() as u64);
        Ok((all, hidden))
    }
}
