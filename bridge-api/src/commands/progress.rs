//! The progress bar of a command that waits for a change.

use std::sync::Arc;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use mcp_adapter::Progress;

/// It appears on a terminal with the first report, and goes when it is dropped.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:30} {human_pos}/{human_len} {eta}");
        Self(ProgressBar::hidden().with_style(style.expect("the template is valid")))
    }

    pub fn progress(&self) -> Progress {
        let bar = self.0.clone();
        Arc::new(move |done, total| {
            let Some(total) = total else { return };
            if bar.length().is_none() {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            // A command first checks all, and then writes what differs.
            if done < bar.position() {
                bar.reset_eta();
            }
            bar.set_length(total);
            bar.set_position(done);
        })
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
