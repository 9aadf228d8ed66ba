//! Against the sensenet at `SENSENET_URL`, with an administrator's `SENSENET_API_KEY`.

mod access;
mod content;
mod files;
mod search;
mod site;
mod trash;
mod versions;
