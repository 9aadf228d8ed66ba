//! The traits over WordPress's REST API, with no plugin. Nothing outside this folder knows that API.
//!
//! From the bottom up: `api` carries requests, `site` holds the types and the user's capabilities,
//! `read` turns rows into items with paths, `search` lists them, and `write` saves them. The other
//! files implement one trait each.

mod api;
mod content;
mod folders;
mod media;
mod memory;
mod names;
mod read;
mod refusal;
mod revisions;
mod search;
mod site;
mod trash;
mod users;
mod uses;
mod write;

use std::{sync::Arc, time::Duration};

use secrecy::SecretString;

use self::{
    api::{Api, WORDPRESS},
    memory::{Memory, Shared},
    site::{Site, SiteCache},
};
pub use crate::http::Settings;
use crate::{Access, Capabilities, Feature, OrderCache, Result, http::Transport};

pub const CAPABILITIES: Capabilities = {
    use Feature::*;
    Capabilities {
        features: &[Move, Trash, Versions, Workflow, Scheduling, Users],
        parallel_writes: true,
        late_writes: true,
        moves_check_children: false,
        records_authors: false,
    }
};

/// One site: a connection pool, a connection limit and a state of health for all its users.
#[derive(Clone)]
pub struct Server {
    transport: Arc<Transport>,
    shared: Arc<Shared>,
    schema_ttl: Duration,
}

impl Server {
    /// Checks the settings, and sends nothing.
    pub fn new(settings: Settings) -> Result<Self> {
        let schema_ttl = settings.schema_ttl;
        let transport = Arc::new(Transport::new(&WORDPRESS, settings)?);
        Ok(Self { transport, shared: Arc::default(), schema_ttl })
    }

    /// `api_key` is a login name, a colon and an application password.
    pub fn as_user(&self, api_key: Option<SecretString>) -> WordPress {
        WordPress {
            api: Api::new(Arc::clone(&self.transport), api_key),
            site: SiteCache::new(self.schema_ttl),
            memory: Memory::default(),
            orders: OrderCache::default(),
            shared: Arc::clone(&self.shared),
        }
    }
}

/// A site as one user sees it.
pub struct WordPress {
    api: Api,
    site: SiteCache,
    memory: Memory,
    orders: OrderCache,
    shared: Arc<Shared>,
}

impl WordPress {
    async fn site(&self) -> Result<Arc<Site>> {
        self.site.current(&self.api).await
    }
}

impl Access for WordPress {}
