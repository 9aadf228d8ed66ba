//! The signals that stop the process, or have it read its settings again.

use std::io;

use futures::{Stream, stream};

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

/// Yields at each SIGHUP, which no longer ends the process.
#[cfg(unix)]
pub fn reload_signals() -> io::Result<impl Stream<Item = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(stream::poll_fn(move |context| hangup.poll_recv(context)))
}

/// Windows has no such signal.
#[cfg(windows)]
pub fn reload_signals() -> io::Result<impl Stream<Item = ()>> {
    Ok(stream::empty())
}
