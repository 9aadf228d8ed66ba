//! Which files sensenet's index has no text of. It goes by a file's extension.

use formats::text::{extension, is_media_name};

use super::{IndexQuery, Window};
use crate::{
    RepoPath, Result,
    sensenet::{Sensenet, items::Rows},
};

/// Those that a stock sensenet reads on every platform. For PDF and for Office's older formats, it
/// needs a filter of Windows or an add-on.
const INDEXED: [&str; 7] = ["txt", "xml", "docx", "docm", "xlsx", "xlsm", "pptx"];
/// Asking the index for extensions would make it go through every name that it has.
const SAMPLE: Window = Window { skip: 0, top: 200 };

impl Sensenet {
    pub(in crate::sensenet) async fn unindexed_files(
        &self,
        within: &[RepoPath],
    ) -> Result<Option<String>> {
        let files = IndexQuery::within(within).and("TypeIs:File").without("TypeIs:Image");
        let files = files.without(super::cql::LINKS);
        let body = self.hits(&files, "$select=Path", None, SAMPLE).await?;
        let rows = Rows::in_reply(&body)?;
        let rule = || {
            format!(
                "A stock sensenet indexes the text of only these files: {}.",
                INDEXED.join(", ")
            )
        };
        for row in &rows.results {
            let path: RepoPath = row.require("Path")?;
            let is_indexed = INDEXED.contains(&&*extension(path.name()));
            if !is_indexed && !is_media_name(path.name()) && path.is_within_any(within) {
                return Ok(Some(format!("{} There are others here, such as {path}.", rule())));
            }
        }
        let has_more = rows.count > rows.results.len() as u64;
        Ok(has_more.then(|| format!("{} There may be others here.", rule())))
    }
}
