//! The way of a request to sensenet, and of its failures back.

mod address;
mod api;
mod health;
mod refusal;
mod resource;
mod transport;

pub use api::{Api, Body, after_write, parse, parse_written};
pub use refusal::{BatchFailure, NOT_OPENABLE, TREE_IS_BUSY, unreadable};
pub use resource::{Resource, encode};
pub use transport::Transport;
