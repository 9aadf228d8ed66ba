//! Whether a caller may see a step.

use std::collections::HashMap;

use cms_client::{Id, Item, Locator, PAGE_ITEMS, Select, State};
use futures::{StreamExt, TryStreamExt, stream};

use super::criteria::no_change;
use crate::{
    actor::Actor,
    journal::ChangeRow,
    problem::{Found, Result},
    role::Role,
    shapes::is_planned,
    step::{OpState, Step},
};

pub const PARALLEL_READS: usize = 4;

pub enum Sight {
    Hidden,
    /// With the step's item as it is now, unless that is gone.
    Shown(Option<Box<Item>>),
}

/// Refuses another's change of which the actor cannot see all `steps`, as if it did not exist.
pub async fn check_sees_all(actor: &Actor, change: &ChangeRow, steps: &[&Step]) -> Result<()> {
    let is_hidden = |sight: &Sight| matches!(sight, Sight::Hidden);
    if change.caller != actor.name() && sights(actor, change, steps).await?.iter().any(is_hidden) {
        return Err(no_change(&change.id));
    }
    Ok(())
}

/// For each step, whether the actor's CMS user can open its item now, and that within the roots.
pub async fn sights(actor: &Actor, change: &ChangeRow, steps: &[&Step]) -> Result<Vec<Sight>> {
    let (mut sights, mut folders) = (Vec::new(), HashMap::new());
    let open =
        async |item: Locator| actor.cms().get(&item, &Select::Nothing, None).await.in_reach();
    for page in steps.chunks(PAGE_ITEMS) {
        let mut ids: Vec<Id> = page.iter().map(|step| step.head.item.id).collect();
        ids.retain(|id| !is_planned(*id));
        // What a page lacks, or cannot hold, is asked for by itself.
        let paged = match ids.len() > PARALLEL_READS {
            true => actor.cms().get_many(&ids).await.unwrap_or_default(),
            false => Vec::new(),
        };
        let head = |item: Item| (item.id, Item { fields: Default::default(), ..item });
        let mut items: HashMap<_, _> = paged.into_iter().map(head).collect();
        ids.retain(|id| !items.contains_key(id));
        let singles: Vec<_> = ids.into_iter().map(|id| open(id.into())).collect();
        let singles: Vec<_> = stream::iter(singles).buffered(PARALLEL_READS).try_collect().await?;
        items.extend(singles.into_iter().flatten().map(head));

        for step in page {
            let (head, then, is_own) = (&step.head, &step.head.item, change.caller == actor.name());
            let now = items.get(&then.id);
            let is_shown = match now {
                _ if head.is_identity && actor.role() < Role::Admin => false,
                Some(now) => {
                    let is_in_reach = head.is_identity
                        || actor.scope().contains(&now.path)
                        || now.path.is_in_trash();
                    // A user who gets only the published version must not read a draft here.
                    let is_hidden_draft =
                        then.state != State::Published && now.version < then.version;
                    is_in_reach && (is_own || !is_hidden_draft)
                }
                None if !is_gone_by_record(step) => false,
                None if is_own => true,
                // An item that does not exist has no permissions, so those of its folder decide.
                None => {
                    let folder = head.stored_folder.clone().unwrap_or_else(|| step.path().folder());
                    if !folders.contains_key(&folder) {
                        folders.insert(folder.clone(), open((&folder).into()).await?.is_some());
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

fn is_gone_by_record(step: &Step) -> bool {
    let is_unmade = is_planned(step.head.item.id)
        || (step.head.makes_item && step.has(|state| state == OpState::RolledBack));
    step.diff.is_none() || step.head.destroys_item || is_unmade
}
