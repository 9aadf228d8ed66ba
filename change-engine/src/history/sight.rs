//! Whether a caller may see a step.

use std::collections::{BTreeSet, HashMap};

use cms_client::{
    Id, Item, Locator, PAGE_ITEMS, Select, State,
    tasks::{READS_AT_ONCE, side_by_side},
};

use super::criteria::no_change;
use crate::{
    actor::Actor,
    journal::{ChangeRow, Status},
    problem::{Found, Result},
    role::Role,
    shapes::is_planned,
    step::{OpState, Step},
};

/// The items that an actor can open, of those that were asked for, without their values.
pub type Opened = HashMap<Id, Item>;

pub enum Sight {
    Hidden,
    /// With the step's item as it is now, unless that is gone.
    Shown(Option<Box<Item>>),
}

/// Refuses another's change of which the actor cannot see all `steps`, as if it did not exist.
pub async fn check_sees_all(actor: &Actor, change: &ChangeRow, steps: &[Step]) -> Result<()> {
    let is_whole =
        steps_in_sight(actor, change, &Vec::from_iter(steps)).await?.len() == steps.len();
    if is_whole { Ok(()) } else { Err(no_change(&change.id)) }
}

/// Those of `steps` that the actor may act on: all of its own change, and what it sees of another's.
pub async fn steps_in_sight<'a>(
    actor: &Actor,
    change: &ChangeRow,
    steps: &[&'a Step],
) -> Result<Vec<&'a Step>> {
    if change.caller == actor.name() {
        return Ok(steps.to_vec());
    }
    let sights = steps.iter().zip(sights(actor, change, steps, None).await?);
    Ok(sights.filter(|(_, sight)| !matches!(sight, Sight::Hidden)).map(|(step, _)| *step).collect())
}

/// For each step, whether the actor's CMS user can open its item now, and that within the roots. Of
/// another's step that has not run, it must also be able to open what the step rests on.
///
/// `opened` is what [`open_all`] gave for their [`deciding_ids`], if those have been read already.
pub async fn sights(
    actor: &Actor,
    change: &ChangeRow,
    steps: &[&Step],
    opened: Option<&Opened>,
) -> Result<Vec<Sight>> {
    let (mut sights, mut folders) = (Vec::new(), HashMap::new());
    let is_own = change.caller == actor.name();
    let rests_on = |step| foundation(actor, change, step);
    for page in steps.chunks(PAGE_ITEMS) {
        let ids = BTreeSet::from_iter(page.iter().flat_map(|it| deciding_ids(actor, change, it)));
        let items = match opened {
            Some(items) => items,
            None => &open_all(actor, ids.clone()).await?,
        };
        let missing = ids.into_iter().filter(|id| !items.contains_key(id)).collect();
        let gone = gone(actor, change, missing).await?;
        let missed_draft = |step: &Step| {
            items.get(&step.head.item.id).filter(|now| !is_own && lacks_draft(step, now))
        };
        let doubted = page.iter().filter_map(|step| Some(missed_draft(step)?.id.into())).collect();
        let may_save = savable(actor, doubted).await?;

        for step in page {
            let (head, now) = (&step.head, items.get(&step.head.item.id));
            let is_in_reach = |item: &Item| {
                head.is_identity || actor.scope().contains(&item.path) || item.path.is_in_trash()
            };
            let is_open = |id: &Id| items.get(id).map_or(gone.contains(id), is_in_reach);
            let is_shown = match now {
                _ if head.is_identity && actor.role() < Role::Admin => false,
                _ if !rests_on(step).iter().all(is_open) => false,
                // A user who gets only the published version must not read a draft here.
                Some(now) => {
                    is_in_reach(now)
                        && missed_draft(step).is_none_or(|_| may_save.contains(&now.id))
                }
                None if gone.contains(&head.item.id) => true,
                None if !is_gone_by_record(step) => false,
                None if is_own || (is_planned(head.item.id) && !rests_on(step).is_empty()) => true,
                // An item that does not exist has no permissions, so those of its folder decide.
                None => {
                    let folder = step.path().folder();
                    if !folders.contains_key(&folder) {
                        folders
                            .insert(folder.clone(), open(actor, (&folder).into()).await?.is_some());
                    }
                    folders[&folder]
                }
            };
            sights.push(if is_shown {
                Sight::Shown(now.cloned().map(Box::new))
            } else {
                Sight::Hidden
            });
        }
    }
    Ok(sights)
}

/// The items that decide whether the actor may see `step`.
pub fn deciding_ids(actor: &Actor, change: &ChangeRow, step: &Step) -> Vec<Id> {
    let ids = foundation(actor, change, step).iter().copied().chain([step.head.item.id]);
    ids.filter(|id| !is_planned(*id)).collect()
}

fn foundation<'a>(actor: &Actor, change: &ChangeRow, step: &'a Step) -> &'a [Id] {
    if change.caller == actor.name() || step.was_sent() { &[] } else { &step.head.rests_on }
}

async fn open(actor: &Actor, item: Locator) -> Result<Option<Item>> {
    actor.cms().get(&item, &Select::Nothing, None).await.in_reach()
}

pub async fn open_all(actor: &Actor, ids: BTreeSet<Id>) -> Result<Opened> {
    let (mut ids, mut items) = (Vec::from_iter(ids), Opened::new());
    let head = |item: Item| (item.id, Item { fields: Default::default(), ..item });
    // What a page lacks, or cannot hold, is asked for by itself.
    for page in ids.chunks(PAGE_ITEMS).filter(|page| page.len() > READS_AT_ONCE) {
        items.extend(actor.cms().get_many(page).await.unwrap_or_default().into_iter().map(head));
    }
    ids.retain(|id| !items.contains_key(id));
    let singles =
        side_by_side(READS_AT_ONCE, ids.into_iter().map(|id| open(actor, id.into()))).await?;
    items.extend(singles.into_iter().flatten().map(head));
    Ok(items)
}

/// Of the `missing` items of a proposal, those that its author cannot open either. An admin takes
/// them for destroyed, since nobody could otherwise decide on the proposal.
async fn gone(actor: &Actor, change: &ChangeRow, missing: BTreeSet<Id>) -> Result<Vec<Id>> {
    let may_ask = actor.role() == Role::Admin && change.status == Status::Proposed;
    let author = may_ask.then(|| actor.engine.author_of(change)).flatten();
    let Some(author) = author else { return Ok(Vec::new()) };
    let found = open_all(&author, missing.clone()).await?;
    Ok(missing.into_iter().filter(|id| !found.contains_key(id)).collect())
}

/// Whether the step has seen a draft that `now` is older than: it is hidden, or was discarded.
fn lacks_draft(step: &Step, now: &Item) -> bool {
    let (then, stored) = (&step.head.item, step.head.stored_version.filter(|_| !step.was_sent()));
    let (state, version) = stored.unwrap_or((then.state, then.version));
    state != State::Published && now.version < version
}

/// Those that the actor may save, so that no draft of them is hidden from it.
async fn savable(actor: &Actor, items: Vec<Locator>) -> Result<Vec<Id>> {
    let found =
        if items.is_empty() { Vec::new() } else { actor.cms().details_many(&items).await? };
    Ok(found.iter().filter(|it| it.rights.save).map(|it| it.item.id).collect())
}

fn is_gone_by_record(step: &Step) -> bool {
    let is_unmade = is_planned(step.head.item.id)
        || (step.head.makes_item && step.has_state(|state| state == OpState::RolledBack));
    step.diff.is_none() || step.head.destroys_item || is_unmade
}
