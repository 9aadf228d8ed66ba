//! The plans that both tools and undo make, each with its checks.

use cms_client::{
    Blob, Details, FieldKind, Fields, Item, Link, Modes, Policy, Rights, Select, Trashed, Value,
    check_name_for,
};

use crate::{
    Consent, Problem, Result,
    changes::{
        Kept, Op, Plan, View,
        op::{Relocation, Replacement},
        planning::overlay::FIRST_PLANNED_ID,
    },
    problem::Found,
    shapes::patch,
};

/// Files up to this size get a patch in their diff.
const PATCHED_FILE_BYTES: u64 = 4 << 20;

impl View {
    /// The item that a plan will make in `parent`, as far as it can be foreseen.
    pub async fn planned_item(
        &self,
        parent: &Details,
        name: &str,
        type_name: &str,
        fields: Fields,
    ) -> Result<Details> {
        check_name_for(self.schema().await?.get_or_base(type_name), name)?;
        // Only a preview shows the version and the state, so only a preview pays for them.
        let policy = match self.is_preview {
            true => Modes::of(&fields, Modes::OWN).over(self.child_policy(&parent.item).await?),
            false => Policy::default(),
        };
        let display_name =
            fields.get("DisplayName").map(Value::as_text).filter(|text| !text.is_empty());
        let item = Item {
            id: self.new_id(),
            path: parent.item.path.join(name),
            type_name: type_name.to_owned(),
            display_name: display_name.unwrap_or(name).to_owned(),
            version: policy.first_version(),
            state: policy.state_after_save(),
            modified_at: jiff::Timestamp::now(),
            revision: String::new(),
            size: None,
            fields: fields.into_iter().filter(|(_, value)| *value != Value::Unset).collect(),
        };
        // What depends on the item's state or type is left for the write itself to find.
        let (save, publish, approve, restore_version) = (true, true, true, true);
        let delete = parent.rights.delete_children;
        let rights = Rights { save, publish, approve, restore_version, delete, ..parent.rights };
        Ok(Details { item, rights, checked_out_to: None })
    }

    /// A plan whose first op makes `subject`.
    pub fn making(&self, subject: Details, ops: impl IntoIterator<Item = Op>) -> Plan {
        let may_delete = subject.rights.delete;
        Plan::new(subject, ops).lossy_if(!may_delete, "your CMS user could not delete the new item")
    }

    /// `after` holds only values that differ.
    pub async fn plan_update(
        &self,
        subject: Details,
        after: Fields,
        name: Option<&str>,
    ) -> Result<Plan> {
        let item = &subject.item;
        let name = name.filter(|name| *name != item.name());
        if after.is_empty() && name.is_none() {
            return Ok(Plan::nothing(subject));
        }
        self.check_can_save(&subject)?;
        let rename =
            name.map(|name| Relocation { from: item.path.clone(), to: item.path.with_name(name) });
        // A change of letter case alone keeps the path.
        if let Some(Relocation { to, .. }) =
            rename.as_ref().filter(|rename| rename.from != rename.to)
        {
            check_name_for(self.schema().await?.get_or_base(&item.type_name), to.name())?;
            self.scope().admit(to)?;
            self.check_free(to).await?;
        }
        self.check_keeps_targets(item, &after.keys().collect::<Vec<_>>()).await?;
        let before = after.keys().map(|name| (name.clone(), item.field(name).clone())).collect();
        Ok(Plan::new(subject, [Op::Update { before, after, rename }]))
    }

    /// For a write that sets these fields.
    pub async fn check_keeps_targets(&self, item: &Item, fields: &[&String]) -> Result<()> {
        let schema = self.schema().await?;
        let content_type = schema.get_or_base(&item.type_name);
        for name in fields {
            let kind = content_type.field(name).map(|field| field.kind);
            if kind == Some(FieldKind::Reference) && self.hides_targets(item, name, None).await? {
                return Err(Problem::conflict(format!(
                    "{name} also points to something that your CMS user cannot see, and writing \
                     the field would drop that. Ask someone who can see all its targets."
                )));
            }
        }
        Ok(())
    }

    pub async fn plan_move(&self, subject: Details, target: &Details) -> Result<Plan> {
        let from = subject.item.path.clone();
        let to = target.item.path.join(from.name());
        if to == from {
            return Ok(Plan::nothing(subject));
        }
        if to.is_within(&from) {
            return Err(Problem::invalid_arguments(format!("{from} cannot be moved into itself.")));
        }
        self.check_can_remove(&subject)?;
        self.check_can_add(target, &subject.item.type_name).await?;
        self.check_free(&to).await?;
        self.check_contents_fit(&subject.item, &target.item).await?;
        let obstacle = self.way_home(&subject.item, target.rights.delete_children).await?;
        Ok(Plan::new(subject, [Op::Move(Relocation { from, to })]).lossy_by(obstacle))
    }

    async fn check_contents_fit(&self, item: &Item, target: &Item) -> Result<()> {
        let obstacle = self.move_obstacle(item, target).await?;
        obstacle.map_or(Ok(()), |why| Err(Problem::invalid_arguments(why)))
    }

    /// Why `item` could not be put back where it is now, as a clause.
    async fn way_home(&self, item: &Item, may_take_it: bool) -> Result<Option<String>> {
        let home = self.details(&item.path.folder().into()).await.in_reach()?;
        let Some(home) = home.filter(|home| may_take_it && home.rights.add) else {
            return Ok(Some("your CMS user could not bring the item back".to_owned()));
        };
        let obstacle = self.move_obstacle(item, &home.item).await?;
        Ok(obstacle.map(|why| {
            format!("the item could not be brought back: {}", why.trim_end_matches('.'))
        }))
    }

