//! Looking up users. Without `list_users`, WordPress shows those who may write, and no addresses.

use async_trait::async_trait;

use super::{WordPress, site::current_user};
use crate::{
    Condition, Content, Error, Id, Identities, Item, Listing, Page, Query, RepoPath, Result, kind,
};

#[async_trait]
impl Identities for WordPress {
    async fn find_identities(
        &self,
        text: Option<String>,
        group: Option<Id>,
        listing: &Listing,
    ) -> Result<Page<Item>> {
        if group.is_some() {
            return Err(Error::unsupported("WordPress has no groups."));
        }
        let any_of = Condition::naming(text.as_deref());
        let query = Query {
            within: vec![RepoPath::directory()],
            type_name: Some(kind::USER.to_owned()),
            alternatives: Vec::from_iter(Some(any_of).filter(|it| !it.is_empty())),
            ..Query::default()
        };
        self.search(&query, listing).await
    }

    async fn is_administrator(&self) -> Result<bool> {
        Ok(current_user(&self.api).await?.can("manage_options"))
    }
}
