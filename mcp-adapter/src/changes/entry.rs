//! One write within a change: its ops, and how far each has come. The serialised forms are
//! stored in the journal.

use cms_client::{Fields, Item, RepoPath, Schema, State};
use serde::{Deserialize, Serialize};

use super::{
    Op, Plan, diff,
    planning::{overlay::FIRST_PLANNED_ID, publishing::is_visible},
    reversing::footprint::Footprint,
};
use crate::{
    Problem, Result,
    journal::{EntryRow, Journal, Status},
    scope::Scope,
    shapes::{self, Difference, Write},
};

#[derive(Clone, Debug)]
pub struct Entry {
    pub position: u32,
    pub summary: Summary,
    /// Empty once the item has been destroyed.
    pub work: Work,
    pub is_forgotten: bool,
}

/// What stays on record when the values are forgotten.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    /// In an undo, the tool whose write is undone.
    pub tool: String,
    /// After the last op that is done, and with no fields.
    pub item: Item,
    pub first_path: RepoPath,
    pub is_identity: bool,
    /// Whether its newest version was published before the write.
    pub was_published: bool,
    pub loss: Option<String>,
    /// Whether the write has ops at all.
    pub changes_something: bool,
    /// Whether all its ops are done, and did what they should.
    pub is_complete: bool,
    /// Whether taking it back has begun. From then on the change can never count as applied.
    pub is_reversing: bool,
    pub last_op: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Work {
    pub ops: Vec<SentOp>,
    pub footprint: Option<Footprint>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SentOp {
    pub op: Op,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// Journalled, and perhaps on its way.
    Sending,
    /// No answer came, and it may or may not be applied.
    Lost,
    /// Its process died, and it had not arrived a while later. It counts as not applied.
    Overdue,
    Done,
    /// Taken back, or shown never to have been applied.
    Gone,
}

impl Entry {
    pub fn new(position: u32, tool: &str, plan: &Plan) -> Self {
        let item = &plan.subject.item;
        // An item in the trash is within the roots of the place that it is restored to.
        let first_path = match plan.ops.first() {
            Some(Op::Restore { to }) => to,
            Some(Op::Copy { from, .. }) => from,
            _ => &item.path,
        };
        let summary = Summary {
            tool: tool.to_owned(),
            item: without_values(item),
            first_path: first_path.clone(),
            is_identity: plan.is_identity,
            was_published: item.state == State::Published,
            loss: plan.loss.clone(),
            changes_something: !plan.ops.is_empty(),
            is_complete: plan.ops.is_empty(),
            is_reversing: false,
            last_op: plan.ops.len().saturating_sub(1),
        };
        Self { position, summary, work: Work::default(), is_forgotten: false }
    }

    fn from_row(row: &EntryRow) -> Result<Self> {
        let is_forgotten = row.work.is_empty();
        let work = if is_forgotten { Work::default() } else { stored(&row.work)? };
        Ok(Self { position: row.position, summary: stored(&row.summary)?, work, is_forgotten })
    }

    pub fn to_row(&self) -> EntryRow {
        let Summary { item, first_path, is_identity, .. } = &self.summary;
        let from = if *is_identity { String::new() } else { first_path.key() };
        EntryRow {
            position: self.position,
            item_id: Some(item.id).filter(|id| *id < FIRST_PLANNED_ID).unwrap_or(0),
            touches: self.summary.changes_something,
            paths: [from, self.path().key()],
            summary: crate::to_json(&self.summary),
            work: if self.is_forgotten { String::new() } else { crate::to_json(&self.work) },
        }
    }

    /// Where the item is, or was before it was deleted.
    pub fn path(&self) -> &RepoPath {
        let Summary { item, first_path, .. } = &self.summary;
        if item.path.is_within(&RepoPath::trash()) { first_path } else { &item.path }
    }

    pub fn ops(&self, fate: Fate) -> impl Iterator<Item = &Op> {
        self.work.ops.iter().filter(move |sent| sent.fate == fate).map(|sent| &sent.op)
    }

    pub fn has(&self, fate: Fate) -> bool {
        self.ops(fate).next().is_some()
    }

    /// Its last op, if no answer to that has come.
    pub fn open_op(&self) -> Option<&Op> {
        let last = self.work.ops.last()?;
        matches!(last.fate, Fate::Sending | Fate::Lost | Fate::Overdue).then_some(&last.op)
    }

    /// Whether the two wrote to one item, or to paths of which one holds the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        let paths = |entry: &Self| {
            let reached = entry.work.ops.iter().filter_map(|sent| sent.op.destination());
            reached.chain([&entry.summary.first_path, entry.path()]).cloned().collect::<Vec<_>>()
        };
        let theirs = paths(other);
        let meets = |ours: &RepoPath| {
            theirs.iter().any(|path| path.is_within(ours) || ours.is_within(path))
        };
        self.summary.item.id == other.summary.item.id || paths(self).iter().any(meets)
    }

    /// Whether any of it is known to be in the CMS.
    pub fn stands(&self) -> bool {
        self.has(Fate::Done)
            || (self.is_forgotten && self.summary.is_complete && self.summary.changes_something)
    }

    /// Marks the last op as done, with what the CMS really made of it. If that is not what was
    /// asked for, the write has failed and must be taken back.
    pub fn confirm(&mut self, now: &Item) -> Result<()> {
        self.summary.item = without_values(now);
        let is_last = self.work.ops.len() > self.summary.last_op;
        let Some(SentOp { op, fate }) = self.work.ops.last_mut() else { return Ok(()) };
        *fate = Fate::Done;
        op.release_bytes();
        let as_stored = |fields: &mut Fields| {
            fields.iter_mut().for_each(|(name, value)| *value = now.field(name).clone());
        };
        let mut ignored = None;
        match op {
            Op::Create { fields, .. } => as_stored(fields),
            Op::RestoreVersion { after, .. } => as_stored(after),
            Op::Update { before, after, .. } => {
                as_stored(after);
                ignored = after.iter().find(|(name, value)| before.get(*name) == Some(value));
            }
            Op::ChangeState { to, .. } => *to = Some(now.state),
            _ => {}
        }
        if let Some((name, _)) = ignored {
            return Err(Problem::cms_error(format!(
                "The CMS did not store the value for {name}, so the write was taken back. The \
                 field may be computed, or closed to your CMS user."
            )));
        }
        if let Some(wanted) = op.destination().filter(|wanted| wanted.name() != now.name()) {
            return Err(Problem::conflict(format!(
                "The CMS would not give the name {}, so the write was taken back. Something that \
                 you cannot see may have it. Choose another name.",
                wanted.name()
            )));
        }
        self.summary.is_complete = is_last;
        Ok(())
    }

    pub fn diff(&self, schema: &Schema, scope: &Scope) -> Vec<Difference> {
        let ops: Vec<_> = self.work.ops.iter().map(|sent| &sent.op).collect();
        diff::of(&ops, &self.summary.item, schema.get_or_base(&self.summary.item.type_name), scope)
    }

    /// The result of a write that is complete. `item` has the fields to show.
    pub fn result(&self, item: Item, change_id: &str, schema: &Schema, scope: &Scope) -> Write {
        let change_id = self.summary.changes_something.then(|| change_id.to_owned());
        let ops: Vec<_> = self.work.ops.iter().map(|sent| &sent.op).collect();
        let write = result(&ops, item.state, item, schema, scope);
        let why_not_undoable = change_id.as_ref().and(self.summary.loss.clone());
        Write {
            undoable: change_id.is_some() && why_not_undoable.is_none(),
            why_not_undoable,
            change_id,
            ..write
        }
    }
}

