//! What a write will do, as a value.

use async_trait::async_trait;
use cms_client::{Details, Locator, RepoPath};

use super::{Op, View};
use crate::{
    Result,
    journal::Claim,
    scope::{IdentityKind, Scope},
};

/// Turns one write's arguments into a plan. It may be asked more than once, so it only reads.
#[async_trait]
pub trait Planner: Send + Sync {
    /// What to lock before planning. If the plan turns out to need more, the pipeline locks that
    /// too and plans again.
    fn wants(&self) -> Vec<Want>;

    async fn plan(&self, view: &View) -> Result<Plan>;
}

/// Something to lock, with ids and paths as the caller typed them.
#[derive(Clone)]
pub enum Want {
    Item(String),
    Subtree(String),
    Child {
        parent: String,
        name: String,
    },
    /// The place that `item` would have in `target`.
    Landing {
        item: String,
        target: String,
    },
    /// The place that a deleted `item` would have again, or in `target`.
    Homecoming {
        item: String,
        target: Option<String>,
    },
    /// A user or a group.
    Identity(String),
    Memberships,
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// The item as it is, or as it will be if the plan makes it.
    pub subject: Details,
    /// With none, there is nothing to change.
    pub ops: Vec<Op>,
    /// Why it could not be undone: a clause such as "it sets a password".
    pub loss: Option<String>,
    /// Users and groups lie outside the roots.
    pub is_identity: bool,
}

impl Plan {
    pub fn new(subject: Details, ops: impl IntoIterator<Item = Op>) -> Self {
        Self { subject, ops: ops.into_iter().collect(), loss: None, is_identity: false }
    }

    pub fn nothing(subject: Details) -> Self {
        Self::new(subject, [])
    }

    pub fn lossy_if(self, is_lossy: bool, why: &str) -> Self {
        self.lossy_by(is_lossy.then(|| why.to_owned()))
    }

    pub fn lossy_by(self, why: Option<String>) -> Self {
        Self { loss: self.loss.or(why), ..self }
    }

    pub fn on_identity(self) -> Self {
        Self { is_identity: true, ..self }
    }

    pub fn makes_item(&self) -> bool {
        self.ops.first().is_some_and(Op::makes_item)
    }

    pub fn claims(&self) -> Vec<Claim> {
        let item = match &self.subject.item.path {
            // Its place in the trash is known only once it is there, so its old name stands for it.
            path if path.is_within(&RepoPath::trash()) => trashed(path.name()),
            path => Claim::item(path),
        };
        self.ops.iter().flat_map(Op::claims).chain([item]).collect()
    }
}

impl Want {
    /// Nothing for an item that cannot be found. The planner will say why.
    pub async fn claims(&self, view: &View) -> Option<Vec<Claim>> {
        let scope = view.scope();
        let path_of = async |typed: &str| match typed.parse().ok()? {
            Locator::Path(path) if path.is_within(&Scope::directory()) => Some(path),
            Locator::Path(path) => Some(path).filter(|path| scope.contains(path)),
            id => scope.path_of(&id).await.ok(),
        };
        Some(vec![match self {
            Self::Item(item) => Claim::item(&path_of(item).await?),
            Self::Subtree(item) => Claim::subtree(&path_of(item).await?),
            Self::Child { parent, name } => {
                cms_client::check_name(name).ok()?;
                Claim::subtree(&path_of(parent).await?.join(name))
            }
            Self::Landing { item, target } => {
                Claim::subtree(&path_of(target).await?.join(path_of(item).await?.name()))
            }
            Self::Homecoming { item, target } => {
                let home = match item.parse().ok()? {
                    Locator::Id(id) => scope.trashed(id).await.ok()?.original_path,
                    Locator::Path(_) => path_of(item).await?,
                };
                let place = match target {
                    Some(target) => path_of(target).await?.join(home.name()),
                    None => home,
                };
                return Some(vec![Claim::subtree(&place), trashed(place.name())]);
            }
            Self::Identity(typed) => {
                Claim::item(&scope.identity(typed, IdentityKind::ANY).await.ok()?.path?)
            }
            Self::Memberships => memberships(),
        }])
    }
}

/// Two groups that are put into each other at once would both pass the check for a cycle.
pub fn memberships() -> Claim {
    Claim::named("memberships", "")
}

fn trashed(name: &str) -> Claim {
    Claim::named("trashed", &name.to_lowercase())
}
