//! The effects of plans that have not been sent, so that a later step can be planned on them.

use std::collections::HashMap;

use cms_client::{Details, Id, Item, Modes, Permissions, RepoPath, State, Value};

use crate::changes::{NewBytes, Op, Plan};

/// Items that do not exist yet get ids from here on, beyond what any CMS or caller can name.
pub const FIRST_PLANNED_ID: Id = 1 << 31;

#[derive(Clone)]
pub struct Foreseen {
    /// Its revision is empty once anything has touched it.
    pub details: Details,
    /// The stored item that it is, or that it is a copy of. The CMS is asked about that one.
    pub stored: Option<Item>,
    pub bytes: Option<NewBytes>,
    pub permissions: Option<Permissions>,
    pub deleted_from: Option<RepoPath>,
    /// Whether it will have another parent than the stored item has.
    has_moved: bool,
}

impl Foreseen {
    fn new(details: Details, stored: Option<Item>) -> Self {
        Self {
            details,
            stored,
            bytes: None,
            permissions: None,
            deleted_from: None,
            has_moved: false,
        }
    }
}

enum Effect {
    Made(RepoPath),
    Copied {
        from: RepoPath,
        to: RepoPath,
    },
    /// Deleting is a move too, to a place in the trash.
    Moved {
        from: RepoPath,
        to: RepoPath,
    },
}

#[derive(Default)]
pub struct Overlay {
    items: HashMap<Id, Foreseen>,
    effects: Vec<Effect>,
    planned_ids: Id,
}

/// Where the CMS now has what will be at some path.
pub struct Source {
    pub path: RepoPath,
    pub is_copied: bool,
}

impl Overlay {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn new_id(&mut self) -> Id {
        self.planned_ids += 1;
        FIRST_PLANNED_ID + self.planned_ids
    }

    pub fn get(&self, id: Id) -> Option<&Foreseen> {
        self.items.get(&id)
    }

    pub fn items(&self) -> impl Iterator<Item = &Details> {
        self.items.values().map(|foreseen| &foreseen.details)
    }

    fn at_and_above(&self, path: &RepoPath) -> impl Iterator<Item = &Foreseen> {
        self.items.values().filter(|known| path.is_within(&known.details.item.path))
    }

    /// Whether the item at `path` will have the ancestors that it has in the CMS now.
    pub fn is_in_place(&self, path: &RepoPath) -> bool {
        self.at_and_above(path).all(|known| known.stored.is_some() && !known.has_moved)
    }

    /// Whether the ancestors of `path` will pass down the modes that they do now.
    pub fn keeps_modes_above(&self, path: &RepoPath) -> bool {
        let modes = |item: &Item| Modes::of(&item.fields, Modes::PASSED_DOWN);
        let is_kept =
            |known: &Foreseen| known.stored.as_ref().map(modes) == Some(modes(&known.details.item));
        self.at_and_above(&path.folder()).all(is_kept)
    }

    /// Whether something was put into, or taken out of, what will be at `path`.
    pub fn changes_inside(&self, path: &RepoPath) -> bool {
        let mut then = path.clone();
        self.effects.iter().rev().any(|effect| match effect {
            Effect::Made(made) => made.folder().is_within(&then),
            Effect::Copied { from, to } | Effect::Moved { from, to } => {
                if let Some(earlier) = then.rebased(to, from) {
                    then = earlier;
                    return false;
                }
                let has_left =
                    matches!(effect, Effect::Moved { .. }) && from.folder().is_within(&then);
                has_left || to.folder().is_within(&then)
            }
        })
    }

    /// `None` if nothing that is stored can be there.
    pub fn source_of(&self, path: &RepoPath) -> Option<Source> {
        let mut source = Source { path: path.clone(), is_copied: false };
        for effect in self.effects.iter().rev() {
            match effect {
                Effect::Made(made) if source.path.is_within(made) => return None,
                Effect::Copied { from, to } | Effect::Moved { from, to }
                    if source.path.is_within(to) =>
                {
                    source.is_copied |= matches!(effect, Effect::Copied { .. });
                    source.path = source.path.rebased(to, from)?;
                }
                Effect::Moved { from, .. } if source.path.is_within(from) => return None,
                _ => {}
            }
        }
        Some(source)
    }

    /// A stored item, at the path that it will have.
    pub fn follow(&self, mut item: Item) -> Item {
        for effect in &self.effects {
            if let Effect::Moved { from, to } = effect {
                relocate(&mut item, from, to);
            }
        }
        item
    }

