//! `types export` and `types apply`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;

use super::{as_local_caller, complain, print};
use crate::{input, settings::Settings};

#[derive(clap::Subcommand)]
pub enum Types {
    /// Print types in the form of a types file
    Export {
        /// The types to print. Default: all that do not come with the CMS
        names: Vec<String>,
    },
    /// Add the types and fields of a types file to sensenet. It needs the role admin
    Apply {
        file: PathBuf,
        /// List the changes, and make none
        #[arg(long)]
        dry_run: bool,
    },
}

impl Types {
    pub async fn run(self, settings: Settings) -> Result<ExitCode> {
        as_local_caller(settings, async |caller| {
            match self {
                Self::Export { names } => {
                    match cms_client::types_as_toml(&*caller.schema().await?, &names)? {
                        text if text.is_empty() => {
                            complain("This CMS has only the types that come with it.")
                        }
                        text => print(text.trim_end())?,
                    }
                }
                Self::Apply { file, dry_run } => {
                    let changes = caller.define_types(&input::read_text(&file)?, dry_run).await?;
                    changes.iter().try_for_each(print)?;
                    let noun = if changes.len() == 1 { "change" } else { "changes" };
                    print(format_args!(
                        "{} {noun} {}made",
                        changes.len(),
                        if dry_run { "would be " } else { "" }
                    ))?;
                }
            }
            Ok(ExitCode::SUCCESS)
        })
        .await
    }
}
