//! Against the sensenet at `SENSENET_URL`, with an administrator's `SENSENET_API_KEY`.

mod access;
mod content;
mod copy;
mod files;
mod index;
mod pages;
mod relay;
mod search;
mod site;
mod trash;
mod versions;
