//! The sensenet backend against a stand-in and, as ignored tests, against a real sensenet.
#![allow(clippy::unwrap_used, clippy::panic)]

mod access;
#[path = "../common/mod.rs"]
mod common;
mod connections;
mod copy;
mod files;
mod live;
mod pages;
mod reading;
mod scans;
mod search;
mod stand_in;
mod support;
mod transport;
mod trash;
mod types;
mod writing;
