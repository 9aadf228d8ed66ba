//! The way of a request to sensenet, and of its failures back.

mod address;
mod api;
mod health;
mod refusal;
mod resource;
mod transport;

pub use api::{Answer, Api, Body, after_write, outcome_unknown, parse, parse_written};
pub use refusal::{Failure, NOT_OPENABLE, by_status, unreadable};
pub use resource::{Resource, encode};
pub use transport::Transport;
