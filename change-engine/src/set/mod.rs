//! A set write: one change of up to a million steps. Its plan is made and stored a page at a time,
//! and then runs a page at a time, in whichever process is alive. It only goes forward.

mod control;
mod planning;
mod runner;
mod walk;

pub use self::walk::{Set, Verdict, steps_that_fit};
pub(crate) use self::{
    control::{await_set, cancel_set, resumable_command},
    runner::{run_lock, start},
    walk::{Walk, stopped},
};
