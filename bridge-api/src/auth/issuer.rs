//! Checks JWTs against the keys that an OAuth issuer publishes.

use std::{
    num::NonZeroU32,
    sync::Arc,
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
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

use super::claims::Claims;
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
    settings: OAuth,
    /// The public address of `/mcp`.
    resource: String,
    keys: RwLock<Option<Arc<Keys>>>,
    fetches: Mutex<DefaultDirectRateLimiter>,
}

struct Keys {
    keys: Vec<(Jwk, DecodingKey)>,
    metadata: Value,
    fetched: Instant,
}

/// What a browser needs to get a token from the issuer.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SignIn {
    issuer: String,
    client_id: String,
    authorization_endpoint: String,
    token_endpoint: String,
    #[serde(skip)]
    pub token_origin: String,
    scope: String,
    /// Left out where the audience has a name of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    resource: Option<String>,
}

impl Issuer {
    pub fn new(settings: &OAuth, resource: &str) -> Self {
        Self {
            settings: settings.clone(),
            resource: resource.to_owned(),
            keys: RwLock::default(),
            fetches: Mutex::new(RateLimiter::direct(FETCHES)),
        }
    }

    pub fn settings(&self) -> &OAuth {
        &self.settings
    }

    pub async fn claims_of(&self, token: &str) -> Result<Claims, Problem> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| unknown_token())?;
        // With a shared secret, whoever can read the key can also sign.
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(refused("is signed with a shared secret, not with a key of the issuer"));
        }
        let keys = self.keys_with(|keys| keys.fitting(&header).next().is_some()).await;
        let keys = keys.ok_or_else(|| unavailable("The token cannot be checked, since the issuer's keys cannot be fetched. Try again."))?;

        let (name, audience) =
            (&self.settings.issuer, self.settings.audience.as_ref().unwrap_or(&self.resource));
        let mut rules = Validation::new(header.alg);
        rules.set_issuer(&[name]);
        rules.set_audience(&[audience]);
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        (rules.validate_nbf, rules.leeway) = (true, CLOCK_SKEW_SECONDS);
        for key in keys.fitting(&header) {
            let fault = match jsonwebtoken::decode::<Value>(token, key, &rules) {
                Ok(token) => return Ok(Claims(token.claims)),
                Err(error) => error.into_kind(),
            };
            return Err(refused(match fault {
                ErrorKind::ExpiredSignature => "has expired".to_owned(),
                ErrorKind::ImmatureSignature => "is not valid yet".to_owned(),
                ErrorKind::InvalidIssuer => format!("is not from the issuer {name}"),
                ErrorKind::InvalidAudience => format!("is not for the audience {audience}"),
                ErrorKind::MissingRequiredClaim(claim) => format!("lacks the claim {claim}"),
                ErrorKind::Json(_) => "has claims that cannot be read".to_owned(),
                _ => continue,
            }));
        }
        Err(refused("is not signed with a key of the issuer"))
    }

    /// Fetches the keys now, and tells how many can check a token.
    pub async fn count_keys(&self) -> anyhow::Result<usize> {
        Ok(self.fetch().await?.keys.len())
    }

    /// `None` without a `client_id`.
    pub async fn sign_in(&self) -> Result<Option<SignIn>, Problem> {
        let Some(client_id) = self.settings.client_id.clone() else { return Ok(None) };
        let keys = self.keys_with(|_| true).await;
        let keys =
            keys.ok_or_else(|| unavailable("The issuer's metadata cannot be fetched. Try again."))?;
        let endpoint = |name| {
            let url = self.address_in(&keys.metadata, name);
            url.map_err(|error| unavailable(&format!("Nobody can sign in at the issuer: {error}.")))
        };
        let token_endpoint: Url = endpoint("token_endpoint")?;
        Ok(Some(SignIn {
            issuer: self.settings.issuer.clone(),
            client_id,
            authorization_endpoint: endpoint("authorization_endpoint")?.into(),
            token_origin: token_endpoint.origin().ascii_serialization(),
            token_endpoint: token_endpoint.into(),
            scope: self.settings.scopes.join(" "),
            resource: self.settings.audience.is_none().then(|| self.resource.clone()),
        }))
    }

    /// Fetches the keys again if they are old, or are not what is `wanted`.
    async fn keys_with(&self, wanted: impl Fn(&Keys) -> bool) -> Option<Arc<Keys>> {
        let known = |age: Duration| {
            let keys = self.keys.read().clone();
            keys.filter(|keys| keys.fetched.elapsed() < age)
        };
        let fitting = |age| known(age).filter(|keys| wanted(keys));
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
                    *self.keys.write() = Some(keys.into());
                }
                Err(error) => tracing::warn!("the OAuth issuer gave no keys: {error:#}"),
            }
        }
        known(USABLE_FOR)
    }

    async fn fetch(&self) -> anyhow::Result<Keys> {
        let metadata = self.discover().await?;
        let location = self.address_in(&metadata, "jwks_uri")?;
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
        Ok(Keys { keys: keys.collect(), metadata, fetched: Instant::now() })
    }

    /// Asks where RFC 8414 and OpenID Connect keep an issuer's metadata.
    async fn discover(&self) -> anyhow::Result<Value> {
        let issuer = Url::parse(&self.settings.issuer)?;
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
            if !metadata["jwks_uri"].is_string() {
                continue;
            }
            ensure!(
                metadata["issuer"] == self.settings.issuer,
                "it calls itself {}. Set oauth.issuer to exactly that",
                metadata["issuer"]
            );
            return Ok(metadata);
        }
        bail!("it publishes no metadata with a jwks_uri. Check oauth.issuer")
    }

    fn address_in(&self, metadata: &Value, name: &str) -> anyhow::Result<Url> {
        let address = metadata[name].as_str().and_then(|address| Url::parse(address).ok());
        let address = address.with_context(|| format!("its {name} is not an address"))?;
        let is_local =
            |url: &Url| url.scheme().starts_with("http") && url.host_str().is_some_and(is_loopback);
        let both_are_local = is_local(&Url::parse(&self.settings.issuer)?) && is_local(&address);
        ensure!(address.scheme() == "https" || both_are_local, "its {name} does not use https");
        Ok(address)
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

/// Not a 401, which would make a client discard a token that may be valid.
fn unavailable(detail: &str) -> Problem {
    Problem { title: "The OAuth issuer is unavailable".into(), ..Problem::cms_unavailable(detail) }
}

pub(super) fn unknown_token() -> Problem {
    Problem::unauthenticated("The token is not one of a caller. Ask the operator for yours.")
}
