//! `export`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use formats::{table::FileType, text::extension};
use mcp_adapter::{Caller, transfer::TableExport};

use crate::{
    commands::{as_local_caller, complain, print, progress::Bar},
    settings::Settings,
};

/// Whoever gives such a name means a file, and would be surprised by a folder.
const OTHER_FILES: [&str; 8] = ["xls", "ods", "tsv", "txt", "json", "ndjson", "xml", "zip"];

#[derive(clap::Args)]
pub struct Export {
    /// A folder or list in the CMS, by path or id
    path: String,
    /// A .csv, .xlsx or .jsonl file for a table, or a folder for the whole tree
    target: PathBuf,
    /// For a table: only items of this type, and only its fields
    #[arg(long = "type", value_name = "TYPE")]
    type_name: Option<String>,
    /// For a table: conditions, as search_content takes them
    #[arg(long = "where", value_name = "JSON")]
    conditions: Option<String>,
    /// For a table: only these columns, after id and revision
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
}

impl Export {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        as_local_caller(settings, async |caller| {
            match FileType::of(&self.target).filter(|_| !self.target.is_dir()) {
                Some(file_type) => self.table(&caller, file_type).await,
                None => self.tree(&caller).await,
            }?;
            Ok(ExitCode::SUCCESS)
        })
        .await
    }

    async fn table(self, caller: &Caller, file_type: FileType) -> Result<()> {
        let Self { path: under, target: file, type_name, conditions, columns } = self;
        let conditions = serde_json::from_str(conditions.as_deref().unwrap_or("null"))
            .context("--where is not JSON")?;
        let export = TableExport { under, file, file_type, type_name, conditions, columns };
        let rows = export.run(caller, Bar::new().progress()).await?;
        Ok(print(format_args!("{rows} exported"))?)
    }

    async fn tree(self, caller: &Caller) -> Result<()> {
        let is_for_table =
            self.type_name.is_some() || self.conditions.is_some() || !self.columns.is_empty();
        let names_file = self.target.is_file()
            || !self.target.is_dir()
                && OTHER_FILES.contains(&&*extension(&self.target.to_string_lossy()));
        ensure!(!is_for_table && !names_file, "a table's name ends in .csv, .xlsx or .jsonl");
        let exported = caller.export_tree(&self.path, &self.target, Bar::new().progress()).await?;
        for (path, reason) in &exported.left_out {
            complain(format_args!("left out: {path}: {reason}"));
        }
        if exported.are_permissions_unread {
            complain(
                "Your CMS user may not read all permissions here, so an import of this tree needs --open.",
            );
        }
        complain(
            "A tree leaves out earlier versions, who made and changed each item and when, permissions that only \
             add access, and what your CMS user cannot open.",
        );
        let left_out = Some(exported.left_out.len()).filter(|count| *count > 0);
        let left_out = left_out.map(|count| format!(", {count} left out")).unwrap_or_default();
        Ok(print(format_args!("{} exported{left_out}", exported.items))?)
    }
}
