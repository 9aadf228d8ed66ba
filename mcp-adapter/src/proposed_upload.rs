//! Proposes the folders and files of an upload as one set write, since a file cannot be proposed
//! by itself while its folder only waits to be made.

use std::{path::PathBuf, sync::Arc};

use change_engine::{Lookahead, NamedIntent, Set, Work, WriteRequest, Written};
use cms_client::RepoPath;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use tokio_util::io::ReaderStream;

use crate::{Caller, Problem, Result, boxed, registry, shapes::Summary, tools::toolbox};

/// Each may hold a megabyte in memory, or a file open.
const FILES_AT_ONCE: usize = 32;
const CHUNK_BYTES: usize = 256 << 10;

pub struct UploadStep {
    pub path: RepoPath,
    /// Those of `write_file` if there is a `file`, and else those of `create_content`.
    pub arguments: Value,
    pub file: Option<PathBuf>,
}

impl Caller {
    /// A folder comes before what is in it. If one step is refused, nothing is proposed.
    #[boxed]
    pub async fn propose_upload(&self, steps: Vec<UploadStep>, note: String) -> Result<Summary> {
        if !self.has_local_files() {
            return Err(Problem::fault());
        }
        self.actor.limits().check_set_size(steps.len())?;
        let mut lookahead = Lookahead::default();
        (0..).zip(&steps).for_each(|(index, step)| lookahead.needs_folders_of(index, &step.path));
        let toolbox = toolbox(self, registry::handlers());
        let shared = Arc::new((self.clone(), Arc::clone(&toolbox)));
        let intents = stream::iter(steps).then(move |UploadStep { path, arguments, file }| {
            let shared = Arc::clone(&shared);
            async move {
                let (caller, toolbox) = &*shared;
                let (tool, bytes) = match file {
                    Some(file) => ("write_file", Some(caller.spool_file(&path, file).await?)),
                    None => ("create_content", None),
                };
                let intent = toolbox.intent(&caller.actor, tool, arguments, bytes).await;
                Ok(NamedIntent::new(tool, intent).about(path))
            }
        });
        let request = WriteRequest {
            tool: "write_file".to_owned(),
            toolbox,
            dry_run: false,
            propose: true,
            key: None,
            expected_plan: None,
            note: Some(note),
            progress: None,
            skips_errors: false,
            wait: None,
            command: None,
        };
        let work = Work::Set(Set::new(intents, lookahead, FILES_AT_ONCE));
        match self.actor.write(request, Box::pin(async { Ok(work) })).await? {
            Written::Set(summary) => Ok(summary),
            Written::Batch(_) => Err(Problem::fault()),
        }
    }

    async fn spool_file(&self, path: &RepoPath, file: PathBuf) -> Result<cms_client::Blob> {
        let unreadable = |error| {
            cms_client::Error::invalid(format!("{} cannot be read: {error}.", file.display()))
        };
        let opened = tokio::fs::File::open(&file).await.map_err(unreadable)?;
        let bytes = ReaderStream::with_capacity(opened, CHUNK_BYTES).map_err(unreadable);
        self.spool(path, None, bytes).await
    }
}
