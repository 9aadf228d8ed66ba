//! What a user may do, and what follows when they do it. All of it runs inside one transaction,
//! so a refusal at any point leaves nothing behind.

mod access;
mod actor;
mod children;
mod copy;
mod files;
mod hits;
mod identities;
mod many;
mod numbering;
mod permissions;
mod placement;
mod save;
mod search;
mod sorted;
mod trash;
mod tree;
mod values;
mod view;
mod workflow;

use std::{cell::RefCell, collections::HashMap};

pub use self::save::NewNode;
use self::{access::Verdict, actor::Actor};
use super::{
    store::{Db, Node},
    types::Types,
};
use crate::{ContentType, Id, Result};

/// The transaction in which one call of a trait method runs, as one user.
pub struct Transaction<'a> {
    pub db: Db<'a>,
    types: &'a Types,
    actor: Actor,
    /// What each container passes down to its children, as far as it was needed.
    passed_down: RefCell<HashMap<Id, Verdict>>,
}

impl<'a> Transaction<'a> {
    pub fn begin(db: Db<'a>, types: &'a Types, user: Option<&str>) -> Result<Self> {
        let actor = Actor::resolve(db, types, user)?;
        Ok(Self { db, types, actor, passed_down: RefCell::default() })
    }

    /// As the administrator, who need not exist yet.
    pub fn for_seeding(db: Db<'a>, types: &'a Types) -> Self {
        Self { db, types, actor: Actor::founder(), passed_down: RefCell::default() }
    }

    pub fn user(&self) -> Id {
        self.actor.user
    }

    fn type_of(&self, node: &Node) -> &'a ContentType {
        self.types.schema.get_or_base(&node.type_name)
    }
}
