//! Opens the way to a CMS: directly or through the environment's proxy, and with TLS for HTTPS.

use std::{error::Error as StdError, sync::Arc, time::Duration};

use http::{HeaderMap, Uri, header::USER_AGENT, uri::Scheme};
use hyper_rustls::HttpsConnector;
use hyper_util::client::{
    legacy::connect::{HttpConnector, proxy::Tunnel},
    proxy::matcher::{Intercept, Matcher},
};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use rustls_platform_verifier::Verifier;
use tower_service::Service;

use super::{AGENT, Settings, address::Address};
use crate::{Error, Result};

const LONGEST_CONNECT_TIME: Duration = Duration::from_secs(5);
/// So that a firewall does not forget a connection while a slow write runs.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub trait Socket: hyper::rt::Read + hyper::rt::Write + Send + Unpin {}
impl<T: hyper::rt::Read + hyper::rt::Write + Send + Unpin> Socket for T {}

pub type ConnectError = Box<dyn StdError + Send + Sync>;

pub struct Connector {
    origin: Uri,
    proxy: Option<Intercept>,
    tls: Arc<ClientConfig>,
    timeout: Duration,
}

impl Connector {
    pub fn new(address: &Address, settings: &Settings, section: &str) -> Result<Self> {
        let origin = address.origin.clone();
        let proxy = Matcher::from_env().intercept(&origin).filter(|_| !address.is_loopback);
        let authorities = settings.ca_pem.as_deref().map(|pem| certificates(pem, section));
        let authorities = authorities.transpose()?.unwrap_or_default();
        let uses_tls = is_https(&origin) || proxy.as_ref().is_some_and(|it| is_https(it.uri()));
        let tls = tls(uses_tls.then_some(authorities)).map_err(|_| {
            Error::invalid(format!(
                "HTTPS could not be set up. Check {section}.ca_file, or install the system's CA \
                 certificates."
            ))
        })?;
        // It ends before the request's own time-out, so that "not sent" can be told.
        let timeout = LONGEST_CONNECT_TIME.min(settings.timeout / 2);
        Ok(Self { origin, proxy, tls: Arc::new(tls), timeout })
    }

    /// The proxy, if it reads each request. HTTPS only passes through it, in a tunnel.
    pub fn forwarding_proxy(&self) -> Option<&Intercept> {
        self.proxy.as_ref().filter(|_| !is_https(&self.origin))
    }

    pub async fn connect(&self) -> Result<Box<dyn Socket>, ConnectError> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(KEEP_ALIVE));
        // It is shared among the host's addresses, so that a dead one leaves time for the next.
        tcp.set_connect_timeout(Some(self.timeout));
        let mut direct = HttpsConnector::from((tcp, Arc::clone(&self.tls)));
        let connecting = async {
            Ok::<Box<dyn Socket>, _>(match &self.proxy {
                None => Box::new(direct.call(self.origin.clone()).await?),
                Some(proxy) if is_https(&self.origin) => {
                    let tunnel = Tunnel::new(proxy.uri().clone(), direct)
                        .with_headers(HeaderMap::from_iter([(USER_AGENT, AGENT)]));
                    let tunnel =
                        proxy.basic_auth().into_iter().cloned().fold(tunnel, Tunnel::with_auth);
                    let mut secured = HttpsConnector::from((tunnel, Arc::clone(&self.tls)));
                    Box::new(secured.call(self.origin.clone()).await?)
                }
                Some(proxy) => Box::new(direct.call(proxy.uri().clone()).await?),
            })
        };
        tokio::time::timeout(self.timeout, connecting).await?
    }
}

fn is_https(uri: &Uri) -> bool {
    uri.scheme() == Some(&Scheme::HTTPS)
}

/// Trusts the system's certificates and `authorities`, or with `None` nobody.
fn tls(authorities: Option<Vec<CertificateDer<'static>>>) -> Result<ClientConfig, rustls::Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()?;
    let builder = match authorities {
        Some(authorities) => {
            let verifier = Verifier::new_with_extra_roots(authorities, provider)?;
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        }
        // Loading the system's certificates is most of the time that a start takes.
        None => builder.with_root_certificates(RootCertStore::empty()),
    };
    Ok(builder.with_no_client_auth())
}

fn certificates(pem: &[u8], section: &str) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| {
        Error::invalid(format!(
            "{section}.ca_file holds no certificate. Give the CA's, in PEM format."
        ))
    })
}
