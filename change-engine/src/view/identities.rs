//! Users, groups and reference targets as a planner sees them.

use std::collections::BTreeSet;

use cms_client::{
    Comparison, Condition, Details, FieldKind, Id, Item, Link, Listing, Located, Locator, Query,
    RepoPath, Select, Value,
    field::{EMAIL, LOGIN_NAME, MEMBERS},
    kind,
    tasks::{READS_AT_ONCE, side_by_side},
};
use formats::text::folded;

use super::{View, overlay::Occupant};
use crate::{
    boxed,
    problem::{Found, Problem, Result},
    scope::{IdentityKind, no_identity, only_one},
    shapes::is_planned,
};

impl View {
    /// What a reference may point to: an item within the roots, a user or a group.
    pub(super) async fn reference_target(&self, target: &Locator) -> Result<Option<Located>> {
        let is_as_stored = match (target, &*self.overlay()) {
            (Locator::Id(id), overlay) => overlay.get(*id).is_none(),
            (Locator::Path(path), overlay) => {
                matches!(overlay.occupant(path), Occupant::Stored { path: stored, .. } if stored == *path)
            }
        };
        let found = if is_as_stored {
            let mut read = self.reader.locate(target, false).await?;
            if read.is_none() && !self.is_tentative {
                read = self.reader.locate(target, true).await?;
            }
            read.transpose().found()?.flatten()
        } else if let Some(Details { item, .. }) = self.foresee(target).await? {
            let is_identity = self.is_identity(&item).await?;
            Some(Located { id: item.id, path: item.path, type_name: item.type_name, is_identity })
        } else {
            None
        };
        self.scope.reachable(target, found)
    }

    /// The types of users and groups can be hidden from the user, so the CMS may have to be asked.
    pub(crate) async fn is_identity(&self, item: &Item) -> Result<bool> {
        match (self.schema().await?.get(&item.type_name), self.counterpart(item)) {
            (Some(content_type), _) => Ok(content_type.is_identity()),
            (None, Some(stored)) => {
                let located = self.reader.locate(&stored.id.into(), false).await?.transpose()?;
                Ok(located.is_some_and(|it| it.is_identity))
            }
            (None, None) => Ok(false),
        }
    }

    /// A user or a group, by id, path, login name, e-mail address or name.
    #[boxed]
    pub async fn identity(&self, input: &str) -> Result<Link> {
        self.identity_among(input, IdentityKind::ANY).await
    }

    async fn identity_among(&self, input: &str, kinds: &[IdentityKind]) -> Result<Link> {
        if IdentityKind::is_name(input) {
            return self
                .identity_named(input.trim(), kinds)
                .await?
                .ok_or_else(|| no_identity(input));
        }
        match self.planned_identities(input.trim(), kinds).pop() {
            Some(planned) => Ok(planned),
            None => self.scope().identity(input, kinds).await,
        }
    }

    /// The user with this login name or e-mail address, or the group with this name.
    pub(super) async fn identity_named(
        &self,
        name: &str,
        kinds: &[IdentityKind],
    ) -> Result<Option<Link>> {
        let mut found = self.planned_identities(name, kinds);
        // A name that an earlier step gave means that item, but several users can share an address.
        if found.is_empty() || name.contains('@') {
            found.extend(self.reader.identities_known_as(name, kinds).await?);
        }
        only_one(name, found)
    }

    /// Whether a user has this login name, or gets it from an earlier step.
    #[boxed]
    pub async fn is_login_taken(&self, login: &str) -> Result<bool> {
        let has_it = |item: &Item| {
            item.type_name == kind::USER
                && folded(item.field(LOGIN_NAME).as_text()) == folded(login)
        };
        let is_planned = self.overlay().below(&RepoPath::root()).any(|it| has_it(it.item()));
        Ok(is_planned
            || !self.scope.identities_named(login, &[IdentityKind::USER]).await?.is_empty())
    }

