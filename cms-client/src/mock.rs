//! A mock of every trait, for testing the code that calls a CMS.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use secrecy::SecretString;

use crate::*;

mockall::mock! {
    pub Cms {}

    #[async_trait]
    impl Content for Cms {
        fn repository(&self) -> String;
        fn capabilities(&self) -> Capabilities;
        fn clock(&self) -> Timestamp;
        async fn about(&self) -> Result<About>;
        async fn user(&self) -> Result<Id>;
        async fn schema(&self) -> Result<Arc<Schema>>;
        async fn fresh_schema(&self) -> Result<Arc<Schema>>;
        async fn get(&self, item: &Locator, select: &Select, version: Option<Version>) -> Result<Item>;
        async fn locate(&self, item: &Locator) -> Result<Located>;
        async fn details(&self, item: &Locator) -> Result<Details>;
        async fn get_many(&self, items: &[Id]) -> Result<Vec<Item>>;
        async fn locate_many(&self, items: &[Locator]) -> Result<Vec<Located>>;
        async fn details_many(&self, items: &[Locator]) -> Result<Vec<Details>>;
        async fn descendants(&self, items: &[Item], most: usize) -> Result<Vec<Option<Vec<Item>>>>;
        async fn children(
            &self,
            parent: &Locator,
            within: &[RepoPath],
            listing: &Listing,
        ) -> Result<Page<Item>>;
        async fn search(&self, query: &Query, listing: &Listing) -> Result<Page<Item>>;
        async fn child_types(&self, parent: Id) -> Result<Vec<String>>;
        async fn move_obstacles(&self, items: &[Item], target: &Item) -> Result<Vec<Option<String>>>;
        async fn hidden_targets(
            &self,
            items: &[Item],
            field: &str,
            version: Option<Version>,
        ) -> Result<Vec<bool>>;
        fn check_path(&self, content_type: &ContentType, path: &RepoPath) -> Result<()>;
        fn check_values(&self, content_type: &ContentType, fields: &Fields) -> Result<()>;
        async fn create(&self, new: &NewItem) -> Result<Item>;
        async fn update(&self, item: &Item, edit: &Edit) -> Result<Item>;
        async fn move_to(&self, item: Id, target: &RepoPath) -> Result<()>;
        async fn prepare_copy(
            &self,
            source: &Item,
            target: &Details,
            name: &str,
            token: &str,
        ) -> Result<Vec<RepoPath>>;
        async fn copy(&self, source: &Item, to: &RepoPath, via: &[RepoPath]) -> Result<Item>;
        async fn destroy(&self, item: Id) -> Result<()>;
    }

    #[async_trait]
    impl Trash for Cms {
        async fn trash_obstacles(&self, items: &[Item]) -> Result<Vec<Option<String>>>;
        async fn trash(&self, item: Id) -> Result<Option<Trashed>>;
        async fn list_trash(&self, within: &[RepoPath], paging: Paging) -> Result<Page<Trashed>>;
        async fn trashed(&self, items: &[Id]) -> Result<Vec<Trashed>>;
        async fn restore(&self, item: &Item, target: &RepoPath, record: Option<TrashRecord>) -> Result<()>;
    }

    #[async_trait]
    impl Files for Cms {
        async fn download(
            &self,
            item: Id,
            field: Option<String>,
            version: Option<Version>,
        ) -> Result<Download>;
        async fn gap_in_index(&self, within: &[RepoPath]) -> Result<Option<String>>;
        fn file_type(&self, name: &str, allowed: &[String]) -> String;
        async fn create_file(&self, new: &NewItem, bytes: &Blob) -> Result<Item>;
        async fn replace_file(&self, file: &Item, bytes: &Blob) -> Result<Item>;
        async fn abandon_upload(&self, path: &RepoPath) -> Result<()>;
    }

    #[async_trait]
    impl Versions for Cms {
        async fn inherited_modes(&self, item: Id) -> Result<Modes>;
        async fn may_approve(&self, item: Id) -> Result<bool>;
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
        async fn set_entries(&self, item: Id, entries: &[AccessEntry]) -> Result<()>;
        async fn set_inheritance(&self, item: Id, inherits: bool) -> Result<()>;
        async fn grants(&self, identities: &[Link], within: &[RepoPath]) -> Result<Vec<Grant>>;
    }
}
