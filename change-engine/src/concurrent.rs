//! Running futures side by side. The combinators of `futures` are large, and would be compiled once
//! for each type of future. Here they only ever see one.

use futures::{
    FutureExt, StreamExt, TryStreamExt,
    future::{self, BoxFuture},
    stream,
};

use crate::problem::Result;

/// How many reads one call has under way at the CMS or the journal, where they cannot share a request.
pub const PARALLEL_READS: usize = 4;

/// Runs all to their ends, and gives their outputs in order. Use this for the reads of a `View`:
/// one that is dropped may be fetching a page for other planners.
pub fn join_all<'a, T: Send + 'a>(
    futures: impl IntoIterator<Item = impl Future<Output = T> + Send + 'a>,
) -> BoxFuture<'a, Vec<T>> {
    let futures: Vec<_> = futures.into_iter().map(FutureExt::boxed).collect();
    Box::pin(async move {
        let mut outputs: Vec<_> = futures.iter().map(|_| None).collect();
        let mut tasks = Vec::new();
        for (future, output) in futures.into_iter().zip(&mut outputs) {
            tasks.push(async move { *output = Some(future.await) }.boxed());
        }
        future::join_all(tasks).await;
        outputs.into_iter().flatten().collect()
    })
}

/// Runs `most` at a time, and gives their outputs in order. The first error in that order ends all.
pub fn try_buffered<'a, T: Send + 'a>(
    most: usize,
    futures: impl IntoIterator<Item = impl Future<Output = Result<T>> + Send + 'a>,
) -> BoxFuture<'a, Result<Vec<T>>> {
    let futures: Vec<_> = futures.into_iter().map(FutureExt::boxed).collect();
    Box::pin(async move {
        let mut outputs: Vec<_> = futures.iter().map(|_| None).collect();
        let mut tasks = Vec::new();
        for (future, output) in futures.into_iter().zip(&mut outputs) {
            tasks.push(async move { future.await.map(|value| *output = Some(value)) }.boxed());
        }
        run_buffered(most, tasks).await?;
        Ok(outputs.into_iter().flatten().collect())
    })
}

fn run_buffered(most: usize, tasks: Vec<BoxFuture<'_, Result<()>>>) -> BoxFuture<'_, Result<()>> {
    stream::iter(tasks).buffered(most).try_collect().boxed()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::Problem;

    /// Smaller numbers take longer, and those from `fails_from` on fail.
    async fn slow(number: u32, fails_from: u32) -> Result<u32> {
        for _ in number..50 {
            tokio::task::yield_now().await;
        }
        if number < fails_from { Ok(number) } else { Err(Problem::conflict(number.to_string())) }
    }

    #[tokio::test]
    async fn outputs_and_errors_keep_the_order_of_the_futures() {
        let all = |fails_from| (0..50).map(move |number| slow(number, fails_from));
        assert_eq!(join_all(all(50)).await, (0..50).map(Ok).collect::<Vec<_>>());
        assert_eq!(try_buffered(4, all(50)).await, Ok((0..50).collect()));
        assert_eq!(try_buffered(4, all(7)).await, Err(Problem::conflict("7")));
    }
}
