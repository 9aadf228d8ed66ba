//! What a blob holds for a reader: its text, or a picture that fits a model.

use formats::{
    file::{FileText, HEAD_BYTES, Kind},
    isolation::{self, Scaled},
};
use tokio::sync::Semaphore;

use super::Blob;
use crate::{Result, tasks::blocking};

/// Each parser is a process, and may take its whole limit of memory.
static PARSERS: Semaphore = Semaphore::const_new(8);

impl Blob {
    pub async fn kind(&self) -> Result<Kind> {
        Ok(Kind::of(&self.read(0, HEAD_BYTES).await?))
    }

    /// `encoding` is for a text file that has no byte order mark and is not UTF-8.
    pub async fn text(&self, kind: Kind, encoding: Option<&str>) -> formats::Result<FileText> {
        kind.check(self.size())?;
        let (bytes, encoding) = (self.reader(), encoding.map(String::from));
        let read = move || FileText::read(bytes, kind, encoding.as_deref());
        parse(kind == Kind::Document, read).await
    }

    pub async fn scaled_picture(&self) -> formats::Result<Scaled> {
        let bytes = self.reader();
        parse(true, move || isolation::fit_picture(bytes)).await
    }
}

async fn parse<T: Send + 'static>(
    starts_process: bool,
    work: impl FnOnce() -> formats::Result<T> + Send + 'static,
) -> formats::Result<T> {
    let turn = if starts_process { PARSERS.acquire().await.ok() } else { None };
    // The turn lasts as long as the process, also if the caller goes away.
    blocking(move || (work(), turn).0).await.map_err(formats::Error::interrupted)?
}
