//! What a table may have at most.

use crate::{Error, Result};

pub const FILE_BYTES: usize = 64 << 20;
/// Of a workbook's parts together, and of the text of a table's cells.
pub const UNPACKED_BYTES: usize = 256 << 20;
/// Of a workbook's list of distinct texts, which is held in memory at several times its size.
pub const SHARED_TEXT_BYTES: usize = 64 << 20;
pub const ROWS: usize = 1_000_000;
pub const COLUMNS: usize = 1000;
/// How many rows that are not empty are searched for the header.
pub const HEADER_ROWS: usize = 50;

pub(super) fn check(count: usize, limit: usize, unit: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::too_large(format!(
        "The file has over {limit} {unit}, which is the limit. Split it."
    )))
}
