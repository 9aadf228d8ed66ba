//! Finds out which caller a request comes from.

mod issuer;

use std::collections::HashMap;

use mcp_adapter::{Decider, Problem};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::{capacity::Capacity, client::Client, startup::App};
pub use issuer::Issuer;

pub struct Clients {
    /// Set only while there are no named callers.
    anyone: Option<Client>,
    /// Set together with `anyone`. It tells the person at the machine from the programs on it.
    review_key: Option<SecretString>,
    /// By the token's hash, so that comparing takes the same time for every length.
    by_token: Vec<([u8; 32], Client)>,
    by_subject: HashMap<String, Client>,
    issuer: Option<Issuer>,
}

impl Clients {
    /// `resource` is the public address of `/mcp`.
    pub fn new(app: &App, resource: &str) -> Self {
        let settings = &app.settings;
        let capacity = Capacity::new(settings, settings.callers.len());
        let limited = |caller| Client::over_http(caller, settings, &capacity);

        let mut clients = Self {
            anyone: settings.callers.is_empty().then(|| limited(app.local_caller())),
            review_key: (settings.callers.is_empty())
                .then(|| uuid::Uuid::new_v4().simple().to_string().into()),
            by_token: Vec::new(),
            by_subject: HashMap::new(),
            issuer: settings.oauth.as_ref().map(|oauth| Issuer::new(oauth, resource)),
        };
        for caller in app.bridge.callers() {
            let Some(named) = settings.callers.get(caller.name()) else { continue };
            let client = limited(caller);
            if let Some(token) = &named.token {
                clients.by_token.push((hash(token.expose_secret()), client.clone()));
            }
            if let Some(subject) = &named.subject {
                clients.by_subject.insert(subject.clone(), client);
            }
        }
        clients
    }

    pub fn need_tokens(&self) -> bool {
        self.anyone.is_none()
    }

    pub async fn identify(&self, token: Option<&str>) -> Result<&Client, Problem> {
        if let Some(anyone) = &self.anyone {
            return Ok(anyone);
        }
        let token = token.ok_or_else(|| {
            Problem::unauthenticated("Send your token in the header Authorization: Bearer TOKEN.")
        })?;
        if let Some(client) = self.holder_of(token) {
            return Ok(client);
        }
        let Some(issuer) = &self.issuer else { return Err(unknown_token()) };
        let subject = Box::pin(issuer.subject_of(token)).await?;
        self.by_subject.get(&subject).ok_or_else(|| {
            Problem::forbidden(format!(
                "The token is good, but no caller has the subject {subject:?}. Ask the operator \
                 to add one."
            ))
        })
    }

    /// Only for the greeting of `serve`.
    pub fn review_key(&self) -> Option<&SecretString> {
        self.review_key.as_ref()
    }

    /// On whose word a request decides on a proposal, given the review key that it came with.
    pub fn decider(&self, sent: Option<&str>) -> Result<Decider, Problem> {
        let Some(key) = &self.review_key else { return Ok(Decider::Caller) };
        let fault = match sent.map(|sent| hash(key.expose_secret()).ct_eq(&hash(sent)).into()) {
            Some(true) => return Ok(Decider::Person),
            Some(false) => "That is not the review key, which is new at each start",
            None => "Only the person at this machine decides on a proposal, with the review key",
        };
        Err(Problem::forbidden(format!(
            "{fault}. cms-bridge serve shows the key in its terminal, in the address beside Review. \
             Open that address, or send the key in the header X-Review-Key."
        )))
    }

    fn holder_of(&self, token: &str) -> Option<&Client> {
        let sent = hash(token);
        self.by_token.iter().fold(None, |holder, (known, client)| {
            if known.ct_eq(&sent).into() { Some(client) } else { holder }
        })
    }
}

fn hash(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

fn unknown_token() -> Problem {
    Problem::unauthenticated("The token is not one of a caller. Ask the operator for yours.")
}
