//! The way of a request to sensenet, and of its failures back.

mod api;
mod refusal;
mod resource;

pub use api::{Answer, Api, Body, SENSENET, after_write, outcome_unknown, parse, parse_written};
pub use refusal::{Failure, NOT_OPENABLE, by_status, required_chunk_size, unreadable};
pub use resource::{LONGEST_URL, Resource, encode, encoded_length};
