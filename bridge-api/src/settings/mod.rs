//! Every setting, with its default.

mod access;
mod checks;
mod file;
mod layers;
mod values;

use std::{
    collections::BTreeMap,
    net::{IpAddr, SocketAddr},
    num::{NonZeroU16, NonZeroU32},
    path::PathBuf,
    time::Duration,
};

use cms_client::RepoPath;
use mcp_adapter::{Event, Options, Toolset};
use secrecy::{SecretSlice, SecretString};
use serde::Deserialize;
use url::Url;

pub use access::{Local, NamedCaller, OAuth};
pub use layers::Flags;
pub use values::{comma_separated, is_loopback, parse_address, word};

pub const LOCAL_CALLER: &str = "local";

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub data_dir: PathBuf,
    #[serde(deserialize_with = "values::words")]
    pub toolsets: Vec<Toolset>,
    pub read_only: bool,
    pub server: Server,
    pub sensenet: Remote,
    pub wordpress: Remote,
    pub embedded: Embedded,
    pub local: Local,
    pub callers: BTreeMap<String, NamedCaller>,
    pub groups: BTreeMap<String, NamedCaller>,
    pub oauth: Option<OAuth>,
    pub webhooks: BTreeMap<String, Webhook>,
    pub journal: Journal,
    pub cache: Cache,
    pub limits: Limits,
    pub packs: Packs,
    pub model: Model,
    pub log: Log,
}

impl Default for Settings {
    fn default() -> Self {
        let folders = directories::ProjectDirs::from("", "", "cms-bridge");
        Self {
            data_dir: folders.map(|folders| folders.data_local_dir().into()).unwrap_or_default(),
            toolsets: Toolset::DEFAULT.to_vec(),
            read_only: false,
            server: Server::default(),
            sensenet: Remote::default(),
            wordpress: Remote::default(),
            embedded: Embedded::default(),
            local: Local::default(),
            callers: BTreeMap::new(),
            groups: BTreeMap::new(),
            oauth: None,
            webhooks: BTreeMap::new(),
            journal: Journal::default(),
            cache: Cache::default(),
            limits: Limits::default(),
            packs: Packs::default(),
            model: Model::default(),
            log: Log::default(),
        }
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub host: String,
    #[serde(deserialize_with = "values::whole")]
    pub port: u16,
    #[serde(deserialize_with = "values::some_whole")]
    pub workers: Option<NonZeroU16>,
    #[serde(deserialize_with = "values::address")]
    pub public_url: Option<Url>,
    #[serde(deserialize_with = "values::origins")]
    pub allowed_origins: Vec<String>,
}

impl Default for Server {
    fn default() -> Self {
        let host = "127.0.0.1".to_owned();
        Self { host, port: 8080, workers: None, public_url: None, allowed_origins: Vec::new() }
    }
}

impl Server {
    /// Where a server that listens on `port` is reached from its own machine.
    pub fn local_url(&self, port: u16) -> String {
        match self.host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) if ip.is_unspecified() => format!("http://127.0.0.1:{port}"),
            Ok(ip) => format!("http://{}", SocketAddr::new(ip, port)),
            Err(_) => format!("http://{}:{port}", self.host.to_lowercase()),
        }
    }

    /// Its public address, with no final slash.
    pub fn url(&self, port: u16) -> String {
        match &self.public_url {
            Some(url) => url.as_str().trim_end_matches('/').to_owned(),
            None => self.local_url(port),
        }
    }
}

/// A CMS that is reached over HTTP.
#[derive(Clone, Copy, PartialEq)]
pub enum Product {
    Sensenet,
    WordPress,
}

