//! Saving an item's fields and name, or those of an earlier version.

use async_trait::async_trait;
use cms_client::{
    Cms, Details, Edit, Error, FieldKind, Fields, Item, Link, Modes, RepoPath, Select, State,
    Value, Version,
    field::{DISPLAY_NAME, ENABLED},
    tasks::join_all,
};
use serde::{Deserialize, Serialize};

use super::{
    Confirmation, Evidence, Facts, Inversion, Operation, Recheck, StepAction, StepPlan, Trace,
    files::{Kept, ReplaceFile},
    is_unsaved,
    values::FieldChange,
};
use crate::{
    boxed,
    problem::{Problem, Result},
    shapes::Delta,
    view::View,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Update {
    fields: FieldChange,
    rename: Option<Rename>,
    /// What it replaces if it still arrives, where someone has set other values meanwhile.
    #[serde(skip_serializing_if = "Option::is_none")]
    if_late: Option<FieldChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Rename {
    from: RepoPath,
    to: RepoPath,
    /// Whether the display name changes with it, since the item has none of its own.
    changes_title: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RestoreVersion {
    version: Version,
    fields: FieldChange,
    bytes: Option<ReplaceFile>,
}

impl View {
    /// `after` holds only values that differ.
    #[boxed]
    pub async fn plan_update(
        &self,
        subject: Details,
        after: Fields,
        name: Option<&str>,
    ) -> Result<StepPlan> {
        let fields = FieldChange::new(&subject.item, after).await?;
        let mut plan = StepPlan::nothing(subject);
        self.add_update(&mut plan, fields, name, true).await?;
        Ok(plan)
    }

    async fn add_update(
        &self,
        plan: &mut StepPlan,
        fields: FieldChange,
        name: Option<&str>,
        may_change_title: bool,
    ) -> Result<()> {
        let item = &plan.subject.item;
        let rename = name.filter(|name| *name != item.name()).map(|name| Rename {
            from: item.path.clone(),
            to: item.path.with_name(name),
            changes_title: may_change_title
                && item.shows_its_name()
                && !fields.after.contains_key(DISPLAY_NAME),
        });
        if fields.is_empty() && rename.is_none() {
            return Ok(());
        }
        let update = Update { fields, rename, if_late: None };
        let Update { fields, rename, .. } = &update;
        self.check_can_save(&plan.subject, &update.edit()).await?;
        self.check_images(item, &fields.after).await?;
        // A change of letter case alone keeps the path.
        if let Some(Rename { to, .. }) = rename.as_ref().filter(|it| it.from != it.to) {
            self.check_path(&item.type_name, to).await?;
            self.scope().admit(to)?;
            self.check_free(to).await?;
        }
        self.check_keeps_targets(item, fields.after.keys().collect()).await?;
        plan.ops.push(update.into());
        Ok(())
    }

    #[boxed]
    pub async fn plan_restore_version(
        &self,
        subject: Details,
        version: Version,
    ) -> Result<StepPlan> {
        let item = &subject.item;
        let reading = self.stored(item, &Select::Content, Some(version));
        let mut old = self.reading_ahead(reading, self.policy(item)).await?;
        old.fields.extend(Modes::OWN.map(|name| (name.to_owned(), item.field(name).clone())));
        let fields = FieldChange::between(item, &old, self).await?;
        self.check_can_save(&subject, &fields.edit()).await?;
        if item.state == State::Locked {
            return Err(Problem::conflict(format!(
                "{} is checked out, and restoring a version would check it in. Use checkin or \
                 undo_checkout first.",
                item.path
            )));
        }
        self.check_sees_all_targets(item, &old).await?;
        let bytes = match item.size {
            Some(_) => self.replacement(item, self.bytes(item, Some(version)).await?, None).await?,
            None => None,
        };
        if fields.is_empty() && bytes.is_none() && item.state != State::Rejected {
            return Ok(StepPlan::nothing(subject));
        }
        self.check_right(subject.rights.restore_version, "restore a version of", item)?;
        if bytes.as_ref().is_some_and(|bytes| bytes.kept == Kept::Nowhere) {
            return Err(Problem::conflict(format!(
                "The present bytes of {} are more than limits.undo_file_bytes and would not be \
                 kept as a version. Approve or publish it first.",
                item.path
            )));
        }
        Ok(StepPlan::new(subject, RestoreVersion { version, fields, bytes }))
    }

    /// The CMS restores every field, so all that they point to must be in sight, now and in `old`.
    async fn check_sees_all_targets(&self, item: &Item, old: &Item) -> Result<()> {
        self.check_type_is_known(&item.type_name).await?;
        let (schema, version) = (self.schema().await?, old.version);
        let fields = schema.get_or_base(&item.type_name).fields.iter();
        let references = fields.filter(|it| !it.read_only && it.kind == FieldKind::Reference);
        let names: Vec<_> = references.map(|field| &field.name).collect();
        let asking = names.iter().map(|name| self.reader().hides_targets(old, name, Some(version)));
        let (keeps_targets, answers) =
            futures::join!(self.check_keeps_targets(item, names.clone()), join_all(asking));
        keeps_targets?;
        for (name, hides_targets) in names.iter().zip(answers) {
            if hides_targets? {
                return Err(Problem::conflict(format!(
                    "In version {version}, {name} also points to something that your CMS user \
                     cannot see, and that would come back unseen. Ask someone who can see it."
                )));
            }
        }
        Ok(())
    }
}

impl Update {
    fn edit(&self) -> Edit {
        let name = self.rename.as_ref().map(|rename| rename.to.name().to_owned());
        Edit { name, ..self.fields.edit() }
    }
}

#[async_trait]
impl Operation for Update {
    fn facts(&self) -> Facts<'_> {
        let (source, destination) = self.rename.as_ref().map(|it| (&it.from, &it.to)).unzip();
        Facts { source, destination, fields: Some(&self.fields), saves: true, ..Facts::default() }
    }

    fn action(&self) -> StepAction {
        StepAction::Update
    }

    fn effect(&self) -> String {
        let names = self.rename.as_ref().map(|it| (it.from.name(), it.to.name()));
        crate::to_json(&(self.fields.effect(), names))
    }

    fn links(&mut self) -> Vec<&mut Link> {
        self.fields.links()
    }

    async fn assume(&self, subject: &Details, view: &View) -> Result<()> {
        let mut overlay = view.overlay();
        if let Some(Rename { to, changes_title, .. }) = &self.rename {
            let item = &mut overlay.relocate(subject, to).details.item;
            if *changes_title {
                item.fields.insert(DISPLAY_NAME.to_owned(), Value::text(to.name()));
            } else if item.shows_its_name() {
                item.native.remove(DISPLAY_NAME);
            }
        }
        self.fields.apply_to(&mut overlay.touch(subject).details.item);
        Ok(())
    }

    fn diff(&self) -> Vec<Delta> {
        let name = self.rename.iter().map(|it| Delta::new("name", it.from.name(), it.to.name()));
        self.fields.diff().into_iter().chain(name).collect()
    }

    async fn recheck(&mut self, now: &Recheck<'_>) -> Result<()> {
        self.fields.recheck(now).await
    }

    async fn send(&mut self, cms: &dyn Cms, item: &Item) -> Result<Item, Error> {
        cms.update(item, &self.edit()).await
    }

    async fn trace(&mut self, trace: &Trace<'_>) -> Result<Evidence> {
        let Some(now) = trace.read(trace.before.id).await? else { return Ok(Evidence::Unclear) };
        let is_named = |path: fn(&Rename) -> &RepoPath| {
            self.rename.iter().all(|it| path(it).name() == now.name())
        };
        let is_applied = trace.saved(&now) && self.fields.is_in(&now) && is_named(|it| &it.to);
        let is_absent = is_unsaved(&now, trace.before)
            || (self.fields.is_not_in(&now)
                && is_named(|it| &it.from)
                && !trace.may_be_overwritten(&now));
        if !is_applied && !self.if_late.as_ref().unwrap_or(&self.fields).is_not_in(&now) {
            self.if_late.insert(self.fields.clone()).rebase(&now).await?;
        }
        Ok(Evidence::of(now, is_applied, is_absent))
    }

    async fn confirm(&mut self, done: &Confirmation<'_>) -> Result<()> {
        if let Some(fields) = self.if_late.take() {
            self.fields = fields;
        }
        if let Some(between) = done.between {
            self.fields.rebase(between).await?;
        }
        if let Some(name) = self.fields.confirm(done.now).await? {
            return Err(Problem::cms_error(format!(
                "The CMS did not store the value for {name}, so the write was taken back. The \
                 field may be computed, or closed to your CMS user."
            )));
        }
        let Some(rename) = &mut self.rename else { return Ok(()) };
        rename.changes_title &= done.before.display_name != done.now.display_name;
        done.check_name(&rename.to)
    }

    async fn invert(&self, inversion: &Inversion<'_>, plan: &mut StepPlan) -> Result<()> {
        let (view, item) = (inversion.view, &plan.subject.item);
        if let Some(rename) = self.rename.as_ref().filter(|_| item.name() != inversion.left.name())
        {
            inversion.accept_if(item.name() == rename.from.name(), "was renamed")?;
        }
        let name = self.rename.as_ref().map(|rename| rename.from.name());
        let fields = self.fields.inverse(item, name.unwrap_or(item.name()), inversion).await?;
        let disables =
            plan.is_identity && fields.after.get(ENABLED) == Some(&Value::Boolean(false));
        let changes_title = self.rename.as_ref().is_some_and(|rename| rename.changes_title);
        view.add_update(plan, fields, name, changes_title).await?;
        if disables { view.add_revocation(plan).await } else { Ok(()) }
    }
}

#[async_trait]
impl Operation for RestoreVersion {
    fn facts(&self) -> Facts<'_> {
        let old_bytes = self.bytes.as_ref().and_then(|bytes| bytes.facts().old_bytes);
        Facts { fields: Some(&self.fields), saves: true, old_bytes, ..Facts::default() }
    }

    fn action(&self) -> StepAction {
        StepAction::Update
    }

    fn effect(&self) -> String {
        crate::to_json(&(
            self.version,
            self.fields.effect(),
            self.bytes.as_ref().map(Operation::effect),
        ))
    }

    fn links(&mut self) -> Vec<&mut Link> {
        self.fields.links()
    }

    async fn assume(&self, subject: &Details, view: &View) -> Result<()> {
        self.fields.apply_to(&mut view.overlay().touch(subject).details.item);
        let Some(bytes) = &self.bytes else { return Ok(()) };
        bytes.assume(subject, view).await
    }

    fn diff(&self) -> Vec<Delta> {
        self.fields.diff().into_iter().chain(self.bytes.iter().flat_map(Operation::diff)).collect()
    }

    async fn recheck(&mut self, now: &Recheck<'_>) -> Result<()> {
        // It replaces every value, not only those that differed when it was planned.
        if now.is_as_left { self.fields.recheck(now).await } else { Err(now.changed("was saved")) }
    }

    async fn send(&mut self, cms: &dyn Cms, item: &Item) -> Result<Item, Error> {
        cms.restore_version(item, self.version).await
    }

    async fn trace(&mut self, trace: &Trace<'_>) -> Result<Evidence> {
        let Some(now) = trace.read(trace.before.id).await? else { return Ok(Evidence::Unclear) };
        let mut is_applied = trace.saved(&now) && self.fields.is_in(&now);
        if let Some(bytes) = self.bytes.as_ref().filter(|_| is_applied) {
            is_applied = trace.view.digest(&now).await? == bytes.after;
        }
        let is_absent = is_unsaved(&now, trace.before);
        Ok(Evidence::of(now, is_applied, is_absent))
    }

    async fn confirm(&mut self, done: &Confirmation<'_>) -> Result<()> {
        self.fields.confirm(done.now).await.map(drop)
    }

    async fn invert(&self, inversion: &Inversion<'_>, plan: &mut StepPlan) -> Result<()> {
        Update { fields: self.fields.clone(), rename: None, if_late: None }
            .invert(inversion, plan)
            .await?;
        let Some(bytes) = &self.bytes else { return Ok(()) };
        bytes.invert(inversion, plan).await
    }
}
