//! Checks all of a set write, and stores its plan if it may go ahead.

use std::{collections::HashMap, sync::Arc, time::Instant};

use cms_client::Schema;

use super::{
    control::await_set,
    runner::{run_lock, start},
    walk::{Largest, Set, Verdict, Walk, Watcher},
};
use crate::{
    actor::Actor,
    counts::Counts,
    history::{edit_of, summary_of},
    journal::{
        ChangeRow, Event, Header, Lock, PlanRecord, ReceiptRow, RemarkKind, SetRecord, Status,
        Transaction,
    },
    plan::{Groups, NamedIntent, PlanHash, PlannedStep},
    problem::{Consent, ItemError, Problem, Result},
    run::{WriteRequest, announce},
    shapes::{EXAMPLES, Edit, Example, NAMED_REMARKS, Skipped, Summary},
};

/// What is known of a plan while it is made.
struct Draft<'a> {
    actor: &'a Actor,
    request: &'a WriteRequest,
    schema: Arc<Schema>,
    needs_hash: bool,
    counts: Counts,
    hash: PlanHash,
    groups: Groups,
    /// By position, the first steps, and the first of each group with its edit.
    samples: HashMap<u32, (Example, String)>,
    errors: Vec<ItemError>,
    skipped: Vec<Skipped>,
    obstacle: Option<String>,
    largest: Largest,
}

impl Actor {
    pub(crate) async fn preview_set(&self, request: &WriteRequest, set: Set) -> Result<Summary> {
        let mut draft = Draft::new(self, request, set.undoes.is_some()).await?;
        draft.walk(set, None).await?;
        draft.hash.check(request.expected_plan.as_deref())?;
        let next = match draft.counts {
            Counts { matched: 0, .. } => "Nothing matches. get_table shows what a selection holds.",
            Counts { failed: 1.., .. } if !request.skips_errors => {
                "The write would be refused. Mend or exclude the items that fail, or set skipErrors."
            }
            Counts { changed: 0, .. } => "There is nothing to change.",
            _ => {
                "To write this, repeat the call without dryRun, and with planHash as expectedPlan."
            }
        };
        Ok(Summary { dry_run: true, next: Some(next.into()), ..draft.summary(Status::Planned) }
            .trimmed())
    }

    /// The lock of `key` is released once a retry can find the change.
    pub(crate) async fn write_set(
        &self,
        request: &WriteRequest,
        set: Set,
        key: Option<(Lock, ReceiptRow)>,
        began: Instant,
    ) -> Result<Summary> {
        let header = Header {
            tool: request.tool.clone(),
            undoes: set.undoes.clone(),
            note: request.note.clone(),
            ..Header::default()
        };
        let (journal, mut row) =
            (self.journal().await?, ChangeRow::new(self, Status::Planned, header));
        let lock = self.lock(&run_lock(&row.id)).await?;
        let mut transaction = Transaction::default();
        transaction.insert_change(&row, &lock);
        journal.commit_lazily(transaction, &lock).await?;

        let mut draft = Draft::new(self, request, set.undoes.is_some()).await?;
        let checked = draft.walk(set, Some((&row, &lock))).await.and_then(|()| draft.check());
        if checked.is_err() || draft.counts.changed == 0 {
            // What this leaves behind is discarded by the upkeep.
            let _ = journal.discard_plan(&row.id).await;
        }
        checked?;
        let (key_lock, receipt) = key.unzip();
        let receipt = receipt.map(|it| ReceiptRow { change_id: row.id.clone(), ..it });
        let mut transaction = Transaction::default();
        if draft.counts.changed == 0 {
            let next = Some("There was nothing to change.".to_owned());
            let summary = Summary { next, ..draft.summary(Status::Applied) }.trimmed();
            if let Some(receipt) = receipt {
                transaction
                    .put_receipt(&ReceiptRow { result: crate::to_json(&summary), ..receipt });
                journal.commit(transaction, &lock).await?;
            }
            return Ok(summary);
        }

        row.status = if request.propose { Status::Proposed } else { Status::Pending };
        row.header = draft.header(row.header).await?;
        transaction.admit_change(&row);
        receipt.iter().for_each(|receipt| transaction.put_receipt(receipt));
        if request.propose {
            announce(&self.engine, &mut transaction, &row, Event::Proposed);
        }
        journal.commit(transaction, &lock).await?;
        drop((key_lock, draft));
        if request.propose {
            self.engine.new_events.notify_waiters();
            return summary_of(self, &row).await;
        }
        start(self, &row, &request.toolbox, Some(lock));
        let wait = request.wait.map(|wait| wait.saturating_sub(began.elapsed()));
        await_set(self, &row.id, &request.toolbox, wait, request.progress.as_ref()).await
    }
}

