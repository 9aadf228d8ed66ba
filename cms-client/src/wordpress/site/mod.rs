//! What one user can work with on a site, and how long that is trusted.

mod discovery;
mod family;
mod fields;
mod route;

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

pub use discovery::current_user;
pub use family::{FOLDER_IDS, Family};
pub use fields::{BODY, CATEGORIES, FEATURED_IMAGE, Form, LINK, MODIFIED_BY, RouteField, STICKY};
use jiff::{Timestamp, tz::Offset};
pub use route::{Depth, Route};
use tokio::sync::Mutex;

use super::api::{Api, WORDPRESS};
use crate::{Error, Id, Link, RepoPath, Result, Schema};

/// The least time between two readings that a mistyped name asks for.
const REFRESH_PAUSE: Duration = Duration::from_secs(2);

pub struct User {
    pub link: Link,
    pub registered_at: Timestamp,
    capabilities: HashSet<String>,
}

impl User {
    pub fn can(&self, capability: &str) -> bool {
        // The core taxonomies name capabilities that no role has, and that stand for these.
        let held = match capability {
            "assign_categories" | "assign_post_tags" => "edit_posts",
            "edit_categories" | "delete_categories" | "edit_post_tags" | "delete_post_tags" => {
                "manage_categories"
            }
            other => other,
        };
        self.capabilities.contains(held)
    }
}

pub struct Site {
    pub user: User,
    /// Posts and categories come first in their ranges of ids.
    pub routes: Vec<Arc<Route>>,
    pub schema: Arc<Schema>,
    /// The addresses of the home page and of WordPress's own files, with no final slash.
    pub addresses: [String; 2],
    pub zone: Offset,
    /// Whether the user has `unfiltered_html`. Each read for a write brings it up to date.
    pub keeps_html: Flag,
    /// No route tells this, so it is true until a delete is refused.
    pub has_trash: Flag,
}

pub struct Flag(AtomicBool);

impl Flag {
    pub fn get(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub fn set(&self, value: bool) {
        self.0.store(value, Relaxed);
    }
}

impl Site {
    pub fn route(&self, type_name: &str) -> Option<&Arc<Route>> {
        self.routes.iter().find(|route| *route.type_name == *type_name)
    }

    /// For a type that is to be written.
    pub fn writable(&self, type_name: &str) -> Result<&Arc<Route>> {
        self.route(type_name).filter(|route| route.family != Family::Users).ok_or_else(|| {
            Error::unsupported(
                "On WordPress, folders and users can be read, but not made, changed or deleted.",
            )
        })
    }

    /// The route of what lies at `path` or in it.
    pub fn route_at(&self, path: &RepoPath) -> Option<&Arc<Route>> {
        self.routes.iter().find(|route| path.is_within(&route.folder))
    }

    pub fn routes_of(&self, family: Family) -> impl Iterator<Item = &Arc<Route>> {
        self.routes.iter().filter(move |route| route.family == family)
    }

    /// Those that could have an item of this id.
    pub fn routes_for(&self, id: Id) -> impl Iterator<Item = &Arc<Route>> {
        self.routes.iter().filter(move |route| route.family.own_id(id).is_some())
    }
}

pub struct SiteCache {
    lifetime: Duration,
    /// Held while reading, so that callers share one reading.
    cached: Mutex<Option<(Arc<Site>, Instant)>>,
}

impl SiteCache {
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, cached: Mutex::default() }
    }

    pub async fn current(&self, api: &Api) -> Result<Arc<Site>> {
        self.no_older_than(self.lifetime, api).await
    }

    pub async fn refreshed(&self, api: &Api) -> Result<Arc<Site>> {
        self.no_older_than(self.lifetime.min(REFRESH_PAUSE), api).await
    }

    async fn no_older_than(&self, age: Duration, api: &Api) -> Result<Arc<Site>> {
        // While WordPress is down, fail at once rather than wait behind a reading that hangs.
        api.transport.check_health().map_err(|fault| fault.unavailable(&WORDPRESS))?;
        let asked_at = Instant::now();
        let mut cached = self.cached.lock().await;
        if let Some((site, _)) = cached.as_ref().filter(|(_, read_at)| *read_at + age > asked_at) {
            return Ok(Arc::clone(site));
        }
        let site = Arc::new(Box::pin(discovery::read(api)).await?);
        *cached = Some((Arc::clone(&site), Instant::now()));
        Ok(site)
    }
}