/// What the entries of a change with so many `steps` add up to, once nothing more will be sent.
pub fn status_of(entries: &[Entry], steps: u32) -> Status {
    let is_whole = |entry: &&Entry| entry.summary.is_complete && !entry.summary.is_reversing;
    if entries.iter().any(|entry| entry.has(Fate::Lost) || entry.has(Fate::Sending)) {
        Status::Unknown
    } else if entries.iter().filter(is_whole).count() == steps as usize {
        Status::Applied
    } else if entries.iter().any(Entry::stands) {
        Status::Partial
    } else {
        Status::RolledBack
    }
}

pub async fn load(journal: &Journal, change_id: &str) -> Result<Vec<Entry>> {
    journal.entries(change_id).await?.iter().map(Entry::from_row).collect()
}

/// The result of a dry run, after which the item would be in `state`.
pub fn preview(plan: &Plan, state: State, schema: &Schema, scope: &Scope) -> Write {
    let ops: Vec<_> = plan.ops.iter().collect();
    let write = result(&ops, state, plan.subject.item.clone(), schema, scope);
    let why_not_undoable = plan.loss.clone().filter(|_| !ops.is_empty());
    Write {
        undoable: !ops.is_empty() && plan.loss.is_none(),
        why_not_undoable,
        dry_run: true,
        ..write
    }
}

fn result(ops: &[&Op], state: State, item: Item, schema: &Schema, scope: &Scope) -> Write {
    let content_type = schema.get_or_base(&item.type_name);
    let diff = diff::of(ops, &item, content_type, scope);
    let touched: Vec<_> = diff.iter().map(|difference| difference.field.as_str()).collect();
    let visible_to_readers = is_visible(ops, &item, state, content_type);
    let item = shapes::Item::on_form(scope.masked(item), content_type, &touched);
    Write {
        item,
        diff,
        change_id: None,
        undoable: false,
        why_not_undoable: None,
        dry_run: false,
        visible_to_readers,
    }
}

fn without_values(item: &Item) -> Item {
    Item { display_name: item.name().to_owned(), fields: Fields::new(), ..item.clone() }
}

pub fn stored<T: serde::de::DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|_| {
        Problem::journal_unavailable(
            "The journal holds a change that this release cannot read. Upgrade it.",
        )
    })
}
