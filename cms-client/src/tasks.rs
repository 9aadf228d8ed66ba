//! Runs work on a thread that may block, or side by side.
//!
//! The work is boxed first, so that the executor's code is compiled once and not for each caller.

use std::any::Any;

use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, future::BoxFuture, stream};
use tokio::task::JoinError;

use crate::Result;

/// A value whose type only its sender and its receiver know.
pub type Boxed = Box<dyn Any + Send>;

pub fn unboxed<T: 'static>(value: Boxed) -> T {
    *value.downcast().expect("it was boxed as this type")
}

/// `work` runs to its end even if the caller goes away.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, JoinError> {
    let work: Box<dyn FnOnce() -> Boxed + Send> = Box::new(move || Box::new(work()));
    tokio::task::spawn_blocking(work).await.map(unboxed)
}

/// Runs up to `most` requests at a time, and gives their results in order. An error ends them all.
pub fn side_by_side<'a, T: Send + 'a>(
    most: usize,
    requests: impl IntoIterator<Item = impl Future<Output = Result<T>> + Send + 'a>,
) -> BoxFuture<'a, Result<Vec<T>>> {
    in_order(most, requests.into_iter().map(FutureExt::boxed).collect())
}

/// [`side_by_side`], for requests that are few in any case.
pub fn all_at_once<'a, T: Send + 'a>(
    requests: impl IntoIterator<Item = impl Future<Output = Result<T>> + Send + 'a>,
) -> BoxFuture<'a, Result<Vec<T>>> {
    side_by_side(usize::MAX, requests)
}

fn in_order<'a, T: Send + 'a>(
    most: usize,
    requests: Vec<BoxFuture<'a, Result<T>>>,
) -> BoxFuture<'a, Result<Vec<T>>> {
    Box::pin(async move {
        let (mut results, mut work) = (Vec::from_iter(requests.iter().map(|_| None)), Vec::new());
        for (request, result) in requests.into_iter().zip(&mut results) {
            work.push(request.map_ok(move |value| *result = Some(value)).boxed());
        }
        run(most, work).await?;
        Ok(results.into_iter().flatten().collect())
    })
}

fn run(most: usize, work: Vec<BoxFuture<'_, Result<()>>>) -> BoxFuture<'_, Result<()>> {
    stream::iter(work).buffer_unordered(most).try_collect().boxed()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;
    use crate::Error;

    #[tokio::test]
    async fn results_keep_their_order_and_no_more_run_than_allowed() {
        let (running, peak) = (&AtomicUsize::new(0), &AtomicUsize::new(0));
        let requests = [9, 1, 5, 2].map(|turns| async move {
            peak.fetch_max(running.fetch_add(1, Relaxed) + 1, Relaxed);
            for _ in 0..turns {
                tokio::task::yield_now().await;
            }
            running.fetch_sub(1, Relaxed);
            Ok(turns)
        });
        assert_eq!(side_by_side(2, requests).await, Ok(vec![9, 1, 5, 2]));
        assert_eq!(peak.load(Relaxed), 2);
    }

    #[tokio::test]
    async fn an_error_does_not_wait_for_the_other_requests() {
        let refused = Error::forbidden("No.");
        let requests: [BoxFuture<'_, Result<()>>; 2] =
            [std::future::pending().boxed(), std::future::ready(Err(refused.clone())).boxed()];
        assert_eq!(all_at_once(requests).await, Err(refused));
    }
}
