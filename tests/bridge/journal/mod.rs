//! The write promises that rest on the journal. Tests in modules named `postgres` are ignored
//! unless asked for, and read `POSTGRES_URL`.

mod batches;
mod concurrency;
mod crashes;
mod failing_journal;
pub mod fault_proxy;
mod limits_of_undo;
mod lost_answers;
mod outsider;
mod pairs;
#[cfg(unix)]
mod postgres;
mod protections;
mod reversible;
pub mod scene;
mod truthful;
mod unanswered;
mod undo;
pub mod unreliable;
pub mod writes;

use crate::support::Setup;

/// The journal's files, as far as they are text.
pub fn stored_text(setup: &Setup) -> String {
    let files = std::fs::read_dir(setup.data_dir()).unwrap().map(|file| file.unwrap().path());
    let journal =
        files.filter(|path| path.file_name().unwrap().to_string_lossy().starts_with("journal"));
    journal
        .map(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned())
        .collect()
}
