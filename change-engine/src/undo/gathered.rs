//! An undo that is too large for a batch, or that takes back several changes.

use std::{cmp::Reverse, collections::HashSet, sync::Arc};

use cms_client::Id;
use futures::{StreamExt, TryStreamExt, stream};

use super::{HEADS_AT_ONCE, UNCLEAR, hidden, label_of};
use crate::{
    actor::Actor,
    history::{no_change, steps_in_sight},
    journal::{ChangeRow, StepFilter},
    plan::{NamedIntent, Revert, Toolbox, reverted_steps, stored_inverses},
    problem::Result,
    run::STEPS_IN_A_PAGE,
    set::Set,
    step::Step,
    view::Lookahead,
};

/// The steps that a set write is to take back, in a form of which a million fit in memory.
#[derive(Default)]
pub struct Gathered {
    /// Each with when it was sent, and its item.
    reverts: Vec<(Revert, jiff::Timestamp, Id)>,
    /// What is refused or passed over.
    pub remarks: Vec<NamedIntent>,
    made: HashSet<Id>,
    /// Whether any does more than change the values of an item that stays where it is.
    has_moves: bool,
    page: Option<usize>,
}

impl Gathered {
    /// Adds the standing steps of `change`, but for those that undid a step of the changes `others`:
    /// such a pair has left nothing to take back. Gives how many it added.
    pub async fn add(
        &mut self,
        actor: &Actor,
        change: &ChangeRow,
        positions: Option<&[u32]>,
        others: &HashSet<&str>,
    ) -> Result<usize> {
        let (change_id, before) = (Arc::<str>::from(change.id.as_str()), self.reverts.len());
        let (below, limit) =
            (Some(change.header.steps), Some(HEADS_AT_ONCE).filter(|_| positions.is_none()));
        let mut filter = StepFilter { positions, below, limit, ..StepFilter::default() };
        let mut unseen = 0;
        loop {
            let page = Step::load(actor.journal().await?, &change.id, filter.clone()).await?;
            let is_paired =
                |it: &Step| it.reverted(&change.header).is_some_and(|(id, _)| others.contains(id));
            let may_stand = |it: &&Step| (it.stands() || it.is_in_doubt()) && !is_paired(it);
            let standing: Vec<_> = page.iter().filter(may_stand).collect();
            let visible = steps_in_sight(actor, change, &standing).await?;
            unseen += standing.len() - visible.len();
            for step in visible {
                if !step.stands() {
                    self.remarks.push(NamedIntent::skipped(step.path(), UNCLEAR));
                    continue;
                }
                let (item, position) = (step.head.item.id, step.position);
                let revert =
                    Revert { change_id: Arc::clone(&change_id), position, is_removed_later: false };
                self.reverts.push((
                    revert,
                    step.head.sent.map_or(change.header.at, |sent| sent.on),
                    item,
                ));
                let removes = step.head.makes_item && step.why_not_undoable(actor.role()).is_none();
                self.made.extend(removes.then_some(item));
                self.has_moves |= step.reaches_below();
            }
            actor.limits().check_set_size(self.reverts.len())?;
            match page.last().filter(|_| limit == Some(page.len())) {
                Some(last) => filter.from = last.position + 1,
                None => break,
            }
        }
        match unseen {
            0 => {}
            _ if self.reverts.len() == before => return Err(no_change(&change.id)),
            _ => {
                self.remarks.push(NamedIntent::new("", Err(hidden(unseen))).about(label_of(change)))
            }
        }
        self.page =
            self.page.into_iter().chain(change.header.set.as_ref().map(|set| set.page)).min();
        Ok(self.reverts.len() - before)
    }

    /// Takes in what was gathered apart, of later changes.
    pub fn append(&mut self, actor: &Actor, later: Self) -> Result<()> {
        let Self { reverts, remarks, made, has_moves, page } = later;
        self.reverts.extend(reverts);
        self.remarks.extend(remarks);
        self.made.extend(made);
        self.has_moves |= has_moves;
        self.page = self.page.into_iter().chain(page).min();
        actor.limits().check_set_size(self.reverts.len())
    }

    pub async fn into_set(self, actor: &Actor, toolbox: &Arc<dyn Toolbox>) -> Result<Set> {
        let Self { mut reverts, remarks, made, has_moves, page } = self;
        reverts.reverse();
        if reverts.first().map(|it| &it.0.change_id) != reverts.last().map(|it| &it.0.change_id) {
            // A set write or a proposal runs long after it gets its id.
            reverts.sort_by_key(|(_, sent, _)| Reverse(*sent));
            // With each item's steps side by side, none has to be remembered for long.
            if !has_moves && reverts.len() > HEADS_AT_ONCE {
                reverts.sort_by_key(|(.., item)| Reverse(*item));
            }
        }
        let reverts: Vec<_> = reverts
            .into_iter()
            .map(|(revert, _, item)| Revert { is_removed_later: made.contains(&item), ..revert })
            .collect();
        let (mut lookahead, mut index) = (Lookahead::default(), remarks.len() as u32);
        for page in reverts.chunks(HEADS_AT_ONCE) {
            for step in reverted_steps(actor, page, false).await? {
                step.inspect(|step| step.look_ahead(&mut lookahead, index));
                index += 1;
            }
        }
        let (actor, toolbox) = (actor.clone(), Arc::clone(toolbox));
        let page = page.unwrap_or(STEPS_IN_A_PAGE);
        let intents =
            stream::iter(reverts).chunks(page).then(move |reverts| {
                let (actor, toolbox) = (actor.clone(), Arc::clone(&toolbox));
                async move {
                    stored_inverses(&actor, &reverts, |tool| toolbox.may_use(&actor, tool)).await
                }
            });
        let intents = intents.map_ok(|page| stream::iter(page).map(Ok)).try_flatten();
        Ok(Set::new(stream::iter(remarks).map(Ok).chain(intents), lookahead, page))
    }
}
