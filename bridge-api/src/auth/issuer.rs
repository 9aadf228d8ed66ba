//! Checks JWTs against the keys that an OAuth issuer publishes.

use std::{
    num::NonZeroU32,
    sync::{Arc, PoisonError, RwLock},
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header, Validation,
    errors::ErrorKind,
    jwk::{Jwk, PublicKeyUse},
};
use mcp_adapter::Problem;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

use crate::{
    outbound,
    settings::{OAuth, is_loopback},
};

const FRESH_FOR: Duration = Duration::from_secs(5 * 60);
/// While the issuer does not answer, the keys that it last gave are good for this long.
const USABLE_FOR: Duration = Duration::from_secs(60 * 60);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
/// Anyone can send a token with an unknown key, and each would otherwise cost the issuer a request.
const FETCHES: Quota =
    Quota::per_minute(NonZeroU32::new(12).unwrap()).allow_burst(NonZeroU32::new(5).unwrap());
const CLOCK_SKEW_SECONDS: u64 = 5;

pub struct Issuer {
    name: String,
    audience: String,
    keys: RwLock<Option<Arc<Keys>>>,
    fetches: Mutex<DefaultDirectRateLimiter>,
}

struct Keys {
    keys: Vec<(Jwk, DecodingKey)>,
    fetched: Instant,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
}

impl Issuer {
    pub fn new(settings: &OAuth, resource: &str) -> Self {
        Self {
            name: settings.issuer.clone(),
            audience: settings.audience.clone().unwrap_or_else(|| resource.to_owned()),
            keys: RwLock::default(),
            fetches: Mutex::new(RateLimiter::direct(FETCHES)),
        }
    }

