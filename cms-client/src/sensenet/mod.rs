//! The traits over sensenet's OData API. Nothing outside this folder knows OData or Content Query.
//!
//! From the bottom up: `http` carries requests, `types` holds the content types, `items` turns
//! replies into items and values into requests, and `search` pages through the index. The other
//! files implement one trait each, or a part of one.

mod access;
mod batch;
mod children;
mod closed_items;
mod content;
mod copy;
mod define_types;
mod descendants;
mod details;
mod disallowed_children;
mod files;
mod hidden_targets;
mod http;
mod identities;
mod items;
mod list_fields;
mod many;
mod preview_only;
mod read_back;
mod recent;
mod search;
mod trash;
mod types;
mod upload;
mod versions;

use std::{
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

use secrecy::SecretString;

use self::{
    http::{Api, SENSENET},
    read_back::Uploads,
    recent::RecentWrites,
    types::TypeCache,
};
pub use crate::http::Settings;
use crate::{Capabilities, Feature, OrderCache, Result, http::Transport};

/// How many requests one call has under way.
const AT_ONCE: usize = 4;

pub const CAPABILITIES: Capabilities = {
    use Feature::*;
    Capabilities {
        features: &[
            Folders,
            ReplaceFiles,
            Move,
            Copy,
            Trash,
            Versions,
            Workflow,
            Approval,
            Checkout,
            Users,
            UserManagement,
            Permissions,
            Query,
        ],
        parallel_writes: true,
        late_writes: true,
        moves_check_children: true,
        records_authors: true,
    }
};

/// One sensenet: a connection pool, a connection limit and a state of health for all its users.
#[derive(Clone)]
pub struct Server {
    transport: Arc<Transport>,
    shared: Arc<Shared>,
    schema_ttl: Duration,
}

/// What all users of one sensenet keep track of together.
#[derive(Default)]
struct Shared {
    recent: RecentWrites,
    orders: OrderCache,
    /// Held while an item goes to the trash, since bags that are made at once clash.
    trashing: tokio::sync::Mutex<()>,
    /// The only size of chunk that sensenet's blob storage takes, once it has said so. Otherwise 0.
    required_chunk_bytes: AtomicU64,
}

impl Server {
    /// Checks the settings, and sends nothing.
    pub fn new(settings: Settings) -> Result<Self> {
        let schema_ttl = settings.schema_ttl;
        Ok(Self {
            transport: Arc::new(Transport::new(&SENSENET, settings)?),
            shared: Arc::default(),
            schema_ttl,
        })
    }

    pub fn as_user(&self, api_key: Option<SecretString>) -> Sensenet {
        Sensenet {
            api: Api::new(Arc::clone(&self.transport), api_key),
            types: TypeCache::new(self.schema_ttl),
            uploads: Uploads::default(),
            shared: Arc::clone(&self.shared),
        }
    }
}

/// A sensenet as one user sees it. Users see different types, so each has its own cache of them.
pub struct Sensenet {
    api: Api,
    types: TypeCache,
    uploads: Uploads,
    shared: Arc<Shared>,
}

impl Sensenet {
    /// For a read that found nothing, since that is also how sensenet answers a revoked key.
    async fn refuse_revoked_key(&self) -> Result<()> {
        self.api.current_user().await.map(drop)
    }
}