    /// The users and groups that earlier steps make, and that `input` names.
    fn planned_identities(&self, input: &str, kinds: &[IdentityKind]) -> Vec<Link> {
        let is_meant = |item: &&Item| {
            let [login, email] = [LOGIN_NAME, EMAIL].map(|field| item.field(field).as_text());
            let names = [item.path.as_str(), item.name(), login, email];
            is_planned(item.id)
                && kinds.iter().any(|kind| kind.type_name == item.type_name)
                && names.iter().any(|name| !name.is_empty() && name.eq_ignore_ascii_case(input))
        };
        let link =
            |item: &Item| Link { id: item.id, path: Some(item.path.clone()), is_identity: true };
        let (overlay, directory) = (self.overlay(), RepoPath::directory());
        overlay.below(&directory).map(|it| it.item()).filter(is_meant).map(link).collect()
    }

    #[boxed]
    pub async fn identity_of_kind(&self, input: &str, kind: IdentityKind) -> Result<Details> {
        let details = self.identity_details(&self.identity_among(input, &[kind]).await?).await?;
        let (item, type_name) = (&details.item, kind.type_name);
        if item.type_name != type_name
            && !self.schema().await?.get_or_base(&item.type_name).is_a(type_name)
        {
            return Err(Problem::invalid_arguments(format!("{} is not a {type_name}.", item.path)));
        }
        Ok(details)
    }

    #[boxed]
    pub async fn identity_details(&self, identity: &Link) -> Result<Details> {
        let known = self.overlay().get(identity.id).map(|known| known.details.clone());
        match known {
            Some(details) => Ok(details),
            None => self.scope().identity_details(identity).await,
        }
    }

    /// An item in the directory of users and groups, which the roots do not hide.
    #[boxed]
    pub async fn in_directory(&self, item: &Locator) -> Result<Option<Details>> {
        Self { scope: self.scope.in_directory(), ..self.clone() }.details(item).await.found()
    }

    /// The stored groups that name `member` among their members.
    pub(crate) async fn direct_groups(&self, member: Id) -> Result<Vec<Item>> {
        self.referrers(MEMBERS, member).await
    }

    /// A stored item that refers to `identity` other than as a member, and the field that does.
    pub(crate) async fn mention_of(&self, identity: Id) -> Result<Option<(Item, String)>> {
        let schema = self.schema().await?;
        let fields = schema.types().flat_map(|each| &each.fields);
        let references = fields.filter(|it| it.kind == FieldKind::Reference && !it.read_only);
        let mut names = BTreeSet::new();
        names.extend(references.map(|field| field.name.as_str()));
        names.remove(MEMBERS);
        let searches = names.iter().map(|name| self.referrers(name, identity));
        for (name, referrers) in names.iter().zip(side_by_side(READS_AT_ONCE, searches).await?) {
            if let Some(item) = referrers.into_iter().find(|item| item.id != identity) {
                return Ok(Some((item, (*name).to_owned())));
            }
        }
        Ok(None)
    }

    async fn referrers(&self, field: &str, identity: Id) -> Result<Vec<Item>> {
        let value = Value::Links(vec![Link { id: identity, path: None, is_identity: true }]);
        let (field, kind) = (field.to_owned(), FieldKind::Reference);
        let conditions = vec![Condition { field, kind, op: Comparison::Eq, value }];
        let query = Query { within: vec![RepoPath::root()], conditions, ..Query::default() };
        Ok(self.cms().search(&query, &Listing::first(200, Select::Nothing)).await?.items)
    }

    /// The groups that `member` is in, directly or through other groups.
    pub(crate) async fn groups_above(&self, member: &Link) -> Result<Vec<Link>> {
        let (mut reached, mut unasked) = (vec![member.clone()], vec![member.clone()]);
        // The CMS answers for all levels, so only a group that earlier steps lead to is asked about.
        while !unasked.is_empty() {
            let stored = unasked.iter().filter(|it| it.is_identity && !is_planned(it.id));
            let asking = side_by_side(READS_AT_ONCE, stored.map(|it| self.scope().groups_of(it)));
            for group in asking.await?.into_iter().flatten() {
                if !reached.contains(&group) {
                    reached.push(group);
                }
            }
            let overlay = self.overlay();
            unasked = overlay
                .below(&RepoPath::root())
                .map(|known| known.item())
                .filter(|item| item.field(MEMBERS).as_links().iter().any(|it| reached.contains(it)))
                .map(|item| Link { id: item.id, path: None, is_identity: true })
                .filter(|group| !reached.contains(group))
                .collect();
            reached.extend_from_slice(&unasked);
        }
        Ok(reached.split_off(1))
    }
}
