//! Giving a CMS content types. They lie outside all roots, and outside the journal.

use crate::{
    actor::Actor,
    boxed,
    journal::{Claim, Claims},
    problem::Result,
};

impl Actor {
    /// It does not check the role, so its caller must.
    #[boxed]
    pub async fn define_types(&self, file: &str, dry_run: bool) -> Result<Vec<String>> {
        // Two runs may both rewrite the definition of a container.
        let claims = Claims::from_iter([Claim::named("types", "")]);
        let _lock = if dry_run { None } else { Some(self.lock(&claims).await?) };
        Ok(self.cms().define_types(file, dry_run).await?)
    }
}
