//! What the backends that speak HTTP share: connections, time-outs, health and the CMS's clock.

mod address;
mod clock;
mod connector;
mod fault;
mod health;
mod pool;
mod request;
mod transport;

use std::{sync::Arc, time::Duration};

use http::HeaderValue;

pub use clock::Clock;
pub use fault::{Fault, is_gateway_failure};
pub use request::{Request, with_json, without_body};
pub use transport::{Bounds, OpenReply, Reply, Transport};

const AGENT: HeaderValue =
    HeaderValue::from_static(concat!("cms-bridge/", env!("CARGO_PKG_VERSION")));

#[derive(Clone)]
pub struct Settings {
    /// With or without the path of the CMS's API.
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

/// A kind of CMS.
pub struct Product {
    pub name: &'static str,
    /// Its section in the settings.
    pub section: &'static str,
    /// What people copy along with its address, in lower case.
    pub address_endings: &'static [&'static str],
    /// The `Accept` header of its requests.
    pub accept: &'static str,
    /// A cheap request that anyone may make, so that a probe carries no key.
    pub probe: &'static str,
}
