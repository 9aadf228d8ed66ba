//! Replacing a file's bytes.

use async_trait::async_trait;
use cms_client::{
    Blob, Cms, Details, Digest, Edit, Error, Feature, Item, Link, Version, field::BYTES,
};
use formats::file::Kind;
use serde::{Deserialize, Serialize};

use super::{
    Confirmation, Evidence, Facts, Inversion, Operation, Purpose, Recheck, StepAction, StepPlan,
    Trace, is_unsaved,
};
use crate::{
    boxed,
    memory::blocking,
    problem::{Consent, Problem, Result},
    shapes::{Delta, Patch},
    view::View,
};

/// A file with up to this much text gets a patch in its diff.
const PATCHED_TEXT_BYTES: u64 = 4 << 20;
/// What comparing two texts takes besides the texts themselves, at most.
const COMPARING_BYTES: u64 = 12 << 20;
/// A larger upload can take several requests.
pub(super) const SHORT_UPLOAD_BYTES: u64 = 1 << 18;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ReplaceFile {
    before: Digest,
    pub(super) after: Digest,
    pub(super) kept: Kept,
    /// Where both have a text, and that differs.
    patch: Option<Patch>,
    /// Whether the patch is of a document's text, which is not all that the bytes hold.
    #[serde(default)]
    is_extracted: bool,
    #[serde(skip)]
    old: Option<Blob>,
    #[serde(skip)]
    new: Option<Blob>,
}

/// Where replaced bytes can be found again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kept {
    InJournal,
    InVersion(Version),
    Nowhere,
}

impl View {
    /// `encoding` serves the diff. With `permanent`, it may replace bytes that are kept nowhere.
    #[boxed]
    pub async fn plan_replace_file(
        &self,
        file: Details,
        bytes: Blob,
        encoding: Option<&str>,
        permanent: bool,
        expected_revision: Option<&str>,
    ) -> Result<StepPlan> {
        let item = &file.item;
        self.check_not_held(&file)?;
        let Some(replacement) = self.replacement(item, bytes, encoding).await? else {
            return Ok(StepPlan::nothing(file));
        };
        if !self.scope().capabilities().has(Feature::ReplaceFiles) {
            return Err(Error::unsupported(format!(
                "This CMS cannot change the bytes of {}. Upload the new file under another name.",
                item.path
            ))
            .into());
        }
        self.check_can_save(&file, &Edit::default()).await?;
        // To the CMS, any upload adds to the folder.
        if !file.rights.add
            && let Some(folder) = self.parent(item).await?
        {
            self.check_right(folder.rights.add, "upload to", &folder.item)?;
        }
        if replacement.kept == Kept::Nowhere {
            if !permanent {
                let detail = format!(
                    "{} is larger than limits.undo_file_bytes and keeps no versions, so its bytes \
                     would be lost for good. An admin can replace it with permanent and \
                     expectedRevision.",
                    item.path
                );
                return Err(Problem::conflict(detail).needing(Consent::Permanent));
            }
            self.check_may_destroy(expected_revision)?;
        }
        Ok(StepPlan::new(file, replacement))
    }

    /// `None` if `file` has these bytes already.
    pub(super) async fn replacement(
        &self,
        file: &Item,
        new: Blob,
        encoding: Option<&str>,
    ) -> Result<Option<ReplaceFile>> {
        let (before, old, kept) = if file.size.unwrap_or(0) <= self.actor().limits().undo_file_bytes
        {
            let old = self.bytes(file, None).await?;
            (old.digest().clone(), Some(old), Kept::InJournal)
        } else {
            let is_versioned = self.policy(file).await?.keeps_version(file.state);
            let kept = if is_versioned { Kept::InVersion(file.version) } else { Kept::Nowhere };
            (self.digest(file).await?, None, kept)
        };
        let after = new.digest().clone();
        if before == after {
            return Ok(None);
        }
        let (patch, is_extracted) = match &old {
            Some(old) => self.file_patch(old, &new, encoding).await?,
            None => (None, false),
        };
        Ok(Some(ReplaceFile {
            before,
            after,
            kept,
            patch,
            is_extracted,
            old,
            new: Some(self.reader().keep(new).await?),
        }))
    }

    /// How the bytes of two versions of a file differ, if they do.
    pub(crate) async fn file_delta(&self, old: &Blob, new: &Blob) -> Result<Option<Delta>> {
        if old.digest() == new.digest() {
            return Ok(None);
        }
        let (patch, is_extracted) = self.file_patch(old, new, None).await?;
        Ok(Some(delta(Some(old.digest()), new.digest(), patch.as_ref(), is_extracted)))
    }

    /// A patch from one file's text to another's, if both are short and they differ. It also gives
    /// whether either was extracted from a document.
    pub(super) async fn file_patch(
        &self,
        old: &Blob,
        new: &Blob,
        encoding: Option<&str>,
    ) -> Result<(Option<Patch>, bool)> {
        let kinds = [old.kind().await?, new.kind().await?];
        let is_extracted = kinds.contains(&Kind::Document);
        let is_long = |blob: &Blob, kind| kind == Kind::Text && blob.size() > PATCHED_TEXT_BYTES;
        if kinds.contains(&Kind::Other) || is_long(old, kinds[0]) || is_long(new, kinds[1]) {
            return Ok((None, false));
        }
        let reserve = |size: u64| {
            self.actor().engine.memory.reserve(2 * size + COMPARING_BYTES.min(100 * size))
        };
        // A document's text has no size before it is extracted, which may take seconds.
        let mut memory = reserve(if is_extracted { 0 } else { old.size() + new.size() }).await?;
        let (Ok(old), Ok(new)) =
            futures::join!(old.text(kinds[0], encoding), new.text(kinds[1], encoding))
        else {
            return Ok((None, false));
        };
        let (old, new) = (old.text, new.text);
        if old == new || old.len().max(new.len()) as u64 > PATCHED_TEXT_BYTES {
            return Ok((None, false));
        }
        if is_extracted {
            memory.merge(reserve((old.len() + new.len()) as u64).await?);
        }
        let patch = blocking(move || Patch::new(&old, &new)).await?;
        let patch = match self.reader().account.charge(patch.size()) {
            Ok(()) => patch,
            Err(_) => Patch::Abridged(patch.abridged().0),
        };
        Ok((Some(patch), is_extracted))
    }
}

