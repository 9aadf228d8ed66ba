//! Users, groups and reference targets as a planner sees them.

use std::collections::BTreeSet;

use cms_client::{
    Condition, Details, FieldKind, Id, Item, Link, Listing, Locator, Query, RepoPath, Select, Value,
};

use crate::{
    Result,
    changes::{FIRST_PLANNED_ID, View},
    scope::{IdentityKind, Scope},
};

const MEMBERS: &str = "Members";

impl View {
    pub async fn reference_target(&self, target: &Locator) -> Result<Option<(Link, String)>> {
        if self.has_planned_steps()
            && let Ok(Some(Details { item, .. })) = self.foresee(target).await
        {
            let is_identity = self.is_identity(&item).await?;
            if self.scope().contains(&item.path) || (is_identity && item.id >= FIRST_PLANNED_ID) {
                return Ok(Some((
                    Link { id: item.id, path: Some(item.path), is_identity },
                    item.type_name,
                )));
            }
        }
        self.scope().reference_target(target).await
    }

    /// The types User and Group are hidden from ordinary users, so the CMS may have to be asked.
    pub(in crate::changes) async fn is_identity(&self, item: &Item) -> Result<bool> {
        match (self.schema().await?.get(&item.type_name), self.counterpart(item)) {
            (Some(content_type), _) => Ok(content_type.is_identity()),
            (None, Some(stored)) => Ok(self.cms().locate(&stored.id.into()).await?.0.is_identity),
            (None, None) => Ok(false),
        }
    }

    /// A user or a group, by id, path, login name or name.
    pub async fn identity(&self, typed: &str) -> Result<Link> {
        self.identity_among(typed, IdentityKind::ANY).await
    }

    pub(in crate::changes) async fn identity_among(
        &self,
        typed: &str,
        kinds: &[IdentityKind],
    ) -> Result<Link> {
        let is_meant = |item: &&Item| {
            let names = [item.path.as_str(), item.name(), item.field("LoginName").as_text()];
            item.id >= FIRST_PLANNED_ID
                && kinds.iter().any(|kind| kind.type_name == item.type_name)
                && item.path.is_within(&Scope::directory())
                && names.iter().any(|name| name.eq_ignore_ascii_case(typed.trim()))
        };
        let planned = self.overlay().items().map(|known| &known.item).find(is_meant).cloned();
        match planned {
            Some(item) => Ok(Link { id: item.id, path: Some(item.path), is_identity: true }),
            None => self.scope().identity(typed, kinds).await,
        }
    }

    pub async fn identity_details(&self, identity: &Link) -> Result<Details> {
        let known = self.overlay().get(identity.id).map(|known| known.details.clone());
        match known {
            Some(details) => Ok(details),
            None => self.scope().identity_details(identity).await,
        }
    }

    /// The stored groups that name `member` among their members.
    pub(in crate::changes) async fn direct_groups(&self, member: Id) -> Result<Vec<Item>> {
        self.referrers(MEMBERS, member).await
    }

    /// A stored item that refers to `identity` other than as a member, and the field that does.
    pub(in crate::changes) async fn mention_of(
        &self,
        identity: Id,
    ) -> Result<Option<(Item, String)>> {
        let schema = self.schema().await?;
        let fields = schema.types().flat_map(|each| &each.fields);
        let references = fields.filter(|it| it.kind == FieldKind::Reference && !it.read_only);
        let names: BTreeSet<_> = references.map(|field| field.name.as_str()).collect();
        for name in names.into_iter().filter(|name| *name != MEMBERS) {
            let mut referrers = self.referrers(name, identity).await?.into_iter();
            if let Some(item) = referrers.find(|item| item.id != identity) {
                return Ok(Some((item, name.to_owned())));
            }
        }
        Ok(None)
    }

    async fn referrers(&self, field: &str, identity: Id) -> Result<Vec<Item>> {
        let value = Value::Links(vec![Link { id: identity, path: None, is_identity: true }]);
        let (field, kind) = (field.to_owned(), FieldKind::Reference);
        let conditions = vec![Condition { field, kind, op: cms_client::Op::Eq, value }];
        let query = Query { within: vec![RepoPath::root()], conditions, ..Query::default() };
        Ok(self.cms().search(&query, &Listing::first(200, Select::Nothing)).await?.items)
    }

    /// The groups that `member` is in, directly or through other groups.
    pub(super) async fn groups_above(&self, member: &Link) -> Result<Vec<Link>> {
        let mut reached = vec![member.clone()];
        let mut next = 0;
        while let Some(inner) = reached.get(next).cloned() {
            // An organizational unit can be among the groups, but cannot be asked for its own.
            let mut groups = match inner.is_identity && inner.id < FIRST_PLANNED_ID {
                true => self.scope().groups_of(&inner).await?,
                false => Vec::new(),
            };
            let overlay = self.overlay();
            let planned = overlay
                .items()
                .filter(|known| known.item.field(MEMBERS).as_links().contains(&inner));
            groups.extend(planned.map(|known| Link {
                id: known.item.id,
                path: None,
                is_identity: true,
            }));
            groups.retain(|outer| !reached.contains(outer));
            reached.extend(groups);
            next += 1;
        }
        Ok(reached.split_off(1))
    }
}
