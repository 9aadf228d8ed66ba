//! A mock of every trait, for testing the code that calls a CMS.

use std::sync::Arc;

use async_trait::async_trait;
use secrecy::SecretString;

use crate::*;

mockall::mock! {
    pub Cms {}

    #[async_trait]
    impl Content for Cms {
        fn repository(&self) -> String;
        async fn about(&self) -> Result<About>;
        async fn schema(&self) -> Result<Arc<Schema>>;
        async fn fresh_schema(&self) -> Result<Arc<Schema>>;
        async fn get(
            &self,
            item: &Locator,
            select: &Select,
            version: Option<Version>,
        ) -> Result<Item>;
        async fn locate(&self, item: &Locator) -> Result<(Link, String)>;
        async fn details(&self, item: &Locator) -> Result<Details>;
        async fn children(
            &self,
            parent: &Locator,
            within: &[RepoPath],
            listing: &Listing,
        ) -> Result<Page<Item>>;
        async fn search(&self, query: &Query, listing: &Listing) -> Result<Page<Item>>;
        async fn child_types(&self, parent: &Item) -> Result<Vec<String>>;
        async fn default_child_types(&self, type_name: &str) -> Result<Option<Vec<String>>>;
        async fn move_obstacle(&self, item: &Item, target: &Item) -> Result<Option<String>>;
        async fn hides_targets(&self, item: &Item, field: &str, version: Option<Version>) -> Result<bool>;
        fn check_values(&self, content_type: &ContentType, fields: &Fields) -> Result<()>;
        async fn create(&self, new: &NewItem) -> Result<Item>;
        async fn update(&self, item: &Item, fields: &Fields, name: Option<String>) -> Result<Item>;
        async fn move_to(&self, item: Id, target: &RepoPath) -> Result<()>;
        async fn copy_to(&self, item: Id, target: &RepoPath) -> Result<Id>;
        async fn destroy(&self, item: Id) -> Result<()>;
    }

    #[async_trait]
    impl Trash for Cms {
        async fn trash_obstacle(&self, item: &Item) -> Result<Option<String>>;
        async fn trash(&self, item: Id) -> Result<()>;
        async fn list_trash(&self, within: &[RepoPath], paging: Paging) -> Result<Page<Trashed>>;
        async fn trashed(&self, item: Id) -> Result<Trashed>;
        async fn restore(&self, item: Id, target: &RepoPath) -> Result<()>;
    }

    #[async_trait]
    impl Files for Cms {
        async fn download(
            &self,
            item: Id,
            field: Option<String>,
            version: Option<Version>,
        ) -> Result<Download>;
        async fn create_file(
            &self,
            path: &RepoPath,
            type_name: &str,
            bytes: &Blob,
        ) -> Result<Item>;
        async fn replace_file(&self, file: &Item, bytes: &Blob) -> Result<Item>;
        async fn abandon_upload(&self, path: &RepoPath) -> Result<()>;
    }

    #[async_trait]
    impl Versions for Cms {
        async fn policy(&self, item: &Item) -> Result<Policy>;
        async fn child_policy(&self, parent: &Item) -> Result<Policy>;
        async fn versions(&self, item: Id, paging: Paging) -> Result<Page<Item>>;
        async fn restore_version(&self, item: &Item, version: Version) -> Result<Item>;
        async fn change_state(
            &self,
            item: &Item,
            action: Action,
            comment: Option<String>,
        ) -> Result<Item>;
    }

    #[async_trait]
    impl Identities for Cms {
        async fn find_identities(
            &self,
            text: Option<String>,
            group: Option<Id>,
            listing: &Listing,
        ) -> Result<Page<Item>>;
        async fn groups_of(&self, identity: Id) -> Result<Vec<Link>>;
        async fn change_members(&self, group: Id, add: &[Id], remove: &[Id]) -> Result<()>;
        async fn set_password(&self, user: Id, password: &SecretString) -> Result<()>;
        async fn revoke_keys(&self, user: Id) -> Result<()>;
    }

    #[async_trait]
    impl Access for Cms {
        async fn permissions(&self, item: Id) -> Result<Permissions>;
        async fn set_entries(&self, item: Id, entries: &[Entry]) -> Result<()>;
        async fn set_inheritance(&self, item: Id, inherits: bool) -> Result<()>;
        async fn inheritance_breaks(&self, item: &Item) -> Result<Vec<Link>>;
        async fn grants(&self, identities: &[Link], within: &[RepoPath]) -> Result<Vec<Grant>>;
    }
}
