//! Finds out which caller a request comes from.

mod anonymous;
mod claims;
mod issuer;
mod roster;
mod sweeper;

pub use anonymous::AnonymousRate;
pub use issuer::{Issuer, SignIn};
use mcp_adapter::{Decider, Problem};
use parking_lot::RwLock;
pub use roster::Admitted;
use roster::{Roster, hash};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

use crate::{capacity::Capacity, client::Client, settings::Settings, startup::App};

pub struct Clients {
    /// Set only while there are no named callers and no groups.
    anyone: Option<Client>,
    /// Set together with `anyone`. It tells the person at the machine from the programs on it.
    review_key: Option<SecretString>,
    roster: RwLock<Roster>,
    issuer: Option<Issuer>,
}

#[derive(Clone)]
pub enum Refusal {
    /// The token is valid, but lacks a scope. Signing in again can help.
    Scope(Problem),
    Other(Problem),
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self::Other(problem)
    }
}

impl Clients {
    /// `resource` is the public address of `/mcp`.
    pub fn new(app: &App, resource: &str) -> Self {
        let (settings, is_open) = (&app.settings, !app.settings.has_callers());
        let anyone =
            || Client::over_http(app.local_caller(), settings, &Capacity::new(settings, 1));
        Self {
            anyone: is_open.then(anyone),
            review_key: is_open.then(|| uuid::Uuid::new_v4().simple().to_string().into()),
            roster: Roster::new(app, settings, None).into(),
            issuer: settings.oauth.as_ref().map(|oauth| Issuer::new(oauth, resource)),
        }
    }

    /// From now on, the callers and groups are those of `settings`.
    pub fn replace(&self, app: &App, settings: &Settings) {
        // Held throughout, so that nobody gets in by the old entries with the new rights.
        let mut roster = self.roster.write();
        app.set_callers(settings);
        *roster = Roster::new(app, settings, Some(&roster));
    }

    /// The client of every request, where no callers are set and so none needs a token.
    pub fn anyone(&self) -> Option<&Client> {
        self.anyone.as_ref()
    }

    pub fn issuer(&self) -> Option<&Issuer> {
        self.issuer.as_ref()
    }

    pub async fn identify(&self, app: &App, token: Option<&str>) -> Result<Admitted, Refusal> {
        let token = token.ok_or_else(|| {
            Problem::unauthenticated("Send your token in the header Authorization: Bearer TOKEN.")
        })?;
        if let Some(admitted) = self.roster.read().holder_of(token) {
            return Ok(admitted.clone());
        }
        let issuer = self.issuer.as_ref().ok_or_else(issuer::unknown_token)?;
        let (claims, oauth) = (Box::pin(issuer.claims_of(token)).await?, issuer.settings());
        if let Some(scope) = oauth.scopes.iter().find(|scope| !claims.has_scope(scope)) {
            let detail = format!("The token lacks the scope {scope}. Get one that has it.");
            return Err(Refusal::Scope(Problem::forbidden(detail)));
        }
        Ok(self.roster.read().admit(app, oauth, &claims)?)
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
}
