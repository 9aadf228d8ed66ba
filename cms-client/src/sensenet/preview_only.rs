//! Files that a user may preview but not open. sensenet fails any request for all fields of one, and
//! with it the whole page that the file is on.

use bytes::Bytes;

use super::{
    Sensenet,
    items::{Rows, if_readable},
    search::{IndexQuery, Window, cql},
};
use crate::{Content, Error, ErrorKind, Locator, Result, Select};

impl Sensenet {
    /// Like `hits`, without such files. `window` must have room for every hit.
    pub(super) async fn whole_hits(
        &self,
        filter: &IndexQuery,
        options: &str,
        window: Window,
    ) -> Result<Bytes> {
        let failure = match self.hits(filter, options, None, window).await {
            Err(error) if error.kind == ErrorKind::Failed => error,
            answer => return answer,
        };
        let catalog = self.catalog().await?;
        let heads = self.hits(filter, &catalog.projection(&Select::Nothing), None, window).await?;
        let mut closed = Vec::new();
        for row in &Rows::in_reply(&heads)?.results {
            if if_readable(self.item_in(row, &catalog, &Select::Nothing, None).await)?.is_none() {
                closed.push(row.require("Id")?);
            }
        }
        if closed.is_empty() {
            return Err(failure);
        }
        self.hits(&filter.without(&cql::ids("Id", &closed)), options, None, window).await
    }

    /// Why a read of all fields of `item` failed: as forbidden, if it is such a file.
    pub(super) async fn cause_of(&self, failure: Error, item: &Locator) -> Error {
        if failure.kind != ErrorKind::Failed {
            return failure;
        }
        let refusal = self.get(item, &Select::Nothing, None).await.err();
        refusal.filter(|it| it.kind == ErrorKind::Forbidden).unwrap_or(failure)
    }
}