impl Product {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sensenet => "sensenet",
            Self::WordPress => "WordPress",
        }
    }

    /// Its section in the settings.
    pub fn section(self) -> String {
        self.name().to_lowercase()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Remote {
    #[serde(deserialize_with = "values::address")]
    pub url: Option<Url>,
    #[serde(deserialize_with = "values::secret")]
    pub api_key: Option<SecretString>,
    pub ca_file: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Embedded {
    pub types_file: Option<PathBuf>,
}

/// Its address and its secret may come from different layers, so each is optional here.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Webhook {
    #[serde(deserialize_with = "values::secret_address")]
    pub url: Option<Url>,
    #[serde(deserialize_with = "values::signing_key")]
    pub secret: Option<SecretSlice<u8>>,
    #[serde(deserialize_with = "values::words")]
    pub events: Vec<Event>,
}

impl Default for Webhook {
    fn default() -> Self {
        Self { url: None, secret: None, events: Event::ALL.to_vec() }
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Journal {
    #[serde(deserialize_with = "values::secret")]
    pub url: Option<SecretString>,
    #[serde(deserialize_with = "values::whole")]
    pub retention_days: NonZeroU16,
    #[serde(deserialize_with = "values::whole")]
    pub proposal_days: u16,
}

impl Default for Journal {
    fn default() -> Self {
        Self {
            url: None,
            retention_days: const { NonZeroU16::new(30).unwrap() },
            proposal_days: 14,
        }
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cache {
    #[serde(deserialize_with = "values::whole")]
    pub schema_seconds: u32,
    #[serde(deserialize_with = "values::whole")]
    pub content_seconds: u32,
    #[serde(deserialize_with = "values::whole")]
    pub text_bytes: u64,
}

impl Default for Cache {
    fn default() -> Self {
        Self { schema_seconds: 300, content_seconds: 0, text_bytes: Options::TEXT_CACHE_BYTES }
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    #[serde(deserialize_with = "values::whole")]
    pub body_bytes: usize,
    #[serde(deserialize_with = "values::whole")]
    pub file_bytes: u64,
    #[serde(deserialize_with = "values::whole")]
    pub undo_file_bytes: u64,
    #[serde(deserialize_with = "values::whole")]
    pub batch_steps: usize,
    #[serde(deserialize_with = "values::whole")]
    pub calls_per_second: u32,
    #[serde(deserialize_with = "values::whole")]
    pub anonymous_per_second: u32,
    #[serde(deserialize_with = "values::whole")]
    pub cms_timeout_seconds: NonZeroU32,
    #[serde(deserialize_with = "values::whole")]
    pub cms_connections: NonZeroU16,
    #[serde(deserialize_with = "values::whole")]
    pub client_timeout_seconds: NonZeroU32,
    #[serde(deserialize_with = "values::whole")]
    pub late_write_seconds: NonZeroU32,
    #[serde(deserialize_with = "values::whole")]
    pub parallel_writes: NonZeroU16,
    #[serde(deserialize_with = "values::whole")]
    pub set_items: u32,
    #[serde(deserialize_with = "values::whole")]
    pub unconfirmed_items: u64,
    #[serde(deserialize_with = "values::whole")]
    pub result_bytes: usize,
    #[serde(deserialize_with = "values::whole")]
    pub document_bytes: u64,
    #[serde(deserialize_with = "values::whole")]
    pub document_seconds: u32,
    #[serde(deserialize_with = "values::whole")]
    pub document_memory_bytes: u64,
}

impl Limits {
    pub fn for_documents(&self) -> formats::isolation::Limits {
        formats::isolation::Limits {
            file_bytes: self.document_bytes,
            time: seconds(self.document_seconds),
            memory_bytes: self.document_memory_bytes,
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        let mcp_adapter::Limits {
            file_bytes,
            undo_file_bytes,
            batch_steps,
            set_items,
            unconfirmed_items,
            ..
        } = Default::default();
        let documents = formats::isolation::Limits::default();
        Self {
            document_bytes: documents.file_bytes,
            document_seconds: documents.time.as_secs() as u32,
            document_memory_bytes: documents.memory_bytes,
            body_bytes: 16 << 20,
            file_bytes,
            undo_file_bytes,
            batch_steps,
            calls_per_second: 5000,
            anonymous_per_second: 100,
            cms_timeout_seconds: const { NonZeroU32::new(30).unwrap() },
            cms_connections: const { NonZeroU16::new(64).unwrap() },
            client_timeout_seconds: const { NonZeroU32::new(30).unwrap() },
            late_write_seconds: const { NonZeroU32::new(300).unwrap() },
            parallel_writes: const { NonZeroU16::new(8).unwrap() },
            set_items: set_items as u32,
            unconfirmed_items,
            result_bytes: Options::RESULT_BYTES,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Packs {
    #[serde(deserialize_with = "values::repository_path")]
    pub catalog: Option<RepoPath>,
    pub dir: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    #[serde(deserialize_with = "values::address")]
    pub url: Option<Url>,
    pub name: Option<String>,
    #[serde(deserialize_with = "values::secret")]
    pub api_key: Option<SecretString>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    #[serde(deserialize_with = "values::some_word")]
    pub level: Option<LogLevel>,
    #[serde(deserialize_with = "values::one_word")]
    pub format: LogFormat,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Off,
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

pub fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

impl Settings {
    /// Whether requests over HTTP need a token.
    pub fn has_callers(&self) -> bool {
        !self.callers.is_empty() || !self.groups.is_empty()
    }

    pub fn callers_and_groups(&self) -> impl Iterator<Item = &NamedCaller> {
        self.callers.values().chain(self.groups.values())
    }

    /// The key beside the CMS's address, which serves the callers that have none of their own.
    pub fn shared_key(&self) -> Option<&SecretString> {
        self.remote()?.2.api_key.as_ref()
    }

    /// The CMS whose address is set. With none, the embedded repository is used.
    pub fn remote(&self) -> Option<(Product, &Url, &Remote)> {
        [(Product::Sensenet, &self.sensenet), (Product::WordPress, &self.wordpress)]
            .into_iter()
            .find_map(|(product, remote)| Some((product, remote.url.as_ref()?, remote)))
    }

    pub fn bridge_options(&self) -> Options {
        let mut options = Options::new(self.data_dir.clone());
        options.toolsets = self.toolsets.clone();
        options.features = match self.remote() {
            Some((Product::Sensenet, ..)) => cms_client::sensenet::CAPABILITIES.features,
            Some((Product::WordPress, ..)) => cms_client::wordpress::CAPABILITIES.features,
            None => cms_client::embedded::CAPABILITIES.features,
        };
        options.read_only = self.read_only;
        options.journal_url = self.journal.url.clone();
        options.retention = seconds(24 * 3600) * self.journal.retention_days.get().into();
        options.content_cache = seconds(self.cache.content_seconds);
        options.text_cache_bytes = self.cache.text_bytes;
        let Limits { file_bytes, undo_file_bytes, batch_steps, .. } = self.limits;
        let late_write = seconds(self.limits.late_write_seconds.get());
        let parallel_writes = self.limits.parallel_writes.get().into();
        options.limits = mcp_adapter::Limits {
            file_bytes,
            undo_file_bytes,
            batch_steps,
            late_write,
            parallel_writes,
            set_items: self.limits.set_items as usize,
            unconfirmed_items: self.limits.unconfirmed_items,
        };
        options.result_bytes = self.limits.result_bytes;
        options.proposal_life = seconds(24 * 3600) * self.journal.proposal_days.into();
        let events = |(name, hook): (&String, &Webhook)| (name.clone(), hook.events.clone());
        options.webhooks = self.webhooks.iter().map(events).collect();
        options.packs.catalog = self.packs.catalog.clone().unwrap_or(options.packs.catalog);
        options.packs.dir = self.packs.dir.clone().unwrap_or(options.packs.dir);
        options
    }
}
