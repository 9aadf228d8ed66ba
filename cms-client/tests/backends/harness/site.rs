//! A test's own workspace and users, which are removed whether it passes or fails.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures::FutureExt;

use super::*;

pub struct Site {
    /// The administrator's handle.
    pub cms: Arc<dyn Cms>,
    pub workspace: Item,
    /// Holds the test's users and groups.
    pub unit: Item,
    /// Unique to this run of this test.
    pub tag: String,
    pub backend: Box<dyn Backend>,
}

impl Site {
    pub async fn run(
        backend: impl Backend + 'static,
        needed: &[Feature],
        test: impl AsyncFnOnce(&Site),
    ) {
        let cms = backend.administrator();
        if !needed.iter().all(|feature| cms.capabilities().has(*feature)) {
            return;
        }
        let tag = format!("t{}", &uuid::Uuid::new_v4().simple().to_string()[..10]);
        let add = async |parent, type_name| {
            cms.add_blank(&cms.at(&path(parent)).await.unwrap(), type_name, &tag).await
        };
        let workspace = add(backend.shape().home, backend.shape().workspace).await;
        let unit = match cms.capabilities().has(Feature::UserManagement) {
            true => add("/Root/IMS/Public", "OrganizationalUnit").await,
            false => workspace.clone(),
        };
        let site = Self { cms, workspace, unit, tag, backend: Box::new(backend) };
        let outcome = AssertUnwindSafe(test(&site)).catch_unwind().await;
        site.clean_up().await;
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }

    async fn clean_up(&self) {
        let locked = Query { state: Some(State::Locked), ..under(&self.workspace) };
        for item in self.cms.search(&locked, &all()).await.unwrap().items {
            let holder = self.cms.details(&item.id.into()).await.unwrap().checked_out_to.unwrap();
            if !holder.is_current_user {
                self.cms.act(&item, Action::ForceUndoCheckout).await;
            }
        }
        for trashed in self.trash(&*self.cms).await.items {
            self.purge(trashed.item.id).await;
        }
        self.cms.destroy(self.workspace.id).await.unwrap();
        if self.unit.id != self.workspace.id {
            self.cms.destroy(self.unit.id).await.unwrap();
        }
        self.backend.clean_up().await;
    }

    /// Destroys a deleted item, and the bag that it lay in if the CMS leaves that behind.
    pub async fn purge(&self, item: Id) {
        let bag = self.cms.deleted(item).await.unwrap().item.path.parent().unwrap();
        self.cms.destroy(item).await.unwrap();
        if let Ok(bag) = self.cms.locate(&bag.into()).await {
            self.cms.destroy(bag.id).await.unwrap();
        }
    }

    /// What `cms` sees of the items deleted from the workspace.
    pub async fn trash(&self, cms: &dyn Cms) -> Page<Trashed> {
        let within = [self.workspace.path.clone()];
        cms.list_trash(&within, Paging::first(200)).await.unwrap()
    }

    /// A new container in the workspace.
    pub async fn container(&self, type_name: &str, name: &str) -> Item {
        self.cms.add_blank(&self.workspace, type_name, name).await
    }

    /// A container whose children have these modes, given as option values.
    pub async fn versioned(&self, type_name: &str, versioning: &str, approval: &str) -> Item {
        let modes = fields([
            ("InheritableVersioningMode", choice(versioning)),
            ("InheritableApprovingMode", choice(approval)),
        ]);
        let name = format!("{type_name}{versioning}{approval}");
        self.cms.add(&self.workspace, type_name, &name, modes).await
    }

    pub fn new_user(&self, role: &str) -> NewItem {
        let login = format!("{role}-{}", self.tag);
        let fields = fields([
            ("LoginName", text(&login)),
            ("FullName", text(&login)),
            ("Email", text(&format!("{login}@example.com"))),
            ("Enabled", Value::Boolean(true)),
        ]);
        let password = Some(uuid::Uuid::new_v4().to_string().into());
        NewItem { password, ..new_item(&self.unit, "User", &login, fields) }
    }

    pub async fn user(&self, role: &str) -> Item {
        self.cms.create(&self.new_user(role)).await.unwrap()
    }

    /// A user with these permissions on the workspace, and a handle that acts as that user.
    pub async fn member(&self, role: &str, permissions: &[&str]) -> (Item, Arc<dyn Cms>) {
        let user = self.user(role).await;
        self.cms.allow(&self.workspace, &user, permissions).await;
        let cms = self.backend.sign_in(&user).await;
        (user, cms)
    }

    pub async fn group(&self, name: &str, members: &[&Item]) -> Item {
        self.cms.add(&self.unit, "Group", name, fields([("Members", links(members))])).await
    }

    /// The name of a type with a field of each kind, and a handle that knows it.
    pub async fn specimens(&self) -> (String, Arc<dyn Cms>) {
        let type_name = self.backend.allow_specimens(&self.workspace).await;
        (type_name, self.backend.administrator())
    }
}
