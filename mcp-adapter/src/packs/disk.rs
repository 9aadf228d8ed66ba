//! What the parts that touch this machine's files share.

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use crate::{Caller, Code, Problem, Result};

/// The file or folder that an argument names, if this caller may name any.
pub fn local_path(caller: &Caller, argument: &str, input: &str) -> Result<PathBuf> {
    if !caller.has_local_files() {
        return Err(Problem::forbidden(format!(
            "{argument} names something on the bridge's machine, which only stdio and the command \
             line may do. Use one of those, or do without {argument}."
        )));
    }
    let input = Path::new(input.trim());
    // No shell stands between a model and this argument.
    let path = match (input.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => input.to_owned(),
    };
    std::path::absolute(path).map_err(|error| {
        Problem::invalid_arguments(format!("{argument} is not a usable path: {error}."))
    })
}

/// Runs file work off the async threads. It runs to its end even if the bridge is told to stop.
pub async fn blocking<T: Send + 'static>(
    caller: &Caller,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let under_way = caller.bridge.writes.token();
    let done = cms_client::tasks::blocking(move || (work(), under_way).0).await;
    done.map_err(|_| Problem::fault())?
}

pub trait At<T> {
    /// Makes a failure a problem that names the file.
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let error = error.into();
            let (code, advice) = match error.kind() {
                ErrorKind::NotFound => (Code::NotFound, "Check the path"),
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                    (Code::Forbidden, "Check its permissions")
                }
                ErrorKind::AlreadyExists | ErrorKind::NotADirectory | ErrorKind::IsADirectory => {
                    (Code::Conflict, "Move what is in the way")
                }
                ErrorKind::InvalidInput | ErrorKind::InvalidFilename => {
                    (Code::InvalidArguments, "Use another name")
                }
                _ => (Code::InternalError, "Check the disk"),
            };
            Problem::new(code, format!("{} cannot be used: {error}. {advice}.", path.display()))
        })
    }
}
