//! A running `cms-bridge serve`.

use std::{
    fs::{self, File},
    ops::Deref,
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use super::{Api, Setup, unique};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Asks again and again until there is an answer.
pub async fn eventually<T>(what: &str, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(answer) = ask().await {
            return answer;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(15)).await;
    }
}

/// Dropping it kills the process. It derefs to an [`Api`] that sends no token.
pub struct Bridge {
    pub setup: Setup,
    /// What it printed when it started.
    pub greeting: String,
    api: Api,
    arguments: Vec<String>,
    child: Child,
    log: PathBuf,
}

impl Bridge {
    pub(super) async fn start(setup: Setup, arguments: &[&str]) -> Self {
        let name = unique("logs/");
        let printed = setup.write(&format!("{name}.out"), "");
        let log = setup.write(&format!("{name}.log"), "");
        let mut command = setup.command(arguments);
        command.stdin(Stdio::null()).stdout(File::create(&printed).unwrap());
        let child = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let arguments = arguments.iter().map(ToString::to_string).collect();
        let (api, greeting) = (Api::new(""), String::new());
        let mut bridge = Self { setup, greeting, api, arguments, child, log };

        bridge.greeting = eventually("the bridge listens", async || {
            assert!(bridge.is_running(), "the bridge did not start: {}", bridge.log());
            Some(fs::read_to_string(&printed).unwrap()).filter(|text| text.contains("curl"))
        })
        .await;
        let mut words = bridge.greeting.split_whitespace();
        bridge.api = Api::new(words.find(|word| word.starts_with("http://")).unwrap());
        bridge
    }

    /// Everything on its standard error so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into_owned()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }

    /// Sends a signal such as `TERM` or `STOP`, and does not wait.
    pub fn signal(&self, name: &str) {
        let line = format!("kill -{name} {}", self.pid());
        assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
    }

    pub async fn exit_status(&mut self) -> ExitStatus {
        eventually("the bridge exits", async || self.child.try_wait().unwrap()).await
    }

    /// SIGTERM, and the wait for its end.
    pub async fn terminate(&mut self) -> ExitStatus {
        self.signal("TERM");
        self.exit_status().await
    }

    /// Stops it in good order if it still runs, and starts it again on another port.
    pub async fn restart(&mut self) {
        if self.is_running() {
            assert!(self.terminate().await.success());
        }
        let arguments: Vec<&str> = self.arguments.iter().map(String::as_str).collect();
        *self = Self::start(self.setup.clone(), &arguments).await;
    }

    /// Resident memory, on Linux.
    pub fn memory_kib(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmRSS:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }
}

impl Deref for Bridge {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        self.kill();
        let log = self.log();
        if std::thread::panicking() {
            let last: Vec<&str> = log.lines().rev().take(15).collect();
            last.iter().rev().for_each(|line| eprintln!("bridge: {line}"));
        } else {
            assert!(!log.contains("panicked"), "{log}");
        }
    }
}
