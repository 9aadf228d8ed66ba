//! One caller's recently read items.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use cms_client::{Item, Locator, Select};
use futures::future::BoxFuture;

use crate::problem::Result;

const CAPACITY_BYTES: u64 = 16 << 20;

/// Counts the writes that this process has sent, for any caller. It is part of each cache key, so
/// a write hides all that was read before it, reads still under way included.
#[derive(Clone, Default)]
pub struct WriteCount(Arc<AtomicU64>);

impl WriteCount {
    pub fn add_one(&self) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }
}

#[derive(Clone)]
pub struct ContentCache {
    items: moka::future::Cache<(u64, Locator, Select), Item>,
    writes: WriteCount,
}

impl ContentCache {
    pub fn new(lifetime: Duration, writes: &WriteCount) -> Option<Self> {
        (!lifetime.is_zero()).then(|| Self {
            items: moka::future::Cache::builder()
                .max_capacity(CAPACITY_BYTES)
                .eviction_policy(moka::policy::EvictionPolicy::lru())
                .weigher(|_, item| {
                    u32::try_from(2 * crate::to_json(item).len()).unwrap_or(u32::MAX)
                })
                .time_to_live(lifetime)
                .build(),
            writes: writes.clone(),
        })
    }

    pub fn get_or<'a>(
        &'a self,
        item: &'a Locator,
        select: &'a Select,
        read: BoxFuture<'a, Result<Item>>,
    ) -> BoxFuture<'a, Result<Item>> {
        Box::pin(async move {
            let key = (self.writes.0.load(Ordering::SeqCst), item.clone(), select.clone());
            self.items.try_get_with(key, read).await.map_err(Arc::unwrap_or_clone)
        })
    }
}
