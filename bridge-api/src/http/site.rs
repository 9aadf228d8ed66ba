//! The addresses that the bridge is known by, and which other sites may use it.

use std::net::IpAddr;

use actix_web::http::header::{self, HeaderMap};
use mcp_adapter::Problem;
use url::Url;

use crate::settings::{Server, is_loopback};

pub struct Site {
    listen_host: String,
    url: String,
    local_url: String,
    public_url: Option<Url>,
    origins: Vec<String>,
}

impl Site {
    /// `port` is the one that was bound, which differs from a setting of 0.
    pub fn new(settings: &Server, port: u16) -> Self {
        let listen_host = match settings.host.parse() {
            Ok(IpAddr::V6(ip)) => format!("[{ip}]"),
            _ => settings.host.to_lowercase(),
        };
        let mut origins = settings.allowed_origins.clone();
        origins.extend(settings.public_url.iter().map(|url| url.origin().ascii_serialization()));
        origins.extend(["localhost", "127.0.0.1"].map(|host| format!("http://{host}:{port}")));
        let (url, local_url) = (settings.url(port), settings.local_url(port));
        Self { listen_host, url, local_url, public_url: settings.public_url.clone(), origins }
    }

    /// Where the bridge is reached from its own machine.
    pub fn local_url(&self) -> String {
        self.local_url.clone()
    }

    /// The bridge's public address, with no final slash.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// The bridge's address as the sender of a request knows it. Its `Host` must have been checked.
    pub fn url_for(&self, headers: &HeaderMap) -> String {
        match headers.get(header::HOST).and_then(|host| host.to_str().ok()) {
            Some(host) if self.public_url.is_none() => format!("http://{host}"),
            _ => self.url(),
        }
    }

    /// The path of the public address: empty, or with a slash in front.
    pub fn prefix(&self) -> &str {
        self.public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'))
    }

    /// The bridge's OAuth resource identifier.
    pub fn resource(&self) -> String {
        format!("{}/mcp", self.url())
    }

    /// Refuses a foreign `Origin` or `Host`, which keeps out other web pages and DNS rebinding.
    pub fn check(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let host = headers.get(header::HOST).map(|host| String::from_utf8_lossy(host.as_bytes()));
        if let Some(host) = host.as_deref().filter(|host| !self.is_own_host(host)) {
            return Err(Problem::forbidden(format!(
                "The bridge does not answer to the host {host:.100}. If that is its name, set \
                 server.public_url to its address."
            )));
        }
        let origins = headers.get_all(header::ORIGIN);
        let mut origins = origins.map(|origin| String::from_utf8_lossy(origin.as_bytes()));
        match origins.find(|origin| !self.is_allowed_origin(origin, host.as_deref())) {
            Some(origin) => Err(Problem::forbidden(format!(
                "Pages from {origin:.100} may not use the bridge. To let them, add that origin to \
                 server.allowed_origins."
            ))),
            None => Ok(()),
        }
    }

    fn is_own_host(&self, host: &str) -> bool {
        let name = without_port(host);
        // DNS rebinding needs a host name, and health probes use IP addresses.
        let is_address = || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        name.eq_ignore_ascii_case(&self.listen_host)
            || is_loopback(name)
            || self.is_public_name(name)
            || (self.listens_everywhere() && is_address())
    }

    fn is_allowed_origin(&self, origin: &str, host: Option<&str>) -> bool {
        // Under the public name, only the public scheme and port are the bridge's own.
        let own_host = host.filter(|host| !self.is_public_name(without_port(host)));
        self.origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(origin))
            || own_host.is_some_and(|host| origin.strip_prefix("http://") == Some(host))
    }

    fn is_public_name(&self, name: &str) -> bool {
        let public = self.public_url.as_ref().and_then(Url::host_str);
        public.is_some_and(|public| public.eq_ignore_ascii_case(name))
    }

    fn listens_everywhere(&self) -> bool {
        matches!(self.listen_host.as_str(), "0.0.0.0" | "[::]")
    }
}

fn without_port(host: &str) -> &str {
    match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => host,
    }
}
