//! Users and groups, which the roots do not hide.

use cms_client::{
    Comparison, Condition, Details, FieldKind, Grant, Id, Item, Link, Listing, Located, Locator,
    Page, Query, RepoPath, Select, Value, field, kind,
    tasks::{READS_AT_ONCE, side_by_side},
};

use super::Scope;
use crate::{
    boxed,
    problem::{Found, Problem, Result},
};

#[derive(Clone, Copy)]
pub struct IdentityKind {
    pub type_name: &'static str,
    name_field: &'static str,
}

impl IdentityKind {
    pub const USER: Self = Self { type_name: kind::USER, name_field: field::LOGIN_NAME };
    pub const GROUP: Self = Self { type_name: kind::GROUP, name_field: field::NAME };
    pub const ANY: &[Self] = &[Self::USER, Self::GROUP];

    /// Whether `input` is meant as a name, and not as an id or a path.
    pub(crate) fn is_name(input: &str) -> bool {
        let input = input.trim();
        !input.contains('/')
            && !input.bytes().all(|byte| byte.is_ascii_digit())
            && input.parse::<Locator>().is_err()
    }
}

/// The one among `found` that `name` means.
pub(crate) fn only_one(name: &str, found: Vec<Link>) -> Result<Option<Link>> {
    let path = |link: &Link| link.path.as_ref().map_or(link.id.to_string(), RepoPath::to_string);
    match &found[..] {
        [first, second, ..] => Err(Problem::invalid_arguments(format!(
            "{name} could be {} or {}. Give the path.",
            path(first),
            path(second)
        ))),
        _ => Ok(found.into_iter().next()),
    }
}

pub(crate) fn no_identity(input: &str) -> Problem {
    Problem::not_found(format!("There is no user or group {input:.200}. See find_users."))
}

impl Scope {
    /// This scope with the directory as its only root.
    pub(crate) fn in_directory(&self) -> Self {
        Self::new(self.cms.clone(), vec![RepoPath::directory()])
    }

    /// What a reference may point to: an item within the roots, a user or a group.
    pub async fn reference_target(&self, target: &Locator) -> Result<Option<Located>> {
        self.reachable(target, self.cms.locate(target).await.found()?)
    }

    /// `found`, which is what the CMS has at `target`, if a reference may point to it.
    pub(crate) fn reachable(
        &self,
        target: &Locator,
        found: Option<Located>,
    ) -> Result<Option<Located>> {
        let found = found
            .filter(|it| self.contains(&it.path) || (it.is_identity && !it.path.is_in_trash()));
        match target {
            Locator::Path(path) if found.is_none() && !path.is_within(&RepoPath::directory()) => {
                self.admit(path).map(|()| None)
            }
            _ => Ok(found),
        }
    }

    /// A user or a group, by id, path or name. A name is sought among `kinds`.
    #[boxed]
    pub async fn identity(&self, input: &str, kinds: &[IdentityKind]) -> Result<Link> {
        let found = if IdentityKind::is_name(input) {
            self.identity_named(input.trim(), kinds).await?
        } else {
            let found = self.cms.locate(&input.parse()?).await.found()?;
            found.map(|found| found.link()).filter(|link| link.is_identity)
        };
        found.ok_or_else(|| no_identity(input))
    }

    /// The user with this login name or e-mail address, or the group with this name.
    #[boxed]
    pub async fn identity_named(&self, name: &str, kinds: &[IdentityKind]) -> Result<Option<Link>> {
        only_one(name, self.identities_known_as(name, kinds).await?)
    }

    /// All that [`Self::identity_named`] could mean.
    pub(crate) async fn identities_known_as(
        &self,
        name: &str,
        kinds: &[IdentityKind],
    ) -> Result<Vec<Link>> {
        let mut kinds = kinds.to_vec();
        if name.contains('@') && kinds.iter().any(|it| it.type_name == kind::USER) {
            kinds = vec![
                IdentityKind::USER,
                IdentityKind { name_field: field::EMAIL, ..IdentityKind::USER },
            ];
        }
        let mut found = self.identities_named(name, &kinds).await?;
        found.sort_by_key(|item| item.id);
        found.dedup_by_key(|item| item.id);
        let link = |item: Item| Link { id: item.id, path: Some(item.path), is_identity: true };
        Ok(found.into_iter().map(link).collect())
    }

    /// The users with this login name, and the groups with this name.
    #[boxed]
    pub(crate) async fn identities_named(
        &self,
        name: &str,
        kinds: &[IdentityKind],
    ) -> Result<Vec<Item>> {
        let search = |kind: IdentityKind| async move {
            let (field, value) = (kind.name_field.to_owned(), Value::text(name));
            let query = Query {
                within: vec![RepoPath::root()],
                type_name: Some(kind.type_name.to_owned()),
                conditions: vec![Condition {
                    field,
                    kind: FieldKind::ShortText,
                    op: Comparison::Eq,
                    value,
                }],
                ..Query::default()
            };
            self.cms.search(&query, &Listing::first(20, Select::Nothing)).await.map(|it| it.items)
        };
        Ok(side_by_side(READS_AT_ONCE, kinds.iter().copied().map(search)).await?.concat())
    }

    pub async fn identity_details(&self, identity: &Link) -> Result<Details> {
        debug_assert!(identity.is_identity);
        let details = self.cms.details(&identity.id.into()).await?;
        Ok(Details { item: self.masked(details.item), ..details })
    }

    pub async fn find_identities(
        &self,
        text: Option<String>,
        group: Option<Id>,
        listing: &Listing,
    ) -> Result<Page<Item>> {
        let page = self.cms.find_identities(text, group, listing).await?;
        Ok(Page { items: page.items.into_iter().map(|item| self.masked(item)).collect(), ..page })
    }

    pub async fn groups_of(&self, identity: &Link) -> Result<Vec<Link>> {
        Ok(self.cms.groups_of(identity.id).await?)
    }

    /// What these identities are granted within the roots.
    pub async fn grants(&self, identities: &[Link]) -> Result<Vec<Grant>> {
        let mut grants = self.cms.grants(identities, &self.roots).await?;
        grants.retain(|grant| grant.item.path.as_ref().is_some_and(|path| self.contains(path)));
        Ok(grants)
    }
}
