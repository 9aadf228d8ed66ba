//! Lets many planners that each ask about one item share a single request.

use std::collections::HashMap;

use cms_client::PAGE_ITEMS;
use futures::{
    FutureExt,
    channel::oneshot::{self, Receiver, Sender},
    future::Shared,
};
use parking_lot::Mutex;

use crate::problem::{Problem, Result};

/// Asks each question once, and remembers the answer. Questions of one group that are asked at the
/// same moment go to the CMS as one page.
pub struct Loader<Question, Answer>(Mutex<Queue<Question, Answer>>);

type Promised<Answer> = Sender<Result<Answer>>;
type Awaited<Answer> = Shared<Receiver<Result<Answer>>>;

struct Queue<Question, Answer> {
    answers: HashMap<(String, String), Awaited<Answer>>,
    waiting: HashMap<String, Vec<(Question, Promised<Answer>)>>,
}

impl<Question, Answer> Default for Loader<Question, Answer> {
    fn default() -> Self {
        Self(Mutex::new(Queue { answers: HashMap::new(), waiting: HashMap::new() }))
    }
}

impl<Question, Answer: Clone> Loader<Question, Answer> {
    /// `key` tells `question` from others of its `group`. `ask` gives an answer for each question
    /// of a page, in order.
    pub async fn load<Asking: Future<Output = Result<Vec<Answer>>>>(
        &self,
        (group, key): (String, String),
        question: Question,
        ask: impl FnOnce(Vec<Question>) -> Asking,
    ) -> Result<Answer> {
        let answer = {
            let Queue { answers, waiting } = &mut *self.0.lock();
            let enqueue = || {
                let (sender, receiver) = oneshot::channel();
                waiting.entry(group.clone()).or_default().push((question, sender));
                receiver.shared()
            };
            answers.entry((group.clone(), key)).or_insert_with(enqueue).clone()
        };
        if answer.peek().is_none() {
            // The planners beside this one get their turn to add questions.
            tokio::task::yield_now().await;
            let (questions, senders): (Vec<_>, Vec<_>) = {
                let mut queue = self.0.lock();
                let waiting = queue.waiting.entry(group).or_default();
                waiting.drain(..waiting.len().min(PAGE_ITEMS)).unzip()
            };
            if !questions.is_empty() {
                let mut answers = ask(questions).await.map(Vec::into_iter);
                for sender in senders {
                    let answers = answers.as_mut().map_err(|problem| problem.clone());
                    let _ =
                        sender.send(answers.and_then(|it| it.next().ok_or_else(Problem::fault)));
                }
            }
        }
        answer.await.map_err(|_| Problem::fault())?
    }
}

impl<Answer: Clone> Loader<(), Answer> {
    /// For a question that the CMS takes only one of at a time.
    pub async fn once(
        &self,
        key: impl ToString,
        ask: impl Future<Output = Result<Answer>>,
    ) -> Result<Answer> {
        let ask = |_| async { Ok(vec![ask.await?]) };
        self.load((key.to_string(), String::new()), (), ask).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn questions_at_one_moment_share_pages_and_none_is_asked_twice() {
        let (loader, pages) = (Loader::default(), Mutex::new(Vec::new()));
        let double = |number: usize| {
            loader.load((String::new(), number.to_string()), number, |page: Vec<usize>| {
                pages.lock().push(page.len());
                async move { Ok(page.iter().map(|number| 2 * number).collect()) }
            })
        };
        let answers = futures::future::join_all((0..250).chain(0..10).map(double)).await;
        assert_eq!((&answers[249], &answers[259]), (&Ok(498), &Ok(18)));
        assert_eq!(double(7).await, Ok(14));
        assert_eq!(*pages.lock(), [200, 50]);
    }
}
