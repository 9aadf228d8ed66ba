//! Lists and searches. WordPress narrows the rows where it can, and the query is then tested here.
//!
//! `parts` works out what to ask each route, `hits` goes through the answers, and `pages` puts the
//! hits in order and reads a page of them.

mod filter;
mod hits;
mod pages;
mod parts;

pub use filter::Filter;
