//! The way of a request to sensenet, and of its failures back.

mod address;
mod api;
mod clock;
mod health;
mod refusal;
mod resource;
mod transport;

pub use api::{Answer, Api, Body, after_write, outcome_unknown, parse, parse_written};
pub use clock::Clock;
pub use refusal::{Failure, NOT_OPENABLE, by_status, required_chunk_size, unreadable};
pub use resource::{LONGEST_URL, Resource, encode, encoded_length};
pub use transport::Transport;
