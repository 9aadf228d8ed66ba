//! Looking up users. Without `list_users`, WordPress shows those who may write, and no addresses.

use async_trait::async_trait;

use super::{WordPress, site::current_user};
use crate::{
    Comparison, Condition, Content, Error, FieldKind, Id, Identities, Item, Listing, Page, Query,
    RepoPath, Result, Value, field, kind,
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
        let holds = |text: String| {
            let condition = |name: &str| Condition {
                field: name.to_owned(),
                kind: FieldKind::ShortText,
                op: Comparison::Contains,
                value: Value::text(text.as_str()),
            };
            [field::NAME, field::FULL_NAME, field::LOGIN_NAME, field::EMAIL].map(condition).to_vec()
        };
        let query = Query {
            within: vec![RepoPath::directory()],
            type_name: Some(kind::USER.to_owned()),
            alternatives: Vec::from_iter(text.filter(|text| !text.is_empty()).map(holds)),
            ..Query::default()
        };
        self.search(&query, listing).await
    }

    async fn is_administrator(&self) -> Result<bool> {
        Ok(current_user(&self.api).await?.can("manage_options"))
    }
}