pub(super) fn delta(
    before: Option<&Digest>,
    after: &Digest,
    patch: Option<&Patch>,
    is_extracted: bool,
) -> Delta {
    match patch {
        Some(patch) => Delta::Text { name: BYTES.to_owned(), patch: patch.clone(), is_extracted },
        None => Delta::new(BYTES, before, after),
    }
}

/// An op that was read from the journal has no bytes.
pub(super) fn to_send(bytes: &mut Option<Blob>) -> Result<Blob, Error> {
    bytes.take().ok_or_else(|| Error::invalid("The bytes to write are gone. Send them again."))
}

#[async_trait]
impl Operation for ReplaceFile {
    fn facts(&self) -> Facts<'_> {
        let is_long = self.after.size > SHORT_UPLOAD_BYTES;
        let (old_bytes, new_bytes) = (self.old.as_ref(), Some(&self.after));
        Facts { saves: true, is_long, old_bytes, new_bytes, ..Facts::default() }
    }

    fn action(&self) -> StepAction {
        StepAction::Update
    }

    fn effect(&self) -> String {
        crate::to_json(&(&self.before, &self.after))
    }

    fn links(&mut self) -> Vec<&mut Link> {
        Vec::new()
    }

    async fn assume(&self, subject: &Details, view: &View) -> Result<()> {
        let mut overlay = view.overlay();
        let file = overlay.touch(subject);
        file.details.item.size = Some(self.after.size);
        file.bytes = Some((self.after.clone(), self.new.clone()));
        Ok(())
    }

    fn diff(&self) -> Vec<Delta> {
        vec![delta(Some(&self.before), &self.after, self.patch.as_ref(), self.is_extracted)]
    }

    async fn recheck(&mut self, now: &Recheck<'_>) -> Result<()> {
        if !now.is_as_left && now.view.digest(now.item).await? != self.before {
            return Err(now.changed("had its bytes changed"));
        }
        // Earlier steps may have added versions.
        if let Kept::InVersion(version) = &mut self.kept {
            *version = now.item.version;
        }
        Ok(())
    }

    async fn send(&mut self, cms: &dyn Cms, item: &Item) -> Result<Item, Error> {
        cms.replace_file(item, &to_send(&mut self.new)?).await
    }

    async fn trace(&mut self, trace: &Trace<'_>) -> Result<Evidence> {
        trace.view.cms().abandon_upload(&trace.before.path).await?;
        let Some(now) = trace.read(trace.before.id).await? else { return Ok(Evidence::Unclear) };
        if is_unsaved(&now, trace.before) {
            return Ok(Evidence::Absent);
        }
        let digest = trace.view.digest(&now).await?;
        let is_applied = trace.saved(&now) && digest == self.after;
        let is_absent = digest == self.before && !trace.may_be_overwritten(&now);
        Ok(Evidence::of(now, is_applied, is_absent))
    }

    async fn confirm(&mut self, done: &Confirmation<'_>) -> Result<()> {
        // An undo must then bring back the bytes of that version, which are what was replaced.
        if let Some(between) = done.between
            && let Ok(old) = done.view.bytes(between, Some(between.version)).await
            && *old.digest() != self.before
        {
            (self.before, self.kept, self.patch) =
                (old.digest().clone(), Kept::InVersion(between.version), None);
        }
        Ok(())
    }

    fn obstacle(&self) -> Option<&'static str> {
        (self.kept == Kept::Nowhere).then_some("the old bytes are not kept")
    }

    async fn invert(&self, inversion: &Inversion<'_>, plan: &mut StepPlan) -> Result<()> {
        let (view, file) = (inversion.view, &plan.subject.item);
        let back = match inversion.purpose {
            // Only the digests matter in a trial, and the journal does not have the bytes yet.
            Purpose::Trial => Some(Self {
                before: view.digest(file).await?,
                after: self.before.clone(),
                new: None,
                ..self.clone()
            }),
            _ => view.replacement(file, self.old_bytes(file, inversion).await?, None).await?,
        };
        match back {
            Some(back) if back.before == self.after => {
                view.check_can_save(&plan.subject, &Edit::default()).await?;
                plan.ops.push(back.into());
                Ok(())
            }
            other => inversion.accept_if(other.is_none(), "had its bytes changed"),
        }
    }
}

impl ReplaceFile {
    async fn old_bytes(&self, file: &Item, inversion: &Inversion<'_>) -> Result<Blob> {
        let actor = inversion.view.actor();
        let blob = match self.kept {
            Kept::InVersion(version) => inversion.view.bytes(file, Some(version)).await?,
            Kept::InJournal | Kept::Nowhere => {
                let kept =
                    actor.journal().await?.kept_bytes(inversion.change_id, inversion.position);
                inversion.view.reader().spool(kept).await?
            }
        };
        if *blob.digest() != self.before {
            return Err(Problem::conflict(format!(
                "The earlier bytes of {} are no longer kept.",
                file.path
            )));
        }
        Ok(blob)
    }
}
