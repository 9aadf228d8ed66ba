//! Signing in: JWTs, groups, new settings while running, and requests with no token.

mod anonymous;
mod groups;
mod issuer;
mod reloading;
mod tokens;
