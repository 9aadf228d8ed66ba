//! The traits over sensenet's OData API. Nothing outside this folder knows OData or Content Query.
//!
//! From the bottom up: `http` carries requests, `types` holds the content types, `items` turns
//! replies into items and values into requests, and `search` pages through the index. The other
//! files implement one trait each, or a part of one.

mod access;
mod children;
mod content;
mod details;
mod files;
mod hidden_targets;
mod http;
mod identities;
mod inheritance;
mod items;
mod list_fields;
mod misfits;
mod search;
mod tick;
mod trash;
mod types;
mod upload;
mod versions;

use std::{sync::Arc, time::Duration};

use secrecy::SecretString;

use self::{
    http::{Api, Transport},
    tick::Clock,
    types::TypeCache,
};
use crate::Result;

#[derive(Clone)]
pub struct Settings {
    /// With or without a final `/` or `/odata.svc`.
    pub url: String,
    /// For one request, and for each piece of a download.
    pub timeout: Duration,
    /// The most requests under way at once, for all users together.
    pub connections: usize,
    /// How long content types are cached.
    pub schema_ttl: Duration,
    /// Certificates to trust besides the system's.
    pub ca_pem: Option<Vec<u8>>,
    /// Is told how long each HTTP request took.
    pub on_request: Option<Arc<dyn Fn(Duration) + Send + Sync>>,
}

/// One sensenet: a connection pool, a connection limit and a state of health for all its users.
#[derive(Clone)]
pub struct Server {
    transport: Arc<Transport>,
    clock: Arc<Clock>,
    schema_ttl: Duration,
}

impl Server {
    /// Checks the settings, and sends nothing.
    pub fn new(settings: Settings) -> Result<Self> {
        let schema_ttl = settings.schema_ttl;
        Ok(Self {
            transport: Arc::new(Transport::new(settings)?),
            clock: Arc::default(),
            schema_ttl,
        })
    }

    pub fn as_user(&self, api_key: Option<SecretString>) -> Sensenet {
        Sensenet {
            api: Api::new(Arc::clone(&self.transport), api_key),
            types: TypeCache::new(self.schema_ttl),
            clock: Arc::clone(&self.clock),
        }
    }
}

/// A sensenet as one user sees it. Users see different types, so each has its own cache of them.
pub struct Sensenet {
    api: Api,
    types: TypeCache,
    clock: Arc<Clock>,
}
