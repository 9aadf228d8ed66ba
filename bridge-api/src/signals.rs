//! The signals that stop the process.

use std::io;

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// Ctrl-C.
    Interrupt,
    Terminate,
}

/// Resolves at SIGTERM or Ctrl-C. From this call on, neither ends the process by itself.
pub fn stop_signal() -> io::Result<impl Future<Output = Stop>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => Stop::Interrupt,
            _ = terminate.recv() => Stop::Terminate,
        }
    })
}
