//! Moving content between this machine and the CMS, for the commands. Whatever writes to the CMS
//! is a source of intents for one set write.

pub mod disk;
pub mod names;
mod run;
mod table_export;
mod table_import;
mod tree;
mod upload;
mod wording;

pub use self::{
    run::{Fate, Remark, Report, Run},
    table_export::TableExport,
    tree::{Exported, TreeImport},
    upload::{Action, Upload, Uploaded},
};
pub use crate::tools::TableOptions;
