//! A bridge within the test's own process, whose CMS spoils one chosen write. Unlike a proxy, it
//! also works with the embedded repository.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use cms_client::*;
use futures::{
    FutureExt,
    future::{BoxFuture, OptionFuture},
};
use jiff::Timestamp;
use mcp_adapter::{CallerSettings, Options, Role, Toolset};
use secrecy::SecretString;
use serde_json::Value as Json;
use tokio::sync::oneshot;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The write is applied, and its answer is lost.
    AnswerLost,
    /// The write is held up on its way, until the test delivers it.
    RequestDelayed,
    /// The CMS refuses the write.
    Refused,
    /// Someone else acts just before the write arrives, and it then goes well.
    Overtaken,
}

#[derive(Default)]
struct Script {
    /// The number of the write to spoil, from 0.
    plan: Option<(usize, Fault)>,
    writes: Vec<&'static str>,
    /// Runs when the fault strikes, before the bridge hears of it.
    interlude: Option<BoxFuture<'static, ()>>,
    delayed: Option<BoxFuture<'static, bool>>,
}

pub struct Unreliable {
    cms: Arc<dyn Cms>,
    script: Mutex<Script>,
}

impl Unreliable {
    pub fn new(cms: Arc<dyn Cms>) -> Arc<Self> {
        Arc::new(Self { cms, script: Mutex::default() })
    }

    /// Counts writes from now on.
    pub fn spoil(&self, write: usize, fault: Fault) {
        *self.script.lock().unwrap() = Script { plan: Some((write, fault)), ..Script::default() };
    }

    /// The first receiver ends when the fault strikes. The bridge then waits for the sender.
    pub fn pause_at_fault(&self) -> (oneshot::Receiver<()>, oneshot::Sender<()>) {
        let ((strike, struck), (resume, resumed)) = (oneshot::channel(), oneshot::channel());
        let interlude = async move {
            strike.send(()).unwrap();
            resumed.await.ok();
        };
        self.script.lock().unwrap().interlude = Some(interlude.boxed());
        (struck, resume)
    }

    pub fn spoil_nothing(&self) {
        *self.script.lock().unwrap() = Script::default();
    }

    /// The methods that were called to write, in order.
    pub fn writes(&self) -> Vec<&'static str> {
        self.script.lock().unwrap().writes.clone()
    }

    /// Whether the CMS took the delayed request.
    pub async fn deliver(&self) -> bool {
        let delayed = self.script.lock().unwrap().delayed.take();
        delayed.expect("a request is on its way").await
    }

    async fn write<T: Send + 'static>(
        &self,
        name: &'static str,
        request: BoxFuture<'static, Result<T>>,
    ) -> Result<T> {
        let (fault, interlude) = {
            let mut script = self.script.lock().unwrap();
            script.writes.push(name);
            let fault = script.plan.filter(|(write, _)| write + 1 == script.writes.len());
            (fault, OptionFuture::from(script.interlude.take_if(|_| fault.is_some())))
        };
        let lost = Err(Error::outcome_unknown("The gateway gave up."));
        match fault.map(|(_, fault)| fault) {
            None | Some(Fault::Overtaken) => interlude.then(|_| request).await,
            Some(Fault::Refused) => {
                interlude.map(|_| Err(Error::forbidden("The CMS said no."))).await
            }
            Some(Fault::AnswerLost) => request.then(|_| interlude).map(|_| lost).await,
            Some(Fault::RequestDelayed) => {
                self.script.lock().unwrap().delayed = Some(request.map(|it| it.is_ok()).boxed());
                interlude.map(|_| lost).await
            }
        }
    }
}

/// Passes a trait on to the real CMS. A write names how to lend its arguments from owned copies,
/// since it may be delivered after its call has ended.
macro_rules! pass_on {
    ($name:ident
        plain { $($plain:ident($($p:ident: $pt:ty),*) -> $plain_result:ty;)* }
        reads { $($read:ident($($r:ident: $rt:ty),*) -> $read_result:ty;)* }
        writes { $($write:ident($($w:ident: $wt:ty = $lent:expr),*) -> $write_result:ty;)* }
    ) => {
        #[async_trait]
        impl $name for Unreliable {
            $(fn $plain(&self, $($p: $pt),*) -> $plain_result { self.cms.$plain($($p),*) })*

            $(async fn $read(&self, $($r: $rt),*) -> Result<$read_result> {
                self.cms.$read($($r),*).await
            })*

            $(async fn $write(&self, $($w: $wt),*) -> Result<$write_result> {
                let cms = Arc::clone(&self.cms);
                $(let $w = $w.to_owned();)*
                self.write(stringify!($write), async move { cms.$write($($lent),*).await }.boxed()).await
            })*
        }
    };
}

