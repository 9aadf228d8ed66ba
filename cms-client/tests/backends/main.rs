//! One suite that every backend passes, and the tests of the embedded repository or WordPress alone.
//!
//! Each test in `suite` runs as `embedded::…` on a temporary repository, and as the ignored
//! `live::…` on a real sensenet:
//!
//! ```text
//! SENSENET_URL=… SENSENET_API_KEY=… cargo test --test backends -- --ignored live::
//! ```
//!
//! `tests/wordpress/run` runs those that hold for every backend as `wordpress::…`.

#![allow(clippy::unwrap_used, clippy::panic, reason = "this is how a test fails")]

#[path = "../common/mod.rs"]
mod common;
mod embedded_only;
mod harness;
mod suite;
mod wordpress;