    pub async fn plan_trash(&self, subject: Details) -> Result<Plan> {
        self.check_can_remove(&subject)?;
        let from = subject.item.path.clone();
        if let Some(obstacle) = self.trash_obstacle(&subject.item).await? {
            return Err(Problem::conflict(format!(
                "{from} was not deleted, since it would not be kept in the trash: {obstacle}. An \
                 admin can destroy it with permanent and expectedRevision."
            ))
            .needing(Consent::Permanent));
        }
        let has_known_type = self.schema().await?.get(&subject.item.type_name).is_some();
        let obstacle = self.way_home(&subject.item, has_known_type && subject.rights.save).await?;
        Ok(Plan::new(subject, [Op::Trash { from }]).lossy_by(obstacle))
    }

    /// The caller has checked that the item may be removed.
    pub async fn plan_destroy(&self, subject: Details) -> Result<Plan> {
        let tree = self.tree(&subject.item, Select::Nothing, usize::MAX).await?.unwrap_or_default();
        let mut tree: Vec<_> = tree.iter().map(|item| item.id).chain([subject.item.id]).collect();
        tree.retain(|id| *id < FIRST_PLANNED_ID);
        let from = subject.item.path.clone();
        Ok(Plan::new(subject, [Op::Destroy { from, tree }]).lossy_if(true, "it destroys the item"))
    }

    pub async fn plan_restore(&self, trashed: &Trashed, target: &Details) -> Result<Plan> {
        let to = target.item.path.join(trashed.item.name());
        self.check_can_add(target, &trashed.item.type_name).await?;
        self.check_free(&to).await.map_err(|problem| match problem.code {
            crate::Code::Conflict => Problem::conflict(format!(
                "{to} exists already. Rename that item, or restore this one to another target."
            )),
            _ => problem,
        })?;
        let subject = self.trashed_details(&trashed.item).await?;
        if let Some(holder) = subject.checked_out_to.as_ref().filter(|it| !it.is_current_user) {
            return Err(Problem::conflict(format!(
                "{} was deleted while {} had it checked out, so only they can restore it.",
                trashed.original_path, holder.name
            )));
        }
        self.check_contents_fit(&subject.item, &target.item).await?;
        let may_restore = subject.rights.save && subject.rights.delete;
        self.check_right(
            may_restore,
            "restore",
            &Item { path: to.clone(), ..subject.item.clone() },
        )?;
        let has_no_trash = *target.item.field("TrashDisabled") == Value::Boolean(true);
        let plan = Plan::new(subject, [Op::Restore { to }])
            .lossy_if(has_no_trash, "the target has TrashDisabled set");
        Ok(plan.lossy_if(
            !target.rights.delete_children,
            "your CMS user could not delete the item again",
        ))
    }

    /// `None` if `file` has these bytes already.
    pub async fn replacement(&self, file: &Item, new: Blob) -> Result<Option<Replacement>> {
        let size = file.size.unwrap_or(0);
        let (before, old, kept) = if size <= self.limits().undo_file_bytes {
            let old = self.bytes(file, None).await?;
            (old.digest().clone(), Some(old), Kept::InJournal)
        } else {
            let is_versioned = self.policy(file).await?.keeps_version(file.state);
            let kept = if is_versioned { Kept::InVersion(file.version) } else { Kept::Nowhere };
            (self.digest(file).await?, None, kept)
        };
        if before == *new.digest() {
            return Ok(None);
        }
        let patch = match &old {
            Some(old) => file_patch(old, &new).await?,
            None => None,
        };
        Ok(Some(Replacement { before, after: new.into(), kept, patch, old }))
    }

    /// Completes a plan that leaves a user disabled.
    pub async fn end_access(&self, mut plan: Plan) -> Result<Plan> {
        if self.scope().about().await?.user.id == plan.subject.item.id {
            return Err(Problem::conflict(
                "That is the user that you act as. Disabling it would lock you out.",
            ));
        }
        plan.ops.push(Op::RevokeKeys);
        let only_revokes = plan.ops.len() == 1;
        Ok(plan.lossy_if(only_revokes, "it only revokes keys"))
    }

    /// `add` holds no member, and `remove` only members.
    pub async fn plan_members(
        &self,
        group: Details,
        add: Vec<Link>,
        remove: Vec<Link>,
    ) -> Result<Plan> {
        let itself = Link { id: group.item.id, path: None, is_identity: true };
        let above = if add.is_empty() { Vec::new() } else { self.groups_above(&itself).await? };
        if add.iter().any(|member| *member == itself || above.contains(member)) {
            return Err(Problem::conflict(format!(
                "That would make a cycle: {} would be a member of itself.",
                group.item.path
            )));
        }
        let remove = Some(remove).filter(|members| !members.is_empty());
        let add = Some(add).filter(|members| !members.is_empty());
        let ops = [
            remove.map(|members| Op::RemoveMembers { members }),
            add.map(|members| Op::AddMembers { members }),
        ];
        let plan = Plan::new(group, ops.into_iter().flatten()).on_identity();
        self.check_right(
            plan.ops.is_empty() || plan.subject.rights.save,
            "change",
            &plan.subject.item,
        )?;
        Ok(plan)
    }
}

/// A patch from one file's bytes to another's, if both are short texts.
pub async fn file_patch(old: &Blob, new: &Blob) -> Result<Option<String>> {
    if old.size().max(new.size()) > PATCHED_FILE_BYTES {
        return Ok(None);
    }
    let (old, new) = (old.read(0, old.size()).await?, new.read(0, new.size()).await?);
    let patched = tokio::task::spawn_blocking(move || {
        Some(patch(crate::values::as_text(&old)?, crate::values::as_text(&new)?))
    });
    patched.await.map_err(|_| crate::call::fault())
}
