//! Pages, and the cursors between them.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use cms_client::{Digest, Paging, Position};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::item::Item;
use crate::problem::{Problem, Result};

const DEFAULT_LIMIT: u32 = 20;

/// Part of a list of items.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub items: Vec<Item>,
    /// How many there were on all pages when the first was read.
    pub total: u64,
    /// Send it as cursor, with the same other arguments, for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    /// What a search by words could not look at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct PageArguments {
    /// Default 20.
    #[schemars(range(min = 1, max = 200))]
    pub limit: Option<u32>,
    /// The last nextCursor.
    pub cursor: Option<String>,
}

impl PageArguments {
    pub fn limit(&self) -> u32 {
        self.limit.unwrap_or(DEFAULT_LIMIT)
    }

    /// `list` is whatever tells this list and its order from others.
    pub fn cursor<P: DeserializeOwned + Default>(&self, list: impl Serialize) -> Result<Cursor<P>> {
        let list = Digest::of(crate::to_json(&list).as_bytes()).sha256[..8].to_owned();
        let Some(sent) = &self.cursor else {
            return Ok(Cursor { position: P::default(), total: None, limit: self.limit(), list });
        };
        let bytes = URL_SAFE_NO_PAD.decode(sent.trim()).unwrap_or_default();
        match serde_json::from_slice::<(String, u64, P)>(&bytes) {
            Ok((made_for, total, position)) if made_for == list => {
                Ok(Cursor { position, total: Some(total), limit: self.limit(), list })
            }
            _ => Err(Problem::invalid_arguments(
                "The cursor does not belong to this list. Send nextCursor as it came, with the \
                 same other arguments, or leave it out to start again.",
            )),
        }
    }
}

/// A place in one list. It carries the first page's total, so that every page has the same.
pub struct Cursor<P = Position> {
    pub position: P,
    pub total: Option<u64>,
    pub limit: u32,
    list: String,
}

impl<P: Serialize> Cursor<P> {
    pub fn encode(&self, next: P, total: u64) -> String {
        URL_SAFE_NO_PAD.encode(crate::to_json(&(&self.list, total, next)))
    }
}

impl Cursor {
    pub fn paging(&self) -> Paging {
        Paging { position: self.position, limit: self.limit }
    }

    pub fn page<T>(&self, page: cms_client::Page<T>, show: impl FnMut(T) -> Item) -> Page {
        let total = self.total.unwrap_or(page.total);
        let next_cursor = page.next.map(|next| self.encode(next, total));
        Page { items: page.items.into_iter().map(show).collect(), total, next_cursor, note: None }
    }
}