impl<'a> Draft<'a> {
    async fn new(actor: &'a Actor, request: &'a WriteRequest, undoes_one: bool) -> Result<Self> {
        Ok(Self {
            actor,
            request,
            schema: actor.scope().schema().await?,
            // An approver sees the plan, and the undo of one change names what it takes back.
            needs_hash: request.expected_plan.is_none()
                && !(request.is_confirmed || request.propose || undoes_one),
            counts: Counts::default(),
            hash: PlanHash::default(),
            groups: Groups::default(),
            samples: HashMap::new(),
            errors: Vec::new(),
            skipped: Vec::new(),
            obstacle: None,
            largest: Largest::default(),
        })
    }

    /// With a change, it stores the plan in that for as long as the plan may go ahead.
    async fn walk(&mut self, mut set: Set, change: Option<(&ChangeRow, &Lock)>) -> Result<()> {
        let mut watcher = set.watcher.take();
        let mut walk = Walk::new(self.actor, set);
        loop {
            let page = walk.next_page().await?;
            if page.is_empty() {
                return Ok(());
            }
            let change = change.filter(|_| !self.has_errors() && !self.lacks_hash());
            let mut transaction = Transaction::default();
            for (named, planned) in page {
                let change = change.map(|(row, _)| row);
                self.add(named, planned, change, &mut transaction, watcher.as_mut()).await?;
            }
            if let Some((_, lock)) = change {
                self.actor.journal().await?.commit_lazily(transaction, lock).await?;
            }
        }
    }

    async fn add(
        &mut self,
        named: NamedIntent,
        planned: Result<PlannedStep>,
        change: Option<&ChangeRow>,
        transaction: &mut Transaction,
        watcher: Option<&mut Watcher>,
    ) -> Result<()> {
        let mut remark = |kind, count: &mut u64, body: String| {
            change.inspect(|it| transaction.put_remark(&it.id, kind, *count as u32, body));
            *count += 1;
        };
        self.counts.matched += 1;
        let skipped = match &planned {
            Ok(planned) => {
                planned.skipped.iter().map(|why| Skipped::new(&named.label, why)).collect()
            }
            Err(_) if named.is_unchanged => Vec::new(),
            Err(why) if named.is_skipped => {
                let tool = named.reverts.map(|_| named.tool.clone());
                vec![Skipped {
                    step: named.reverts,
                    tool,
                    ..Skipped::new(&named.label, &why.detail)
                }]
            }
            Err(problem) => {
                let error = named.error(problem);
                remark(RemarkKind::Error, &mut self.counts.failed, crate::to_json(&error));
                self.errors
                    .extend(Some(error).filter(|_| self.counts.failed <= NAMED_REMARKS as u64));
                Vec::new()
            }
        };
        let verdict = match &planned {
            Ok(planned) if planned.fingerprint.is_some() => Verdict::Planned,
            Err(_) if named.is_skipped && !named.is_unchanged => Verdict::Skipped,
            Err(problem) if !named.is_unchanged => Verdict::Refused(problem),
            _ => Verdict::Unchanged,
        };
        self.counts.unchanged += u64::from(matches!(verdict, Verdict::Unchanged));
        if let Some(watcher) = watcher {
            watcher(&named.label, verdict, &skipped);
        }
        for place in skipped {
            remark(RemarkKind::Skipped, &mut self.counts.skipped, crate::to_json(&place));
            self.skipped
                .extend(Some(place).filter(|_| self.counts.skipped <= NAMED_REMARKS as u64));
        }
        let Ok(planned) = planned else { return Ok(()) };
        let Some(fingerprint) = &planned.fingerprint else { return Ok(()) };
        self.hash.add(fingerprint);
        let mut planned = planned.at(self.counts.changed as u32);
        self.counts.changed += 1;

        let (step, scope) = (&mut planned.step, self.actor.scope());
        if self.groups.add(step) || step.position < EXAMPLES as u32 {
            let example = Example::new(step.path(), step.differences(&self.schema, scope));
            self.samples.insert(step.position, (example, edit_of(step, &self.schema, scope)));
        }
        if self.obstacle.is_none() {
            self.obstacle = step.why_not_undoable(self.actor.role()).map(String::from);
        }
        if let Some(change) = change {
            let row = planned.queued(&named, change, self.actor).await?.to_row(false);
            // A file's bytes come back into memory with its step, unless they are many.
            let bytes = named.intent.as_ref().ok().and_then(|intent| intent.bytes());
            let bytes = bytes.map_or(0, |bytes| bytes.size().min(1 << 20) as usize);
            self.largest.add(row.ops.len() + row.recipe.len() + bytes);
            transaction.put_step(change, row);
        }
        Ok(())
    }

