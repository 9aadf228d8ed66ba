//! Runs work on a thread that may block, or side by side.
//!
//! The work is boxed first, so that the executor's code is compiled once and not for each caller.

use std::{any::Any, future::poll_fn, mem, task::Poll};

use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use tokio::task::JoinError;

/// How many reads one call has under way, where they cannot share a request.
pub const READS_AT_ONCE: usize = 8;

/// A value whose type only its sender and its receiver know.
pub(crate) type Boxed = Box<dyn Any + Send>;

pub(crate) fn unboxed<T: 'static>(value: Boxed) -> T {
    *value.downcast().expect("it was boxed as this type")
}

/// Lets the other tasks that are ready run first. Awaited before a write to a socket, it makes a busy
/// thread do its writes in a row, so that it wakes their receiver once and not for each. tokio's
/// `yield_now` would add a system call.
pub fn give_way() -> impl Future<Output = ()> {
    let mut has_given_way = false;
    poll_fn(move |context| {
        if mem::replace(&mut has_given_way, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
}

/// `work` runs to its end even if the caller goes away.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, JoinError> {
    let work: Box<dyn FnOnce() -> Boxed + Send> = Box::new(move || Box::new(work()));
    tokio::task::spawn_blocking(work).await.map(unboxed)
}

/// Runs up to `most` requests at a time, and gives their results in order, or the earliest error.
///
/// After an error no more are begun. Those under way run to their ends, since one that is dropped
/// may be fetching a page that others wait for.
pub fn side_by_side<'a, T: Send + 'a, E: Send + 'a>(
    most: usize,
    requests: impl IntoIterator<Item = impl Future<Output = Result<T, E>> + Send + 'a>,
) -> BoxFuture<'a, Result<Vec<T>, E>> {
    let results =
        outputs(most, requests.into_iter().map(FutureExt::boxed).collect(), Result::is_ok);
    Box::pin(async { results.await.into_iter().collect() })
}

/// [`side_by_side`], for requests that are few in any case, or that share a page.
pub fn all_at_once<'a, T: Send + 'a, E: Send + 'a>(
    requests: impl IntoIterator<Item = impl Future<Output = Result<T, E>> + Send + 'a>,
) -> BoxFuture<'a, Result<Vec<T>, E>> {
    side_by_side(usize::MAX, requests)
}

/// Runs all at once, and gives their outputs in order.
pub fn join_all<'a, T: Send + 'a>(
    futures: impl IntoIterator<Item = impl Future<Output = T> + Send + 'a>,
) -> BoxFuture<'a, Vec<T>> {
    outputs(usize::MAX, futures.into_iter().map(FutureExt::boxed).collect(), |_| true)
}

fn outputs<'a, T: Send + 'a>(
    most: usize,
    futures: Vec<BoxFuture<'a, T>>,
    goes_on: fn(&T) -> bool,
) -> BoxFuture<'a, Vec<T>> {
    Box::pin(async move {
        let (mut outputs, mut work) = (Vec::from_iter(futures.iter().map(|_| None)), Vec::new());
        for (future, output) in futures.into_iter().zip(&mut outputs) {
            work.push(future.map(move |value| goes_on(output.insert(value))).boxed());
        }
        run(most, work).await;
        outputs.into_iter().flatten().collect()
    })
}

/// Each piece of work tells whether more may be begun.
fn run(most: usize, work: Vec<BoxFuture<'_, bool>>) -> BoxFuture<'_, ()> {
    Box::pin(async move {
        let (mut waiting, mut goes_on) = (work.into_iter(), true);
        let mut running: FuturesUnordered<_> = waiting.by_ref().take(most).collect();
        while let Some(is_ok) = running.next().await {
            goes_on &= is_ok;
            running.extend(waiting.next().filter(|_| goes_on));
        }
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[tokio::test]
    async fn results_keep_their_order_and_no_more_run_than_allowed() {
        let (running, peak) = (&AtomicUsize::new(0), &AtomicUsize::new(0));
        let requests = [9, 1, 5, 2].map(|turns| async move {
            peak.fetch_max(running.fetch_add(1, Relaxed) + 1, Relaxed);
            for _ in 0..turns {
                tokio::task::yield_now().await;
            }
            running.fetch_sub(1, Relaxed);
            Ok::<_, ()>(turns)
        });
        assert_eq!(side_by_side(2, requests).await, Ok(vec![9, 1, 5, 2]));
        assert_eq!(peak.load(Relaxed), 2);
    }

    #[tokio::test]
    async fn after_an_error_those_under_way_end_and_the_earliest_error_counts() {
        let ended = &AtomicUsize::new(0);
        let requests = [9, 1, 5, 0].map(|turns| async move {
            for _ in 0..turns {
                tokio::task::yield_now().await;
            }
            ended.fetch_add(1, Relaxed);
            Err::<(), _>(turns)
        });
        assert_eq!(side_by_side(3, requests).await, Err(9));
        assert_eq!(ended.load(Relaxed), 3);
    }
}
