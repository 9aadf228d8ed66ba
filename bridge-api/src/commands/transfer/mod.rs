//! `upload` and `download`. A file that fails is reported, and the others still go.

mod download;
mod exclusions;
mod names;
mod tally;
mod upload;

use anyhow::Result;
use mcp_adapter::{Caller, Code, shapes::Item};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use download::Download;
pub use upload::Upload;

const CHUNK_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, clap::Args)]
struct Options {
    /// Replace files whose bytes differ
    #[arg(long)]
    overwrite: bool,
    /// List what would be copied, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Uploads only: with --overwrite and the admin role, also replace files too large for undo
    #[arg(long)]
    permanent: bool,
}

async fn call<T: DeserializeOwned>(caller: &Caller, tool: &str, arguments: Value) -> Result<T> {
    Ok(serde_json::from_str(&caller.call(tool, arguments).await?.json)?)
}

async fn find(caller: &Caller, item: &str) -> Result<Option<Item>> {
    match caller.call("get_content", json!({"contentId": item, "fields": []})).await {
        Ok(reply) => Ok(Some(serde_json::from_str(&reply.json)?)),
        Err(problem) if problem.code == Code::NotFound => Ok(None),
        Err(problem) => Err(problem.into()),
    }
}

fn is_file(item: &Item) -> bool {
    item.size.is_some()
}

fn chunks(file: tokio::fs::File) -> impl futures::Stream<Item = cms_client::Result<bytes::Bytes>> {
    use futures::TryStreamExt;
    tokio_util::io::ReaderStream::with_capacity(file, CHUNK_BYTES)
        .map_err(|error| cms_client::Error::invalid(format!("It cannot be read: {error}.")))
}
