//! Parses each document and picture in a child process of this program. The child ends itself past
//! its limits of time and memory, so no file can take the server down.
//!
//! The file goes to the child's standard input. It answers with a line of JSON, and then bytes.

use std::{
    env,
    io::{self, Read, Write},
    path::PathBuf,
    process::{self, Command, ExitCode, ExitStatus, Stdio},
    sync::OnceLock,
    thread,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use crate::{
    Error, ErrorKind, Result,
    document::{self, Extracted},
    picture,
};

const CHILD_FLAG: &str = "--parse-in-isolation";
const OUT_OF_TIME: i32 = 124;
const OUT_OF_MEMORY: i32 = 125;
/// What Windows reports for a process that Ctrl-C or the closing of its console ended.
const ENDED_BY_CONSOLE: i32 = 0xC000_013A_u32.cast_signed();
const WATCH_INTERVAL: Duration = Duration::from_millis(10);
const MAX_TEXT_BYTES: usize = 32 << 20;

/// Unset in a program that starts no children, such as a test, which parses in its own process.
static LIMITS: OnceLock<Limits> = OnceLock::new();

/// For one file.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub file_bytes: u64,
    pub time: Duration,
    pub memory_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: 100 << 20, time: Duration::from_secs(20), memory_bytes: 512 << 20 }
    }
}

/// Has files parsed in children from now on. The program's `main` must begin with [`run_as_child`].
pub fn enable(limits: Limits) {
    LIMITS.get_or_init(|| limits);
}

pub fn limits() -> Limits {
    LIMITS.get().copied().unwrap_or_default()
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Job {
    Extract,
    Fit,
}

/// What a job gives beside its bytes.
#[derive(Default, Serialize, Deserialize)]
struct Remarks {
    unread: Option<String>,
    original: (u32, u32),
    fitted: (u32, u32),
}

/// A picture within the bounds of [`picture::fit`].
pub struct Scaled {
    pub bytes: Vec<u8>,
    /// Width and height.
    pub original: (u32, u32),
    pub fitted: (u32, u32),
}

pub(crate) fn extract(file: impl Read) -> Result<Extracted> {
    let (Remarks { unread, .. }, text) = Job::Extract.run(file)?;
    Ok(Extracted { text: String::from_utf8(text).map_err(Error::interrupted)?, unread })
}

pub fn fit_picture(file: impl Read) -> Result<Scaled> {
    let (Remarks { original, fitted, .. }, bytes) = Job::Fit.run(file)?;
    Ok(Scaled { bytes, original, fitted })
}

impl Job {
    fn run(self, file: impl Read) -> Result<(Remarks, Vec<u8>)> {
        match LIMITS.get() {
            Some(limits) => self.run_in_child(file, *limits),
            None => self.run_here(file),
        }
    }

    fn run_here(self, mut file: impl Read) -> Result<(Remarks, Vec<u8>)> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(Error::interrupted)?;
        Ok(match self {
            Self::Extract => {
                let Extracted { text, unread } = document::extract(&bytes, MAX_TEXT_BYTES)?;
                (Remarks { unread, ..Remarks::default() }, text.into_bytes())
            }
            Self::Fit => {
                let it = picture::fit(&bytes)?;
                let (original, fitted) = (it.original, (it.width, it.height));
                (Remarks { unread: None, original, fitted }, it.bytes)
            }
        })
    }

    fn run_in_child(self, mut file: impl Read, limits: Limits) -> Result<(Remarks, Vec<u8>)> {
        let order = serde_json::to_string(&(self, limits)).map_err(Error::interrupted)?;
        let mut exchange = || {
            let mut child = Command::new(this_program()?)
                .args([CHILD_FLAG, &order])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()?;
            let sent =
                child.stdin.take().map_or(Ok(0), |mut input| io::copy(&mut file, &mut input));
            let output = child.wait_with_output()?;
            // A child that has ended early breaks the pipe, and its status says why.
            if output.status.success() { sent.map(|_| output) } else { Ok(output) }
        };
        let mut output = exchange().map_err(Error::interrupted)?;
        if !output.status.success() {
            return Err(failure(output.status, limits));
        }
        let line = memchr::memchr(b'\n', &output.stdout).map_or(0, |at| at + 1);
        let remarks: Result<Remarks> =
            serde_json::from_slice(&output.stdout[..line]).map_err(Error::interrupted)?;
        output.stdout.drain(..line);
        Ok((remarks?, output.stdout))
    }
}

fn this_program() -> io::Result<PathBuf> {
    // Unlike its path, this link outlasts an upgrade that replaces the file.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { env::current_exe() }
}

fn failure(status: ExitStatus, limits: Limits) -> Error {
    // These are SIGHUP, SIGINT, SIGKILL and SIGTERM, which say nothing about the file.
    #[cfg(unix)]
    if matches!(std::os::unix::process::ExitStatusExt::signal(&status), Some(1 | 2 | 9 | 15)) {
        return Error::interrupted(status);
    }
    let too_much = |what: String, setting: &str| {
        Error::too_large(format!(
            "The file is too large or too complex: reading it takes over {what}, the most that \
             {setting} allows."
        ))
    };
    match status.code() {
        Some(ENDED_BY_CONSOLE) => Error::interrupted(status),
        Some(OUT_OF_TIME) => too_much(format!("{:?}", limits.time), "limits.document_seconds"),
        Some(OUT_OF_MEMORY) => too_much(
            format!("{} bytes of memory", limits.memory_bytes),
            "limits.document_memory_bytes",
        ),
        _ => Error::new(ErrorKind::Broken, "The file is broken, or in a form that cannot be read."),
    }
}

/// Does the job that this process was started for, if it is such a child.
pub fn run_as_child() -> Option<ExitCode> {
    let mut arguments = env::args_os().skip(1);
    arguments.next().filter(|first| first == CHILD_FLAG)?;
    let (job, limits): (Job, Limits) = serde_json::from_str(arguments.next()?.to_str()?).ok()?;
    let started = Instant::now();
    let watch = move || {
        let memory = memory_stats::memory_stats().map_or(0, |it| it.physical_mem as u64);
        if memory > limits.memory_bytes {
            process::exit(OUT_OF_MEMORY);
        } else if started.elapsed() > limits.time {
            process::exit(OUT_OF_TIME);
        }
    };
    thread::spawn(move || {
        loop {
            watch();
            thread::sleep(WATCH_INTERVAL);
        }
    });
    let (remarks, bytes) = match job.run_here(io::stdin()) {
        Ok((remarks, bytes)) => (Ok(remarks), bytes),
        Err(error) => (Err(error), Vec::new()),
    };
    let mut output = io::stdout().lock();
    let line = serde_json::to_string(&remarks).ok()?;
    let sent = writeln!(output, "{line}").and_then(|()| output.write_all(&bytes));
    Some(if sent.and_then(|()| output.flush()).is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
