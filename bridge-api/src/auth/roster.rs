//! The callers and groups of one reading of the settings, each with its limits.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use mcp_adapter::{Member, Problem, Writes};
use parking_lot::Mutex;
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{claims::Claims, sweeper::Sweeper};
use crate::{
    capacity::Capacity,
    client::Client,
    settings::{NamedCaller, OAuth, Settings},
    startup::App,
};

#[derive(Clone)]
pub struct Admitted {
    pub client: Client,
    /// Those of the named caller, or of the member's group.
    pub settings: Arc<NamedCaller>,
}

pub struct Roster {
    /// By the token's hash, so that comparing takes the same time for every length.
    by_token: Vec<([u8; 32], Admitted)>,
    by_subject: HashMap<String, Admitted>,
    /// With their names, those with the most rights first. A member gets the first that fits.
    groups: Vec<(String, Arc<NamedCaller>)>,
    /// By a member's id and group.
    members: Mutex<HashMap<(String, String), Client>>,
    /// Forgets the limits of the members who have nothing under way.
    sweeper: Sweeper,
    capacity: Capacity,
}

impl Roster {
    /// The bridge must have the callers of `settings`. Those that `earlier` has unchanged keep their
    /// limits and their open streams.
    pub fn new(app: &App, settings: &Settings, earlier: Option<&Self>) -> Self {
        // A group counts as two, since even one has several members to share among.
        let callers = settings.callers.len() + 2 * settings.groups.len();
        let capacity = Capacity::new(&app.settings, callers);
        let before = earlier.into_iter().flat_map(Self::named);
        let before: HashMap<_, _> = before.map(|old| (&old.settings.section, old)).collect();
        let (mut by_token, mut by_subject) = (Vec::new(), HashMap::new());
        for caller in app.bridge.callers() {
            let Some(named) = settings.callers.get(caller.name()) else { continue };
            let client = match before.get(&named.section).filter(|old| *old.settings == *named) {
                Some(old) => old.client.acting_as(caller),
                None => Client::over_http(caller, &app.settings, &capacity),
            };
            let admitted = Admitted { client, settings: Arc::new(named.clone()) };
            by_token
                .extend(named.token.iter().map(|it| (hash(it.expose_secret()), admitted.clone())));
            by_subject.extend(named.subject.clone().map(|subject| (subject, admitted)));
        }

        let group =
            |(name, group): (&String, &NamedCaller)| (name.clone(), Arc::new(group.clone()));
        let mut groups: Vec<_> = settings.groups.iter().map(group).collect();
        // The sort is stable, so the first name wins among equals.
        groups.sort_by_key(|(_, group)| {
            let order = [Writes::Propose, Writes::Confirm, Writes::Direct];
            (Reverse(group.role), order.iter().position(|it| *it == group.writes))
        });
        let mut members = HashMap::new();
        if let Some(earlier) = earlier {
            let kept =
                earlier.groups.iter().filter(|(name, old)| settings.groups.get(name) == Some(old));
            let kept: HashSet<_> = kept.map(|(name, _)| name).collect();
            members.clone_from(&earlier.members.lock());
            members.retain(|(_, group), _| kept.contains(group));
        }
        Self {
            by_token,
            by_subject,
            groups,
            members: members.into(),
            sweeper: Sweeper::default(),
            capacity,
        }
    }

    fn named(&self) -> impl Iterator<Item = &Admitted> {
        self.by_token.iter().map(|(_, admitted)| admitted).chain(self.by_subject.values())
    }

    pub fn holder_of(&self, token: &str) -> Option<&Admitted> {
        let sent = hash(token);
        self.by_token.iter().fold(None, |holder, (known, admitted)| {
            if known.ct_eq(&sent).into() { Some(admitted) } else { holder }
        })
    }

    /// The caller with the token's subject, or else a member of one of its groups.
    pub fn admit(&self, app: &App, oauth: &OAuth, claims: &Claims) -> Result<Admitted, Problem> {
        let subject = &claims.subject(&oauth.subject_claim)?;
        if let Some(admitted) = self.by_subject.get(subject) {
            return Ok(admitted.clone());
        }
        let named = claims.texts(&oauth.groups_claim);
        let is_named = |(name, group): &&(String, Arc<NamedCaller>)| {
            named.contains(group.claim.as_ref().unwrap_or(name))
        };
        let admitted = self.groups.iter().find(is_named).and_then(|(group, settings)| {
            let id = Member::id(&oauth.issuer, subject);
            let member = Member { group: group.clone(), user_name: claims.user_name(subject) };
            let caller = app.bridge.member(&id, member)?;
            let mut members = self.members.lock();
            self.sweeper.run_if_due(members.len(), || {
                members.retain(|_, client| client.is_in_use());
                members.len()
            });
            let limited = || Client::over_http(caller.clone(), &app.settings, &self.capacity);
            let client =
                members.entry((id, group.clone())).or_insert_with(limited).acting_as(caller);
            Some(Admitted { client, settings: Arc::clone(settings) })
        });
        admitted.ok_or_else(|| {
            let claim = &oauth.groups_claim;
            let groups = if self.groups.is_empty() {
                String::new()
            } else if claims.is_left_out(claim) {
                format!(", and the issuer has left out its claim {claim}, since you are in too many groups")
            } else if named.is_empty() {
                format!(", and it names no groups in the claim {claim}")
            } else {
                format!(", and none of its groups may get in: {:.300}", named.join(", "))
            };
            Problem::forbidden(format!(
                "The token is good, but no caller has the subject {subject:?}{groups}. Ask the \
                 operator to let you in."
            ))
        })
    }
}

pub fn hash(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}
