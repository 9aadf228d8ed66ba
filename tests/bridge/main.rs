//! Black-box tests: each starts real processes of the binary, and uses them as a client would.
//!
//! Those in modules named `live` need a sensenet that they may write to:
//! `SENSENET_URL=... SENSENET_API_KEY=... cargo test --test bridge live -- --ignored --test-threads=1`

#![allow(clippy::unwrap_used, clippy::panic, reason = "a helper of a test fails as the test does")]

#[macro_use]
mod support;

mod access;
mod browsers;
mod cache;
mod callers;
mod clients;
mod commands;
mod documents;
mod files;
mod guards;
mod journal;
mod layout;
mod limits;
mod manual;
mod mcp_http;
mod memory;
mod oauth;
mod openapi;
mod operations;
mod packs;
mod proposals;
mod reference;
mod rest;
mod roots;
mod sets;
mod settings;
mod sick_cms;
mod stdio;
mod stored;
mod tools;
mod transfer;
mod web_proxy;
mod wordpress;
