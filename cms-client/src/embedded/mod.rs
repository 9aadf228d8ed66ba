//! A small CMS in one SQLite file, with sensenet's names and rules.
//!
//! `handle` implements the traits, each call as one transaction. `rules` decides what that call's
//! user may do and what follows from it. `store` knows the tables and nothing of users' rights.
//! `transfer` streams files and `scan` hits, `types` reads content types, and `seed` fills a new repository.

mod handle;
mod rules;
mod scan;
mod seed;
mod store;
mod transfer;
mod types;

use std::{path::Path, sync::Arc};

use self::{rules::Transaction, store::Database, types::Types};
use crate::{Capabilities, Feature, OrderCache, Result};

pub const CAPABILITIES: Capabilities = {
    use Feature::*;
    Capabilities {
        features: &[
            Folders,
            ReplaceFiles,
            Move,
            Copy,
            Trash,
            Versions,
            Workflow,
            Approval,
            Checkout,
            Users,
            UserManagement,
            Permissions,
        ],
        parallel_writes: false,
        late_writes: false,
        moves_check_children: false,
        records_authors: true,
    }
};

/// An open repository. Clones share its connections, and other processes may have it open too.
#[derive(Clone)]
pub struct Repository {
    id: Arc<str>,
    database: Arc<Database>,
    types: Arc<Types>,
    orders: Arc<OrderCache>,
}

impl Repository {
    /// Opens or creates (and then seeds) the SQLite file. `types`: the text of the user's TOML
    /// types file, if any.
    pub fn open(file: &Path, types: Option<&str>) -> Result<Self> {
        let types = Types::load(types)?;
        let (database, id) = Database::open(file, |db| seed::fill(db, &types))?;
        Ok(Self {
            id: id.into(),
            database: Arc::new(database),
            types: Arc::new(types),
            orders: Arc::default(),
        })
    }

    /// `user`: a login name, path or id; `None` is the administrator. It is resolved on every
    /// call, so a user that is missing or disabled is forbidden from then on.
    pub fn as_user(&self, user: Option<&str>) -> Embedded {
        Embedded { repository: self.clone(), user: user.map(Arc::from) }
    }
}

/// The repository as one of its users.
#[derive(Clone)]
pub struct Embedded {
    repository: Repository,
    user: Option<Arc<str>>,
}

impl Embedded {
    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (types, user) = (Arc::clone(&self.repository.types), self.user.clone());
        let database = &self.repository.database;
        database.read(move |db| work(&Transaction::begin(db, &types, user.as_deref())?)).await
    }

    async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (types, user) = (Arc::clone(&self.repository.types), self.user.clone());
        let database = &self.repository.database;
        database.write(move |db| work(&Transaction::begin(db, &types, user.as_deref())?)).await
    }
}
