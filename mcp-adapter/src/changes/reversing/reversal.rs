//! The plan that takes back what one entry did, if nothing was changed since.

use cms_client::{Action, Blob, Details, Fields, Link, RepoPath, State, Value};

use crate::{
    Code, Problem, Result,
    changes::{
        Kept, Op, OwnAccess, Plan, View, diff,
        entry::{Entry, Fate, stored},
        op::Replacement,
        running::record::Header,
    },
    journal::{Filter, Status},
    problem::Found,
    values::has_value,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Undo,
    /// Right after a failure, with the locks held all the while. What was made is destroyed.
    Rollback,
    /// After a crash. Part of the way back may have been gone already.
    Recovery,
}

pub struct Reversal<'a> {
    pub change_id: &'a str,
    pub entry: &'a Entry,
    pub purpose: Purpose,
    pub view: &'a View,
}

impl Reversal<'_> {
    pub async fn plan(&self) -> Result<Option<Plan>> {
        let plan = self.plan_by_first_op().await.map_err(|problem| match problem.code {
            // The way back needs something that is no longer there, or no longer fits.
            Code::NotFound | Code::InvalidArguments => Problem::conflict(problem.detail),
            _ => Problem { needs: None, ..problem },
        })?;
        Ok(plan.map(|plan| Plan { is_identity: self.entry.summary.is_identity, ..plan }))
    }

    /// `None` if the item is gone, as it should be.
    async fn plan_by_first_op(&self) -> Result<Option<Plan>> {
        let ops: Vec<&Op> = self.entry.ops(Fate::Done).collect();
        let (view, id) = (self.view, self.entry.summary.item.id);
        let subject = match self.entry.summary.is_identity {
            true => view.identity_details(&Link { id, path: None, is_identity: true }).await,
            false => view.details(&id.into()).await,
        };
        let removes =
            ops.first().is_some_and(|op| op.makes_item() || matches!(op, Op::Restore { .. }));
        let subject = match (subject.found()?, ops.first()) {
            (None, Some(Op::Trash { from })) => return self.restore(from).await.map(Some),
            (None, _) if removes && self.purpose != Purpose::Undo => return Ok(None),
            (None, _) => return Err(self.changed("was deleted or moved out of your reach")),
            (Some(subject), _) => subject,
        };
        let plan = match ops.first() {
            Some(
                op @ (Op::Create { .. }
                | Op::CreateFile { .. }
                | Op::Copy { .. }
                | Op::Restore { .. }),
            ) => self.remove(subject, op.makes_item()).await?,
            Some(Op::Trash { .. }) => self.already_back(subject, true, "was restored")?,
            Some(Op::Move(way)) if subject.item.path == way.to => {
                let target = view.details(&way.from.folder().into()).await?;
                view.plan_move(subject, &target).await?
            }
            Some(Op::Move(way)) => {
                let is_back = subject.item.path == way.from;
                self.already_back(subject, is_back, "was moved or renamed")?
            }
            Some(Op::ChangeState { action: Action::Checkout, .. }) => {
                self.undo_checkout(subject).await?
            }
            Some(Op::AddMembers { .. } | Op::RemoveMembers { .. }) => {
                self.members(subject, &ops).await?
            }
            Some(Op::Access { .. }) => self.access(subject, &ops).await?,
            Some(Op::Destroy { .. } | Op::ChangeState { .. } | Op::SetPassword { .. }) => {
                return Err(Problem::conflict("That cannot be taken back."));
            }
            Some(op @ (Op::Update { .. } | Op::ReplaceFile(_) | Op::RestoreVersion { .. })) => {
                // If the entry itself made the draft, publishing it again loses nothing.
                let (was, is) = (&self.entry.summary, &subject.item);
                let is_own_draft = was.was_published && is.version == was.item.version;
                let plan = self.values(subject, op).await?;
                if is_own_draft { plan } else { view.mind_publishing(plan).await? }
            }
            Some(Op::Seal { .. } | Op::RevokeKeys) | None => Plan::nothing(subject),
        };
        Ok(Some(plan))
    }

    fn changed(&self, how: &str) -> Problem {
        Problem::conflict(format!(
            "{} {how} since, so nothing was undone. Undo the later change first, or edit the item \
             yourself.",
            self.entry.path()
        ))
    }

    /// For a value that is not as the entry left it. Only a rollback may find its work done.
    fn accept_if_back(&self, is_back: bool, how: &str) -> Result<()> {
        if is_back && self.purpose != Purpose::Undo { Ok(()) } else { Err(self.changed(how)) }
    }

    fn already_back(&self, subject: Details, is_back: bool, how: &str) -> Result<Plan> {
        self.accept_if_back(is_back, how).map(|()| Plan::nothing(subject))
    }

    async fn restore(&self, from: &RepoPath) -> Result<Plan> {
        let trashed = self.view.trashed(self.entry.summary.item.id).await.found()?;
        let trashed = trashed.filter(|trashed| trashed.item.name() == from.name());
        let trashed = trashed.ok_or_else(|| self.changed("has left the trash"))?;
        if trashed.original_path != *from && !self.was_put_back(&trashed.original_path).await? {
            return Err(self.changed("was restored and deleted again"));
        }
        let home = self.view.details(&from.folder().into()).await.found()?.ok_or_else(|| {
            Problem::conflict(format!(
                "The folder of {from} is gone. Use restore_content with a target."
            ))
        })?;
        self.view.plan_restore(&trashed, &home).await
    }

    /// Whether the item came to the trash from `place` because its restore there was taken back.
    async fn was_put_back(&self, place: &RepoPath) -> Result<bool> {
        if self.purpose != Purpose::Undo || self.view.planned_deletion(place).is_some() {
            return Ok(true);
        }
        let (caller, items) = (self.view.caller(), vec![self.entry.summary.item.id]);
        let (repository, roots) = (caller.scope().repository(), vec![RepoPath::root()]);
        let filter = Filter { repository, roots, items, ..Filter::default() };
        let newest = caller.bridge.journal().await?.changes(&filter, None, 1).await?.pop();
        let Some(newest) = newest else { return Ok(false) };
        Ok(newest.status == Status::RolledBack || stored::<Header>(&newest.body)?.undoes.is_some())
    }

    async fn remove(&self, subject: Details, was_made: bool) -> Result<Plan> {
        let (view, summary) = (self.view, &self.entry.summary);
        // An unfinished copy may be anywhere on its way.
        if subject.item.path != summary.item.path && summary.is_complete {
            return Err(self.changed("was moved or renamed"));
        }
        match &self.entry.work.footprint {
            Some(footprint) if summary.is_identity => {
                footprint.check_identity(&subject.item, view).await?
            }
            Some(footprint) => footprint.check_tree(&subject.item, view).await?,
            None => {}
        }
        // What the entry made, and nobody has changed, is no loss where the trash cannot take it.
        let destroys = was_made
            && (self.purpose == Purpose::Rollback
                || summary.is_identity
                || view.trash_obstacle(&subject.item).await?.is_some());
        if !destroys {
            return view.plan_trash(subject).await;
        }
        view.check_not_held(&subject)?;
        view.check_right(subject.rights.delete, "delete", &subject.item)?;
        view.plan_destroy(subject).await
    }

    async fn values(&self, subject: Details, op: &Op) -> Result<Plan> {
        let item = subject.item.clone();
        let stored = self.view.counterpart(&item);
        let will_be_renamed = stored.is_some_and(|stored| stored.name() != item.name());
        let mut fields = Fields::new();
        if let Some((before, after)) = op.field_changes() {
            for (name, old) in before.iter().filter(|(name, old)| after.get(*name) != Some(old)) {
                // After a planned rename, it is known only once the step is planned again.
                let is_unknown = name == "DisplayName" && will_be_renamed;
                if is_unknown || after.get(name).is_some_and(|new| has_value(&item, name, new)) {
                    fields.insert(name.clone(), old.clone());
                } else {
                    self.accept_if_back(
                        has_value(&item, name, old),
                        &format!("had its {name} changed"),
                    )?;
                }
            }
        }
        let mut name = None;
        if let Op::Update { rename: Some(way), .. } = op {
            if item.name() != self.entry.summary.item.name() {
                self.accept_if_back(item.name() == way.from.name(), "was renamed")?;
            }
            name = Some(way.from.name());
        }
        let disables = fields.get("Enabled") == Some(&Value::Boolean(false));
        let mut plan = self.view.plan_update(subject, fields, name).await?;
        if disables && self.entry.summary.is_identity {
            plan = self.view.end_access(plan).await?;
        }
        let Some(bytes) = op.replacement() else { return Ok(plan) };
        let back =
            self.view.replacement(&item, self.old_bytes(&plan.subject, bytes).await?).await?;
        match back {
            Some(back) if back.before == bytes.after.digest => {
                self.view.check_can_save(&plan.subject)?;
                plan =
                    plan.lossy_if(back.kept == Kept::Nowhere, "the file is too large to be kept");
                plan.ops.push(Op::ReplaceFile(back));
            }
            other => self.accept_if_back(other.is_none(), "had its bytes changed")?,
        }
        Ok(plan)
    }

    async fn old_bytes(&self, file: &Details, replaced: &Replacement) -> Result<Blob> {
        let caller = self.view.caller();
        let blob = match replaced.kept {
            Kept::InVersion(version) => self.view.bytes(&file.item, Some(version)).await?,
            Kept::InJournal | Kept::Nowhere => {
                let journal = caller.bridge.journal().await?;
                caller
                    .hold(journal.kept_bytes(self.change_id, self.entry.position), u64::MAX)
                    .await?
            }
        };
        if *blob.digest() != replaced.before {
            return Err(Problem::conflict(format!(
                "The earlier bytes of {} are no longer kept.",
                file.item.path
            )));
        }
        Ok(blob)
    }

    async fn undo_checkout(&self, subject: Details) -> Result<Plan> {
        if subject.item.state != State::Locked
            || subject.item.version != self.entry.summary.item.version
        {
            let is_back = subject.item.state != State::Locked;
            return self.already_back(subject, is_back, "was checked in or released");
        }
        self.view.check_not_held(&subject)?;
        if let Some(footprint) = &self.entry.work.footprint {
            footprint.check_item(&subject.item, self.view).await?;
        }
        let to = self.entry.ops(Fate::Done).find_map(|op| match op {
            Op::ChangeState { from, .. } => Some(*from),
            _ => None,
        });
        let op = Op::ChangeState {
            action: Action::UndoCheckout,
            comment: None,
            from: State::Locked,
            to,
            discarded: None,
        };
        Ok(Plan::new(subject, [op]).lossy_if(true, "it discards a check-out"))
    }

    async fn members(&self, subject: Details, ops: &[&Op]) -> Result<Plan> {
        let (mut add, mut remove) = (Vec::new(), Vec::new());
        for op in ops {
            let (Op::AddMembers { members } | Op::RemoveMembers { members }) = op else { continue };
            let was_added = matches!(op, Op::AddMembers { .. });
            for member in members {
                match (subject.item.field("Members").as_links().contains(member), was_added) {
                    (true, true) => remove.push(member.clone()),
                    (false, false) => add.push(self.view.identity(&member.id.to_string()).await?),
                    _ => self.accept_if_back(true, "had those members changed")?,
                }
            }
        }
        self.view.plan_members(subject, add, remove).await
    }

    async fn access(&self, subject: Details, ops: &[&Op]) -> Result<Plan> {
        let Some((before, after)) = diff::access_change(ops) else {
            return Ok(Plan::nothing(subject));
        };
        let permissions = self.view.permissions(&subject.item).await?;
        let now = OwnAccess::from(&permissions);
        let mut wanted = now.clone();
        if before.inherits != after.inherits {
            // A break copies every inherited entry, so all entries are part of such a change.
            if now.inherits != after.inherits || !now.entries_to_reach(after).is_empty() {
                self.accept_if_back(
                    now.inherits == before.inherits,
                    "had its permissions changed",
                )?;
            }
            wanted = before.clone();
        } else {
            for old in after.entries_to_reach(before) {
                if now.entry(&old) != after.entry(&old) {
                    self.accept_if_back(now.entry(&old) == old, "had those permissions changed")?;
                }
                wanted.set(old);
            }
        }
        self.view.check_right(
            subject.rights.set_permissions,
            "set permissions on",
            &subject.item,
        )?;
        self.view.plan_access(subject, &permissions, &wanted).await
    }
}
