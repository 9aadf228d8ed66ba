//! HTTP clients for the servers that the settings name, other than the CMS.

use reqwest::ClientBuilder;
use url::{Host, Url};

/// It uses the environment's proxy, unless `url` is on this machine. A proxy would see the keys
/// and the content, and could not reach the server.
pub fn client_for(url: &Url) -> ClientBuilder {
    let is_local = |ip: std::net::IpAddr| ip.is_loopback() || ip.is_unspecified();
    let is_on_this_machine = match url.host() {
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        Some(Host::Ipv4(ip)) => is_local(ip.into()),
        Some(Host::Ipv6(ip)) => is_local(ip.to_canonical()),
        None => false,
    };
    if is_on_this_machine { ClientBuilder::new().no_proxy() } else { ClientBuilder::new() }
}
