//! Making and updating items from the rows of a table.

use change_engine::Set;
use cms_client::Select;
use formats::table;
use futures::TryStreamExt;
use serde_json::Map;

use super::{
    prelude::*,
    table_import::{Import, TableOptions},
    writing::SetWriting,
};
use crate::{Scope, shapes::Summary};

#[derive(Deserialize, JsonSchema)]
pub struct ImportRows {
    /// Id or path of a CSV, Excel or JSON Lines file in the CMS.
    file: Option<String>,
    /// Or the table itself.
    csv: Option<String>,
    /// Id or path of the folder or list.
    parent: String,
    /// Of the items.
    #[serde(rename = "type")]
    type_name: String,
    /// A column: a row updates the item that has its value.
    key: Option<String>,
    /// By header, its field, or null to pass it over.
    columns: Option<Map<String, serde_json::Value>>,
    /// Of a file that is not UTF-8.
    encoding: Option<String>,
}

#[tool_router(router = import_tools, vis = "pub(super)")]
impl Call {
    /// Create or update one item for each row of a table, as one change. It reads sheets as people
    /// save them. Columns are fields, Name, id or revision. A row with an id or a known key updates;
    /// an empty cell clears.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = false))]
    async fn import_rows(
        &self,
        Parameters(write): Parameters<SetWriting<ImportRows>>,
    ) -> Result<Json<Summary>, Failure> {
        let (what, options) = write.parts();
        self.write_set(options, self.rows_of(what)).await
    }
}

impl Call {
    async fn rows_of(&self, what: ImportRows) -> Result<Set> {
        let ImportRows { file, csv, parent, type_name, key, columns, encoding } = what;
        let bytes = match (file, csv) {
            (Some(file), None) => file_bytes(self.scope(), &file).await?,
            (None, Some(csv)) => csv.into_bytes(),
            _ => return Err(Problem::invalid_arguments("Give exactly one of file and csv.")),
        };
        let (type_name, columns) = (Some(type_name), columns.unwrap_or_default());
        let options = TableOptions { parent, type_name, key, columns, encoding };
        Import::read(&self.caller, bytes, &options).await?.into_set().await
    }
}

async fn file_bytes(scope: &Scope, file: &str) -> Result<Vec<u8>> {
    let file = scope.get(&file.parse()?, &Select::Nothing, None).await?;
    let most = table::limits::FILE_BYTES;
    if file.size.is_some_and(|size| size > most as u64) {
        return Err(Problem::too_large(format!("A table has {most} bytes at most. Split it.")));
    }
    let download = scope.download(&file, None, None).await?;
    let whole = Vec::with_capacity(file.size.unwrap_or(0) as usize);
    let add = async |mut whole: Vec<u8>, part: bytes::Bytes| {
        whole.extend_from_slice(&part);
        Ok(whole)
    };
    Ok(download.bytes.try_fold(whole, add).await?)
}
