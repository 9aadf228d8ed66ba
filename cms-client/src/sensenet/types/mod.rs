//! The content types that one user sees, and how long they are trusted.

mod catalog;
mod definitions;
pub mod projection;
mod stock;

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

pub use catalog::{Catalog, SYSTEM_FOLDER};
pub use definitions::{NOW, is_template};
use parking_lot::RwLock;
pub use stock::is_links_own;
use tokio::sync::{Mutex, MutexGuard};

use super::http::{Api, Resource, parse};
use crate::Result;

/// The least time between two readings that a mistyped name asks for.
const REFRESH_PAUSE: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Cached {
    catalog: Option<(Arc<Catalog>, Instant)>,
    /// Types that items have although sensenet, asked again, still does not list them.
    hidden: HashSet<String>,
}

pub struct TypeCache {
    lifetime: Duration,
    cached: RwLock<Cached>,
    /// Held while reading, so that callers share one reading. It holds when `refreshed` last read.
    reading: Mutex<Option<Instant>>,
}

impl TypeCache {
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, cached: RwLock::default(), reading: Mutex::default() }
    }

    pub async fn current(&self, api: &Api) -> Result<Arc<Catalog>> {
        if let Some(catalog) = self.unexpired() {
            return Ok(catalog);
        }
        // Boxed, so that the future of every call need not have room for this rare one.
        Box::pin(self.read_once(api)).await
    }

    async fn read_once(&self, api: &Api) -> Result<Arc<Catalog>> {
        let asked = Instant::now();
        let _reading = self.turn_to_read(api).await?;
        match self.read_since(asked).or_else(|| self.unexpired()) {
            Some(catalog) => Ok(catalog),
            None => self.read(api).await,
        }
    }

    pub async fn refreshed(&self, api: &Api) -> Result<Arc<Catalog>> {
        let mut last = self.turn_to_read(api).await?;
        let just_done = last.is_some_and(|last| last.elapsed() < REFRESH_PAUSE);
        if let Some(catalog) = self.unexpired().filter(|_| just_done) {
            return Ok(catalog);
        }
        let catalog = self.read(api).await?;
        *last = Some(Instant::now());
        Ok(catalog)
    }

    /// The catalog to read an item of this type by: `known`, unless the type is new. A type that
    /// stays hidden causes one reading, ever.
    pub async fn knowing(
        &self,
        api: &Api,
        known: &Arc<Catalog>,
        type_name: &str,
    ) -> Result<Arc<Catalog>> {
        if known.schema.get(type_name).is_some() || self.is_hidden(type_name) {
            return Ok(Arc::clone(known));
        }
        Box::pin(self.look_for(api, type_name)).await
    }

    fn is_hidden(&self, type_name: &str) -> bool {
        self.cached.read().hidden.contains(type_name)
    }

    async fn look_for(&self, api: &Api, type_name: &str) -> Result<Arc<Catalog>> {
        let _reading = self.turn_to_read(api).await?;
        let settles = |catalog: &Arc<Catalog>| {
            catalog.schema.get(type_name).is_some() || self.is_hidden(type_name)
        };
        if let Some(catalog) = self.unexpired().filter(settles) {
            return Ok(catalog);
        }
        let catalog = self.read(api).await?;
        if catalog.schema.get(type_name).is_none() {
            self.cached.write().hidden.insert(type_name.to_owned());
        }
        Ok(catalog)
    }

    /// While sensenet is down, it fails at once rather than wait behind a reading that hangs.
    async fn turn_to_read(&self, api: &Api) -> Result<MutexGuard<'_, Option<Instant>>> {
        api.check_health()?;
        Ok(self.reading.lock().await)
    }

    /// Reads the types now.
    pub async fn read(&self, api: &Api) -> Result<Arc<Catalog>> {
        let resource = Resource::root().member("GetSchema");
        let (user, body) =
            futures::join!(Box::pin(api.current_user()), Box::pin(api.get(&resource)));
        let catalog = Arc::new(Catalog::new(user?, &parse::<Vec<_>>(&body?)?));
        self.cached.write().catalog = Some((Arc::clone(&catalog), Instant::now()));
        Ok(catalog)
    }

    fn unexpired(&self) -> Option<Arc<Catalog>> {
        self.catalog_if(|read_at| read_at.elapsed() < self.lifetime)
    }

    fn read_since(&self, moment: Instant) -> Option<Arc<Catalog>> {
        self.catalog_if(|read_at| read_at >= moment)
    }

    fn catalog_if(&self, fits: impl Fn(Instant) -> bool) -> Option<Arc<Catalog>> {
        let cached = self.cached.read();
        let (catalog, read_at) = cached.catalog.as_ref()?;
        fits(*read_at).then(|| Arc::clone(catalog))
    }
}