    fn has_errors(&self) -> bool {
        self.counts.failed > 0 && !self.request.skips_errors
    }

    fn lacks_hash(&self) -> bool {
        self.needs_hash && self.counts.changed > self.actor.limits().unconfirmed_items
    }

    /// Refuses a plan that may not go ahead.
    fn check(&self) -> Result<()> {
        let Counts { matched, changed, failed, .. } = self.counts;
        let refusal = match (
            self.hash.check(self.request.expected_plan.as_deref()),
            self.errors.first(),
        ) {
            (Err(stale), _) => stale,
            (_, Some(first)) if self.has_errors() => Problem::new(
                first.code,
                format!(
                    "{failed} of {matched} items would be refused, so nothing was written. Leave them \
                     out, or set skipErrors to go ahead with the others. The first is {}: {}",
                    first.path, first.detail
                ),
            ),
            _ if self.lacks_hash() => Problem::conflict(format!(
                "This would change {changed} items, and over {} (limits.unconfirmed_items) need \
                 expectedPlan. Look at the same call with dryRun, and then send its planHash as \
                 expectedPlan.",
                self.actor.limits().unconfirmed_items
            ))
            .needing(Consent::ExpectedPlan),
            _ => return Ok(()),
        };
        Err(refusal.listing(self.counts, self.errors.clone()))
    }

    async fn header(&self, header: Header) -> Result<Header> {
        let set = SetRecord {
            counts: self.counts,
            role: self.actor.role(),
            user: self.actor.cms().user().await?,
            page: self.largest.steps_in_a_page(),
            command: self.request.command.clone(),
            is_cancelled: false,
            cancelled_by: None,
        };
        let plan = PlanRecord {
            hash: Some(self.hash.as_str().to_owned()),
            groups: self.groups.largest(),
            obstacle: self.obstacle.clone(),
        };
        Ok(Header { steps: self.counts.changed as u32, plan, set: Some(set), ..header })
    }

    fn summary(mut self, status: Status) -> Summary {
        let groups = self.groups.largest();
        let edit = |group: &crate::journal::EditGroup| {
            let (_, edit) = self.samples.get(&group.first)?;
            Some(Edit { group: group.number, edit: edit.clone(), count: group.count })
        };
        let edits = groups.iter().filter_map(edit).collect();
        let firsts = groups.iter().map(|group| group.first).chain(0..EXAMPLES as u32);
        let examples = firsts.filter_map(|position| Some(self.samples.remove(&position)?.0));
        Summary {
            plan_hash: Some(self.hash.as_str().to_owned()),
            undoable: self.counts.changed > 0 && self.obstacle.is_none(),
            edits,
            examples: examples.take(EXAMPLES).collect(),
            why_not_undoable: self.obstacle,
            errors: self.errors,
            skipped: self.skipped,
            note: self.request.note.clone(),
            ..Summary::new(status, self.counts)
        }
    }
}