pass_on! { Content
    plain {
        repository() -> String;
        capabilities() -> Capabilities;
        clock() -> Timestamp;
        check_path(kind: &ContentType, path: &RepoPath) -> Result<()>;
        check_values(kind: &ContentType, fields: &Fields) -> Result<()>;
    }
    reads {
        about() -> About;
        user() -> Id;
        schema() -> Arc<Schema>;
        fresh_schema() -> Arc<Schema>;
        get(item: &Locator, select: &Select, version: Option<Version>) -> Item;
        locate(item: &Locator) -> Located;
        details(item: &Locator) -> Details;
        get_many(items: &[Id]) -> Vec<Item>;
        locate_many(items: &[Locator]) -> Vec<Located>;
        details_many(items: &[Locator]) -> Vec<Details>;
        descendants(items: &[Item], most: usize) -> Vec<Option<Vec<Item>>>;
        children(parent: &Locator, within: &[RepoPath], listing: &Listing) -> Page<Item>;
        search(query: &Query, listing: &Listing) -> Page<Item>;
        child_types(parent: Id) -> Vec<String>;
        move_obstacles(items: &[Item], target: &Item) -> Vec<Option<String>>;
        hidden_targets(items: &[Item], field: &str, version: Option<Version>) -> Vec<bool>;
        prepare_copy(source: &Item, target: &Details, name: &str, token: &str) -> Vec<RepoPath>;
    }
    writes {
        create(new: &NewItem = &new) -> Item;
        update(item: &Item = &item, edit: &Edit = &edit) -> Item;
        move_to(item: Id = item, target: &RepoPath = &target) -> ();
        copy(source: &Item = &source, to: &RepoPath = &to, via: &[RepoPath] = &via) -> Item;
        destroy(item: Id = item) -> ();
    }
}

pass_on! { Trash
    plain {}
    reads {
        trash_obstacles(items: &[Item]) -> Vec<Option<String>>;
        list_trash(within: &[RepoPath], paging: Paging) -> Page<Trashed>;
        trashed(items: &[Id]) -> Vec<Trashed>;
    }
    writes {
        trash(item: Id = item) -> Option<Trashed>;
        restore(item: &Item = &item, target: &RepoPath = &target, record: Option<TrashRecord> = record) -> ();
    }
}

pass_on! { Files
    plain { file_type(name: &str, allowed: &[String]) -> String; }
    reads {
        gap_in_index(within: &[RepoPath]) -> Option<String>;
        download(item: Id, field: Option<String>, version: Option<Version>) -> Download;
        abandon_upload(path: &RepoPath) -> ();
    }
    writes {
        create_file(new: &NewItem = &new, bytes: &Blob = &bytes) -> Item;
        replace_file(file: &Item = &file, bytes: &Blob = &bytes) -> Item;
    }
}

pass_on! { Versions
    plain {}
    reads {
        inherited_modes(item: Id) -> Modes;
        may_approve(item: Id) -> bool;
        versions(item: Id, paging: Paging) -> Page<Item>;
    }
    writes {
        restore_version(item: &Item = &item, version: Version = version) -> Item;
        change_state(item: &Item = &item, action: Action = action, note: Option<String> = note) -> Item;
    }
}

pass_on! { Identities
    plain {}
    reads {
        find_identities(text: Option<String>, group: Option<Id>, listing: &Listing) -> Page<Item>;
        groups_of(identity: Id) -> Vec<Link>;
    }
    writes {
        change_members(group: Id = group, add: &[Id] = &add, remove: &[Id] = &remove) -> ();
        set_password(user: Id = user, password: &SecretString = &password) -> ();
        revoke_keys(user: Id = user) -> ();
    }
}

pass_on! { Access
    plain {}
    reads {
        permissions(item: Id) -> Permissions;
        grants(identities: &[Link], within: &[RepoPath]) -> Vec<Grant>;
    }
    writes {
        set_entries(item: Id = item, entries: &[AccessEntry] = &entries) -> ();
        set_inheritance(item: Id = item, inherits: bool = inherits) -> ();
    }
}

/// The local caller with the admin role. Like the `call` command, each call starts a new bridge.
#[derive(Clone)]
pub struct InProcess {
    pub cms: Arc<dyn Cms>,
    pub options: Options,
    pub root: RepoPath,
}

impl InProcess {
    pub fn new(cms: Arc<dyn Cms>, data_dir: std::path::PathBuf, root: &str) -> Self {
        let (mut options, root) = (Options::new(data_dir), RepoPath::stored(root));
        options.toolsets.push(Toolset::Packs);
        options.packs.catalog = root.join("Packs");
        Self { cms, options, root }
    }

    /// With this, a request that got no answer is given up for lost at once.
    pub fn impatient(mut self) -> Self {
        self.options.limits.late_write = Duration::ZERO;
        self
    }

    pub async fn call(&self, tool: &str, arguments: Json) -> Result<Json, Json> {
        let caller = CallerSettings {
            name: "local".into(),
            role: Role::Admin,
            roots: vec![self.root.clone()],
            cms: Arc::clone(&self.cms),
            has_local_files: true,
            writes: Default::default(),
            is_approver: false,
            member_id: None,
        };
        let bridge = mcp_adapter::Bridge::new(self.options.clone(), vec![caller]);
        bridge.start().await.unwrap();
        let result = bridge.caller("local").unwrap().call(tool, arguments).await;
        bridge.finish().await;
        match result {
            Ok(reply) => Ok(serde_json::from_str(&reply.json).unwrap()),
            Err(problem) => Err(serde_json::to_value(problem).unwrap()),
        }
    }
}
