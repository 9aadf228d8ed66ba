//! Lets many planners that each ask about one item share a single request.

use std::{any::Any, collections::HashMap, marker::PhantomData, sync::Arc};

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
pub struct Loader<Question, Answer>(Mutex<Queue>, PhantomData<fn(Question) -> Answer>);

/// It does not know the types of its loader, so that it is compiled only once for them all.
#[derive(Default)]
struct Queue {
    /// By group and key.
    answers: HashMap<(String, String), Awaited>,
    /// By group, the questions that have not been sent.
    waiting: HashMap<String, Vec<(AnyQuestion, Promised)>>,
}

type AnyQuestion = Box<dyn Any + Send>;
type AnyAnswer = Arc<dyn Any + Send + Sync>;
type Promised = Sender<Result<AnyAnswer>>;
type Awaited = Shared<Receiver<Result<AnyAnswer>>>;

impl Queue {
    fn add(&mut self, group: &str, key: String, question: AnyQuestion) -> Awaited {
        let enqueue = || {
            let (sender, receiver) = oneshot::channel();
            self.waiting.entry(group.to_owned()).or_default().push((question, sender));
            receiver.shared()
        };
        self.answers.entry((group.to_owned(), key)).or_insert_with(enqueue).clone()
    }

    fn take_page(&mut self, group: &str) -> (Vec<AnyQuestion>, Vec<Promised>) {
        let Some(waiting) = self.waiting.get_mut(group) else { return Default::default() };
        waiting.drain(..waiting.len().min(PAGE_ITEMS)).unzip()
    }
}

fn hand_out(answers: Result<Vec<AnyAnswer>>, senders: Vec<Promised>) {
    let mut answers = answers.map(Vec::into_iter);
    for sender in senders {
        let answers = answers.as_mut().map_err(|problem| problem.clone());
        let _ = sender.send(answers.and_then(|it| it.next().ok_or_else(Problem::fault)));
    }
}

impl<Question, Answer> Default for Loader<Question, Answer> {
    fn default() -> Self {
        Self(Mutex::default(), PhantomData)
    }
}

impl<Question: Any + Send, Answer: Any + Clone + Send + Sync> Loader<Question, Answer> {
    /// `key` tells `question` from others of its `group`. `ask` gives an answer for each question
    /// of a page, in order.
    pub async fn load<Asking: Future<Output = Result<Vec<Answer>>>>(
        &self,
        (group, key): (String, String),
        question: Question,
        ask: impl FnOnce(Vec<Question>) -> Asking,
    ) -> Result<Answer> {
        let answer = self.0.lock().add(&group, key, Box::new(question));
        if answer.peek().is_none() {
            // The planners beside this one get their turn to add questions.
            tokio::task::yield_now().await;
            let (questions, senders) = self.0.lock().take_page(&group);
            if !questions.is_empty() {
                let questions = questions.into_iter().filter_map(|it| Some(*it.downcast().ok()?));
                let answers = ask(questions.collect()).await;
                let erased = |answer| Arc::new(answer) as AnyAnswer;
                hand_out(answers.map(|all| all.into_iter().map(erased).collect()), senders);
            }
        }
        let answer = answer.await.map_err(|_| Problem::fault())??;
        answer.downcast_ref().cloned().ok_or_else(Problem::fault)
    }

    pub fn was_asked(&self, address: &(String, String)) -> bool {
        self.0.lock().answers.contains_key(address)
    }

    /// Takes in an answer that came by another question, unless this one was asked already.
    pub fn prime(&self, address: (String, String), answer: Answer) {
        self.0.lock().answers.entry(address).or_insert_with(|| {
            let (sender, receiver) = oneshot::channel();
            let _ = sender.send(Ok(Arc::new(answer) as AnyAnswer));
            receiver.shared()
        });
    }
}

impl<Answer: Any + Clone + Send + Sync> Loader<(), Answer> {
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
        loader.prime((String::new(), 7.to_string()), 0);
        loader.prime((String::new(), 300.to_string()), 1);
        assert_eq!((double(7).await, double(300).await), (Ok(14), Ok(1)));
        assert_eq!(*pages.lock(), [200, 50]);
    }
}
