//! The one way from settings to a running bridge, for every command.

use std::{fs, io, path::Path, sync::Arc};

use anyhow::{Context, Result};
use cms_client::{Cms, embedded, sensenet, wordpress};
use mcp_adapter::{Bridge, Caller, CallerSettings, Member, Problem, Role};
use secrecy::SecretString;

use crate::{
    input,
    metrics::Metrics,
    settings::{LOCAL_CALLER, NamedCaller, Product, Settings, seconds},
    shared_key::SharedKey,
};

/// Who is at the other end when the local caller calls.
#[derive(Clone, Copy, PartialEq)]
pub enum Door {
    /// The user who started this process.
    Terminal,
    Http,
}

pub struct App {
    pub settings: Settings,
    pub bridge: Arc<Bridge>,
    pub metrics: Arc<Metrics>,
    shared_key: Option<SharedKey>,
    backend: Backend,
}

impl App {
    /// Also settles what a process that died has left half done.
    pub async fn start(settings: Settings, door: Door) -> Result<Self> {
        let app = Self::build(settings, door)?;
        app.bridge.start().await?;
        Ok(app)
    }

    /// Call it on the main runtime, which outlives the HTTP workers.
    pub fn build(settings: Settings, door: Door) -> Result<Self> {
        formats::isolation::enable(settings.limits.for_documents());
        let metrics = Arc::new(Metrics::new());
        let backend = Backend::open(&settings, &metrics)?;

        // The local caller is there on every door, so that any process can recover its changes.
        let local = CallerSettings {
            name: LOCAL_CALLER.to_owned(),
            role: settings.local.role,
            roots: settings.local.roots.clone(),
            cms: backend.connect(settings.shared_key(), settings.local.user.as_deref()),
            has_local_files: door == Door::Terminal,
            writes: settings.local.writes,
            is_approver: settings.local.approver,
            member_id: None,
        };

        let mut options = settings.bridge_options();
        let observer = Arc::clone(&metrics);
        options.on_call = Some(Arc::new(move |tool, error, took| {
            observer.record_call(tool, error, took);
        }));
        let shared_key = settings.remote().zip(settings.shared_key()).map(|((cms, ..), key)| {
            SharedKey::new(backend.connect(Some(key), None), cms.section())
        });
        let bridge = Bridge::new(options, vec![local]);
        bridge.set_site(settings.server.url(settings.server.port));
        let app = Self { bridge, settings, metrics, shared_key, backend };
        app.set_callers(&app.settings);
        Ok(app)
    }

    /// Gives the bridge the named callers and the groups of these settings, in place of any others.
    pub fn set_callers(&self, settings: &Settings) {
        // A changed shared key takes a restart, since `check_key` vouches only for the first.
        let shared_key = self.settings.shared_key();
        let connect = |(name, caller): (&String, &NamedCaller)| CallerSettings {
            name: name.clone(),
            role: caller.role,
            roots: caller.roots.clone(),
            cms: self
                .backend
                .connect(caller.api_key.as_ref().or(shared_key), caller.user.as_deref()),
            has_local_files: false,
            writes: caller.writes,
            is_approver: caller.approver,
            member_id: settings
                .oauth
                .as_ref()
                .zip(caller.subject.as_ref())
                .map(|(oauth, subject)| Member::id(&oauth.issuer, subject)),
        };
        let callers = settings.callers.iter().map(connect).collect();
        self.bridge.set_callers(callers, settings.groups.iter().map(connect).collect());
    }

    /// Refuses a caller below `admin` who would fall back to an administrator's shared key.
    pub async fn check_key(&self, caller: &NamedCaller) -> Result<(), Problem> {
        match &self.shared_key {
            Some(key) if caller.api_key.is_none() && caller.role < Role::Admin => {
                Box::pin(key.check(&caller.section)).await
            }
            _ => Ok(()),
        }
    }

    pub fn local_caller(&self) -> Caller {
        self.bridge.caller(LOCAL_CALLER).expect("the local caller is always there")
    }

    /// What the bridge stands in front of, for people to read.
    pub fn repository(&self) -> String {
        match self.settings.remote() {
            Some((cms, url, _)) => format!("{} at {url}", cms.name()),
            None => format!("the embedded repository in {}", self.settings.data_dir.display()),
        }
    }
}

enum Backend {
    Embedded(embedded::Repository),
    Sensenet(sensenet::Server),
    WordPress(wordpress::Server),
}

impl Backend {
    fn open(settings: &Settings, metrics: &Arc<Metrics>) -> Result<Self> {
        let made = make_private_folder(&settings.data_dir);
        let Some((cms, url, remote)) = settings.remote() else {
            let folder = settings.data_dir.display();
            made.with_context(|| format!("data_dir: {folder} cannot be made. Choose another"))?;
            let types = settings.embedded.types_file.as_deref().map(input::read_text);
            let types = types.transpose().context("embedded.types_file")?;
            let file = settings.data_dir.join("repository.db");
            return Ok(Self::Embedded(embedded::Repository::open(&file, types.as_deref())?));
        };
        // Reading another CMS needs no folder. The first write reports one that cannot be made.
        let ca_pem = remote.ca_file.as_ref().map(|file| {
            fs::read(file).with_context(|| {
                format!("{}.ca_file: {} cannot be read", cms.section(), file.display())
            })
        });
        let metrics = Arc::clone(metrics);
        let connection = sensenet::Settings {
            url: url.to_string(),
            timeout: seconds(settings.limits.cms_timeout_seconds.get()),
            connections: settings.limits.cms_connections.get().into(),
            schema_ttl: seconds(settings.cache.schema_seconds),
            ca_pem: ca_pem.transpose()?,
            on_request: Some(Arc::new(move |took| metrics.record_cms_request(took))),
        };
        Ok(match cms {
            Product::Sensenet => Self::Sensenet(sensenet::Server::new(connection)?),
            Product::WordPress => Self::WordPress(wordpress::Server::new(connection)?),
        })
    }

    /// The embedded repository goes by `user`, and any other CMS by `key`.
    fn connect(&self, key: Option<&SecretString>, user: Option<&str>) -> Arc<dyn Cms> {
        match self {
            Self::Embedded(repository) => Arc::new(repository.as_user(user)),
            Self::Sensenet(server) => Arc::new(server.as_user(key.cloned())),
            Self::WordPress(server) => Arc::new(server.as_user(key.cloned())),
        }
    }
}

/// A folder that holds other things already keeps its permissions: others may depend on them.
fn make_private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    #[cfg(unix)]
    if fs::read_dir(folder)?.next().is_none() {
        use std::os::unix::fs::PermissionsExt;
        // A mounted volume may belong to someone else. `doctor` reports a folder that stays open.
        fs::set_permissions(folder, fs::Permissions::from_mode(0o700)).ok();
    }
    Ok(())
}