    /// Takes in a stored item; with `copy_at`, as the copy of it that will be at that path.
    pub fn learn(&mut self, mut details: Details, copy_at: Option<&RepoPath>) -> Details {
        let stored = details.item.clone();
        details.item = match copy_at {
            Some(path) => Item {
                id: self.new_id(),
                path: path.clone(),
                revision: String::new(),
                ..details.item
            },
            None => self.follow(details.item),
        };
        let known =
            self.items.entry(details.item.id).or_insert(Foreseen::new(details, Some(stored)));
        known.details.clone()
    }

    /// `state` is the item's afterwards.
    pub fn add(&mut self, plan: &Plan, state: State) {
        if plan.ops.is_empty() {
            return;
        }
        let subject = &plan.subject;
        let stored = (!plan.makes_item()).then(|| subject.item.clone());
        let known = self.items.remove(&subject.item.id);
        let mut foreseen = known.unwrap_or_else(|| Foreseen::new(subject.clone(), stored));
        for op in &plan.ops {
            self.add_op(op, &mut foreseen);
        }
        foreseen.details.item.revision.clear();
        foreseen.details.item.state = state;
        if state != State::Locked {
            foreseen.details.checked_out_to = None;
        }
        self.items.insert(subject.item.id, foreseen);
    }

    fn add_op(&mut self, op: &Op, foreseen: &mut Foreseen) {
        let item = &mut foreseen.details.item;
        if let Some(bytes) = op.new_bytes() {
            item.size = Some(bytes.digest.size);
            foreseen.bytes = Some(bytes.clone());
        }
        if let Some((_, after)) = op.field_changes() {
            item.fields.extend(after.clone());
            item.fields.retain(|_, value| *value != Value::Unset);
        }
        foreseen.has_moved |=
            matches!(op, Op::Copy { .. } | Op::Move(_) | Op::Trash { .. } | Op::Restore { .. });
        match op {
            Op::Create { path, .. } | Op::CreateFile { path, .. } => {
                self.effects.push(Effect::Made(path.clone()));
            }
            Op::Copy { source, from, to, .. } => {
                item.path = to.clone();
                let original = self.items.get(source).cloned();
                foreseen.bytes = original.as_ref().and_then(|original| original.bytes.clone());
                foreseen.stored = match original {
                    Some(original) => original.stored,
                    None => Some(Item { id: *source, path: from.clone(), ..item.clone() }),
                };
                self.copy_below(from, to);
            }
            Op::Trash { from } | Op::Destroy { from, .. } => {
                let bag = RepoPath::trash().join(&self.new_id().to_string());
                self.relocate(item, &bag.join(from.name()));
                foreseen.deleted_from = matches!(op, Op::Trash { .. }).then(|| from.clone());
            }
            Op::AddMembers { members } | Op::RemoveMembers { members } => {
                let mut links = item.field("Members").as_links().to_vec();
                links.retain(|link| !members.contains(link));
                links.extend(
                    members.iter().filter(|_| matches!(op, Op::AddMembers { .. })).cloned(),
                );
                item.fields.insert("Members".to_owned(), Value::links(links));
            }
            Op::Access { after, .. } => {
                let (inherits, entries) = (after.inherits, after.entries.clone());
                foreseen.permissions = Some(Permissions { inherits, entries });
            }
            _ => {
                if let Some(to) = op.destination() {
                    self.relocate(item, to);
                    foreseen.deleted_from = None;
                }
            }
        }
    }

    fn relocate(&mut self, item: &mut Item, to: &RepoPath) {
        let from = std::mem::replace(&mut item.path, to.clone());
        self.items.values_mut().for_each(|other| relocate(&mut other.details.item, &from, to));
        self.effects.push(Effect::Moved { from, to: to.clone() });
    }

    fn copy_below(&mut self, from: &RepoPath, to: &RepoPath) {
        let is_below = |known: &&Foreseen| {
            known.details.item.path.parent().is_some_and(|parent| parent.is_within(from))
        };
        for mut copy in self.items.values().filter(is_below).cloned().collect::<Vec<_>>() {
            copy.details.item.id = self.new_id();
            relocate(&mut copy.details.item, from, to);
            self.items.insert(copy.details.item.id, copy);
        }
        self.effects.push(Effect::Copied { from: from.clone(), to: to.clone() });
    }
}

fn relocate(item: &mut Item, from: &RepoPath, to: &RepoPath) {
    if let Some(path) = item.path.rebased(from, to) {
        item.path = path;
        item.revision.clear();
    }
}
