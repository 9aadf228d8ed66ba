//! Plans any number of intents a page at a time, in memory that does not grow with them.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap, VecDeque},
    time::Duration,
};

use cms_client::PAGE_ITEMS;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};

use crate::{
    actor::Actor,
    plan::{NamedIntent, PlannedStep, Strictness, plan_steps, try_undoing},
    problem::{Code, Problem, Result},
    run::STEPS_IN_A_PAGE,
    shapes::Skipped,
    view::{Lookahead, View},
};

/// The most items whose planned effects are kept for later steps.
const MOST_REMEMBERED: usize = 100_000;
/// A trial of an undo copies all that is remembered. Past this, only the ops tell what is undoable.
const MOST_REMEMBERED_IN_A_TRIAL: usize = 2000;
const PAGE_BYTES: usize = 4 << 20;
/// Planning takes ten times the text that it reads and makes, so a page with this much grows no more.
const AMPLE_TEXT_BYTES: usize = 512 << 10;
const WAIT_FOR_MEMORY: Duration = Duration::from_millis(200);

/// What planning makes of an intent.
pub enum Verdict<'a> {
    Planned,
    Unchanged,
    Skipped,
    Refused(&'a Problem),
}

/// Is told of each intent in turn: its label, the verdict, and what is passed over.
pub type Watcher = Box<dyn FnMut(&str, Verdict, &[Skipped]) + Send>;

/// The intents of a set write.
pub struct Set {
    pub(crate) intents: BoxStream<'static, Result<NamedIntent>>,
    pub(crate) lookahead: Lookahead,
    /// How many intents may be in memory at once.
    pub(crate) most_at_once: usize,
    /// The one change that it undoes.
    pub(crate) undoes: Option<String>,
    pub(crate) watcher: Option<Watcher>,
}

impl Set {
    /// `most_at_once` is how many of the intents fit in memory: see [`steps_that_fit`].
    pub fn new(
        intents: impl futures::Stream<Item = Result<NamedIntent>> + Send + 'static,
        lookahead: Lookahead,
        most_at_once: usize,
    ) -> Self {
        let most_at_once = most_at_once.min(PAGE_ITEMS);
        Self {
            intents: intents.fuse().boxed(),
            lookahead,
            most_at_once,
            undoes: None,
            watcher: None,
        }
    }

    pub fn watched(self, watcher: Watcher) -> Self {
        Self { watcher: Some(watcher), ..self }
    }
}

/// How many steps of this size may be in memory at once.
pub fn steps_that_fit(bytes_each: usize) -> usize {
    (PAGE_BYTES / bytes_each.max(1)).max(1)
}

/// The sizes of the largest steps of a plan, which decide how many make a page.
#[derive(Default)]
pub struct Largest(BinaryHeap<Reverse<usize>>);

impl Largest {
    pub fn add(&mut self, bytes: usize) {
        self.0.push(Reverse(bytes));
        if self.0.len() > STEPS_IN_A_PAGE {
            self.0.pop();
        }
    }

    /// Any page has room for one step, so the very largest does not count.
    pub fn steps_in_a_page(&self) -> usize {
        let mut bytes = 0;
        let sizes = self.0.clone().into_sorted_vec().into_iter().skip(1);
        let overflow = sizes.map(|Reverse(size)| size).position(|size| {
            bytes += size;
            bytes > PAGE_BYTES
        });
        overflow.map_or(STEPS_IN_A_PAGE, |fitting| fitting + 1)
    }
}

pub struct Walk {
    set: Set,
    view: View,
    queue: VecDeque<NamedIntent>,
    /// It grows while the items are small, and shrinks where they are too large to be read together.
    page_size: usize,
    done: u32,
    /// How many items were remembered when the unneeded ones were last forgotten.
    remembered: usize,
}

impl Walk {
    pub fn new(actor: &Actor, set: Set) -> Self {
        let (view, page_size) =
            (View::new(actor, PAGE_ITEMS), set.most_at_once.min(STEPS_IN_A_PAGE));
        Self { set, view, queue: VecDeque::new(), page_size, done: 0, remembered: 0 }
    }

    /// The next intents, each with its step or its refusal. At the end there are none.
    pub async fn next_page(&mut self) -> Result<Vec<(NamedIntent, Result<PlannedStep>)>> {
        loop {
            if self.view.actor().engine.runners.stopping.is_cancelled() {
                return Err(stopped());
            }
            while self.queue.len() < self.page_size
                && let Some(intent) = self.set.intents.try_next().await?
            {
                self.queue.push_back(intent);
            }
            let planned = self.plan_some().await?;
            if !planned.is_empty() || self.queue.is_empty() {
                self.done += planned.len() as u32;
                return Ok(self.queue.drain(..planned.len()).zip(planned).collect());
            }
        }
    }

    async fn plan_some(&mut self) -> Result<Vec<Result<PlannedStep>>> {
        self.forget()?;
        self.view = self.view.next_page();
        let count = self.page_size.min(self.queue.len());
        let strictness = Strictness {
            stops_at: |problem| problem.is_outage() || problem.code == Code::TooLarge,
            takes_fingerprints: true,
            enforces_guards: true,
        };
        let page = &self.queue.make_contiguous()[..count];
        let mut planned = plan_steps(&self.view, page, strictness).await;
        match planned.last().and_then(|last| last.as_ref().err()) {
            Some(problem) if problem.code == Code::RateLimited => {
                planned.pop();
                tokio::time::sleep(WAIT_FOR_MEMORY).await;
            }
            Some(problem) if problem.is_outage() => return Err(problem.clone()),
            Some(problem) if problem.code == Code::TooLarge && count > 1 => {
                planned.pop();
                self.page_size = count / 2;
            }
            _ if self.view.reader().account.bytes() > AMPLE_TEXT_BYTES => {}
            _ => self.page_size = self.set.most_at_once.min(count + count / 4 + 1),
        }
        self.with_obstacles(planned).await
    }

    /// Forgetting goes over all that is remembered, so it waits until that has doubled.
    fn forget(&mut self) -> Result<()> {
        let mut overlay = self.view.overlay();
        if overlay.len() > 2 * self.remembered {
            overlay.forget_unneeded(&self.set.lookahead, self.done);
            self.remembered = overlay.len();
        }
        if self.remembered > MOST_REMEMBERED {
            return Err(Problem::too_large(format!(
                "Later steps of the change depend on earlier ones for over {MOST_REMEMBERED} items. \
                 Split it."
            )));
        }
        Ok(())
    }

    async fn with_obstacles(
        &mut self,
        planned: Vec<Result<PlannedStep>>,
    ) -> Result<Vec<Result<PlannedStep>>> {
        if self.remembered > MOST_REMEMBERED_IN_A_TRIAL {
            return Ok(planned);
        }
        let mut steps = BTreeMap::new();
        let refusals: Vec<_> = (0..)
            .zip(planned)
            .map(|(index, planned)| planned.map(|it| drop(steps.insert(index, it.at(index)))))
            .collect();
        try_undoing(&self.view.forked(), &mut steps).await?;
        let mut steps = steps.into_values();
        Ok(refusals
            .into_iter()
            .map(|it| it.and_then(|()| steps.next().ok_or_else(Problem::fault)))
            .collect())
    }
}

pub fn stopped() -> Problem {
    Problem::conflict("The bridge was stopped while it planned the change, so nothing was written.")
}
