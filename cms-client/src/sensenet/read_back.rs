//! The reply to an upload holds no item. Files that are uploaded side by side are read back in one
//! request, rather than in one each.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::{OnceCell, watch};

use super::Sensenet;
use crate::{Content, Id, Item, PAGE_ITEMS, Result, Select};

/// An upload that has ended waits for the others, up to this. It gives each as long as it took
/// itself, since a busy sensenet takes them in turn.
const LONGEST_WAIT: Duration = Duration::from_millis(250);

/// The uploads of one user.
#[derive(Default)]
pub struct Uploads {
    /// Each upload under way holds a receiver.
    under_way: watch::Sender<()>,
    next: Mutex<Reading>,
}

#[derive(Default)]
struct Reading {
    files: Vec<Id>,
    found: Arc<OnceCell<Vec<Item>>>,
}

impl Uploads {
    /// Also gives how long the upload took.
    pub async fn track<T>(&self, upload: impl Future<Output = T>) -> (T, Duration) {
        let (_counted, began) = (self.under_way.subscribe(), Instant::now());
        (upload.await, began.elapsed())
    }
}

impl Sensenet {
    pub(super) async fn read_back(&self, file: Id, took: Duration) -> Result<Item> {
        let reading = {
            let mut waiting = self.uploads.next.lock();
            waiting.files.push(file);
            Arc::clone(&waiting.found)
        };
        let read = || async {
            let others = &self.uploads.under_way;
            let wait = took.saturating_mul(others.receiver_count() as u32).min(LONGEST_WAIT);
            let _ = tokio::time::timeout(wait, others.closed()).await;
            let ids = {
                let mut waiting = self.uploads.next.lock();
                let is_ours = Arc::ptr_eq(&waiting.found, &reading);
                if is_ours { std::mem::take(&mut *waiting).files } else { Vec::new() }
            };
            let is_page = (2..=PAGE_ITEMS).contains(&ids.len());
            if is_page { self.read_many(&ids).await.unwrap_or_default() } else { Vec::new() }
        };
        match reading.get_or_init(read).await.iter().find(|item| item.id == file) {
            Some(item) => Ok(item.clone()),
            None => self.get(&file.into(), &Select::Content, None).await,
        }
    }
}
