//! Several reads of the CMS that do not depend on each other.

use futures::{StreamExt, TryStreamExt, stream};

use crate::Result;

const READS_AT_ONCE: usize = 8;

/// Gives their results in order, or the failure of the earliest.
pub async fn side_by_side<T>(reads: Vec<impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
    stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await
}