    pub async fn subject_of(&self, token: &str) -> Result<String, Problem> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| super::unknown_token())?;
        // With a shared secret, whoever can read the key can also sign.
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(refused("is signed with a shared secret, not with a key of the issuer"));
        }
        let keys = self.keys_for(&header).await.ok_or_else(|| {
            // Not a 401, which would make a client discard a token that may be valid.
            let problem = Problem::cms_unavailable("The token cannot be checked, since the issuer's keys cannot be fetched. Try again.");
            Problem { title: "The OAuth issuer is unavailable".into(), ..problem }
        })?;

        let mut rules = Validation::new(header.alg);
        rules.set_issuer(&[&self.name]);
        rules.set_audience(&[&self.audience]);
        rules.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (rules.validate_nbf, rules.leeway) = (true, CLOCK_SKEW_SECONDS);
        for key in keys.fitting(&header) {
            let fault = match jsonwebtoken::decode::<Claims>(token, key, &rules) {
                Ok(token) => return Ok(token.claims.sub),
                Err(error) => error.into_kind(),
            };
            return Err(refused(match fault {
                ErrorKind::ExpiredSignature => "has expired".to_owned(),
                ErrorKind::ImmatureSignature => "is not valid yet".to_owned(),
                ErrorKind::InvalidIssuer => format!("is not from the issuer {}", self.name),
                ErrorKind::InvalidAudience => format!("is not for the audience {}", self.audience),
                ErrorKind::MissingRequiredClaim(claim) => format!("lacks the claim {claim}"),
                ErrorKind::Json(_) => "does not name a subject".to_owned(),
                _ => continue,
            }));
        }
        Err(refused("is not signed with a key of the issuer"))
    }

    /// Fetches the keys now, and tells how many can check a token.
    pub async fn count_keys(&self) -> anyhow::Result<usize> {
        Ok(self.fetch().await?.keys.len())
    }

    async fn keys_for(&self, header: &Header) -> Option<Arc<Keys>> {
        let known = |age: Duration| {
            let keys = self.keys.read().unwrap_or_else(PoisonError::into_inner).clone();
            keys.filter(|keys| keys.fetched.elapsed() < age)
        };
        let fitting = |age| known(age).filter(|keys| keys.fitting(header).next().is_some());
        if let Some(keys) = fitting(FRESH_FOR) {
            return Some(keys);
        }
        // While one request asks a slow issuer, the others need not wait if they have a key.
        let fetches = match (self.fetches.try_lock(), fitting(USABLE_FOR)) {
            (Ok(fetches), _) => fetches,
            (Err(_), Some(keys)) => return Some(keys),
            (Err(_), None) => {
                drop(self.fetches.lock().await);
                return known(USABLE_FOR);
            }
        };
        if fetches.check().is_ok() {
            match self.fetch().await {
                Ok(keys) => {
                    *self.keys.write().unwrap_or_else(PoisonError::into_inner) = Some(keys.into());
                }
                Err(error) => tracing::warn!("the OAuth issuer gave no keys: {error:#}"),
            }
        }
        known(USABLE_FOR)
    }

    async fn fetch(&self) -> anyhow::Result<Keys> {
        let location = self.discover().await?;
        let http = http_for(&location)?;
        let set: Value = http.get(location).send().await?.error_for_status()?.json().await?;
        let listed = set["keys"].as_array().context("its jwks_uri does not hold a key set")?;
        // One key of an unknown kind must not spoil the others.
        let keys = listed.iter().filter_map(|key| {
            let key = Jwk::deserialize(key).ok()?;
            let decoding = DecodingKey::from_jwk(&key).ok()?;
            let signs = matches!(key.common.public_key_use, None | Some(PublicKeyUse::Signature));
            signs.then_some((key, decoding))
        });
        Ok(Keys { keys: keys.collect(), fetched: Instant::now() })
    }

    /// Asks where RFC 8414 and OpenID Connect keep an issuer's metadata.
    async fn discover(&self) -> anyhow::Result<Url> {
        let issuer = Url::parse(&self.name)?;
        let http = http_for(&issuer)?;
        let (origin, path) = (issuer.origin().ascii_serialization(), issuer.path());
        let path = path.trim_end_matches('/');
        let mut places = vec![
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ];
        places.dedup();
        for place in places {
            let Ok(metadata) = http.get(place).send().await?.json::<Value>().await else {
                continue;
            };
            let Some(location) = metadata["jwks_uri"].as_str() else { continue };
            ensure!(
                metadata["issuer"] == self.name,
                "it calls itself {}. Set oauth.issuer to exactly that",
                metadata["issuer"]
            );
            let location = Url::parse(location).context("its jwks_uri is not an address")?;
            let is_local = |url: &Url| url.host_str().is_some_and(is_loopback);
            ensure!(
                location.scheme() == "https" || (is_local(&issuer) && is_local(&location)),
                "its jwks_uri does not use https"
            );
            return Ok(location);
        }
        bail!("it publishes no metadata with a jwks_uri. Check oauth.issuer")
    }
}

impl Keys {
    fn fitting(&self, header: &Header) -> impl Iterator<Item = &DecodingKey> {
        let fits = |(key, decoding): &&(Jwk, DecodingKey)| {
            let meant_for = key.common.key_algorithm.map(|name| name.to_string().parse().ok());
            (header.kid.is_none() || header.kid == key.common.key_id)
                && decoding.family() == header.alg.family()
                && meant_for.is_none_or(|algorithm| algorithm == Some(header.alg))
        };
        self.keys.iter().filter(fits).map(|(_, decoding)| decoding)
    }
}

/// A new client for each fetch, since a pooled connection would belong to one worker's runtime.
fn http_for(url: &Url) -> reqwest::Result<reqwest::Client> {
    let no_redirects = reqwest::redirect::Policy::none();
    outbound::client_for(url).timeout(FETCH_TIMEOUT).redirect(no_redirects).build()
}

fn refused(reason: impl std::fmt::Display) -> Problem {
    Problem::unauthenticated(format!("The token {reason}. Get a new one, and try again."))
}
