//! The settings, environment and data folder that processes of the binary are started with.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Api, Backend, Bridge, Sensenet, unique};

/// A clone has the same data folder, so its processes share the journal and the repository.
#[derive(Clone)]
pub struct Setup {
    folder: Arc<TempDir>,
    settings: Value,
    environment: Vec<(String, String)>,
    /// The callers that are given the administrator's identity, unless they have another.
    administrators: Vec<String>,
}

pub fn token_of(caller: &str) -> String {
    format!("secret-token-of-{caller}-0123456789")
}

impl Setup {
    /// The defaults, on a fresh embedded repository and a free port.
    pub fn new() -> Self {
        let folder = Arc::new(tempfile::tempdir().unwrap());
        let data_dir = folder.path().join("data");
        let settings = json!({"data_dir": data_dir, "server": {"port": 0, "workers": 2}});
        Self { folder, settings, environment: Vec::new(), administrators: Vec::new() }
    }

    pub fn on(backend: Backend) -> Self {
        match backend {
            Backend::Embedded => Self::new(),
            Backend::Sensenet => {
                let Sensenet { url, api_key } = Sensenet::from_environment();
                Self::new().set("sensenet.url", url).set("sensenet.api_key", api_key)
            }
        }
    }

    /// Lays TOML over the settings so far.
    pub fn settings(mut self, toml: &str) -> Self {
        let source = config::File::from_str(toml, config::FileFormat::Toml);
        let parsed = config::Config::builder().add_source(source).build().unwrap();
        merge(&mut self.settings, parsed.try_deserialize().unwrap());
        self
    }

    /// Sets one setting, such as `local.role`.
    pub fn set(mut self, key: &str, value: impl serde::Serialize) -> Self {
        *key.split('.').fold(&mut self.settings, |section, key| &mut section[key]) = json!(value);
        self
    }

    pub fn get(&self, key: &str) -> &Value {
        key.split('.').fold(&self.settings, |section, key| &section[key])
    }

    /// Adds a named caller, for [`super::Api::as_caller`]. It acts as the CMS's administrator.
    pub fn caller(self, name: &str, role: &str, roots: &[&str]) -> Self {
        let mut setup = self.caller_without_identity(name, role, roots);
        setup.administrators.push(name.to_owned());
        setup
    }

    /// Adds a named caller with no `user` and no `api_key`.
    pub fn caller_without_identity(self, name: &str, role: &str, roots: &[&str]) -> Self {
        let caller = json!({"token": token_of(name), "role": role, "roots": roots});
        self.set(&format!("callers.{name}"), caller)
    }

    /// Adds an editor who acts as a new CMS user with rights on `root` alone, and gives that user.
    /// `admin` must have the admin role.
    pub async fn with_own_user(self, admin: &Api, name: &str, root: &str) -> (Self, Value) {
        let login = unique(name);
        let user =
            json!({"loginName": login, "email": format!("{login}@example.com"), "fullName": name});
        let user = admin.ok("create_user", user).await["item"].take();
        let rights = ["Open", "OpenMinor", "Save", "AddNew", "Delete"];
        let grant = json!({"contentId": root, "identity": user["id"], "allow": rights});
        admin.ok("set_permissions", grant).await;

        let setup = self.caller(name, "editor", &[root]);
        let setup = if setup.settings["sensenet"].is_null() {
            setup.set(&format!("callers.{name}.user"), &user["path"])
        } else {
            let key = Sensenet::from_environment().new_api_key(&user["id"]).await;
            setup.set(&format!("callers.{name}.api_key"), key)
        };
        (setup, user)
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.to_owned(), value.to_owned()));
        self
    }

    /// The processes' home and working directory, which is also free for a test's own files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.folder().join("data")
    }

    /// Writes a file below [`Self::folder`].
    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let file = self.folder().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, bytes).unwrap();
        file
    }

    /// The binary with a clean environment. It gets these settings, unless it is given `--config`.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cms-bridge"));
        command.env_clear().env("HOME", self.folder()).current_dir(self.folder());
        command.envs(self.environment.iter().cloned());
        if !arguments.contains(&"--config") {
            let name = format!("settings/{}.json", unique(""));
            command.arg("--config").arg(self.write(&name, self.with_identities().to_string()));
        }
        command.args(arguments);
        command
    }

    /// Done last, since a test may choose the backend after it has added its callers.
    fn with_identities(&self) -> Value {
        let mut settings = self.settings.clone();
        let (key, identity) = match &self.settings["sensenet"] {
            sensenet if sensenet["url"].is_null() => ("user", json!("admin")),
            sensenet => ("api_key", sensenet["api_key"].clone()),
        };
        for name in &self.administrators {
            let own = &mut settings["callers"][name][key];
            if own.is_null() {
                *own = identity.clone();
            }
        }
        settings
    }

    /// Starts `serve`, and waits until it listens.
    pub async fn start(&self) -> Bridge {
        self.start_with(&["serve"]).await
    }

    pub async fn start_with(&self, arguments: &[&str]) -> Bridge {
        Bridge::start(self.clone(), arguments).await
    }

    /// Runs a command to its end.
    pub async fn run(&self, arguments: &[&str]) -> Output {
        self.run_with_input(arguments, "").await
    }

    pub async fn run_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
        let mut command = self.command(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        let output = tokio::task::spawn_blocking(|| child.wait_with_output()).await;
        let output = output.unwrap().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let (stdout, stderr) = (text(output.stdout), text(output.stderr));
        assert!(!stderr.contains("panicked"), "{stderr}");
        Output { code: output.status.code(), stdout, stderr }
    }

    /// Runs a tool with the `call` command.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value, Value> {
        let output = self.run_with_input(&["call", tool, "-"], arguments.to_string()).await;
        if output.code == Some(0) { Ok(output.json()) } else { Err(output.problem()) }
    }
}

fn merge(base: &mut Value, over: Value) {
    match over {
        Value::Object(entries) if base.is_object() => {
            entries.into_iter().for_each(|(key, value)| merge(&mut base[key], value));
        }
        value => *base = value,
    }
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Standard output, of a command that must have succeeded.
    #[track_caller]
    pub fn success(&self) -> &str {
        assert_eq!(self.code, Some(0), "{self:#?}");
        &self.stdout
    }

    /// Standard error, of a command that must have failed.
    #[track_caller]
    pub fn failure(&self) -> &str {
        assert_eq!(self.code, Some(1), "{self:#?}");
        &self.stderr
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.success()).unwrap_or_else(|_| panic!("no JSON: {self:#?}"))
    }

    #[track_caller]
    pub fn problem(&self) -> Value {
        serde_json::from_str(self.failure()).unwrap_or_else(|_| panic!("no problem: {self:#?}"))
    }
}
