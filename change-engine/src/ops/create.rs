//! Making an item or a file.

use async_trait::async_trait;
use cms_client::{
    Blob, Cms, Details, Digest, Error, Fields, Item, Link, Modes, Policy, RepoPath, Rights, Value,
    field::DISPLAY_NAME, kind,
};
use futures::future::BoxFuture;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use super::{
    Confirmation, Evidence, Facts, Inversion, Operation, Recheck, StepAction, StepPlan, Trace,
    files::{SHORT_UPLOAD_BYTES, delta, to_send},
    footprint::Footprint,
    link_to,
    trash::Origin,
    values::FieldChange,
};
use crate::{
    problem::Result,
    shapes::{Delta, Patch},
    view::View,
};

/// An item to be made. Its type and values were checked against each other.
#[derive(Default)]
pub struct NewItem<'a> {
    pub name: &'a str,
    pub type_name: &'a str,
    pub fields: Fields,
    pub bytes: Option<Blob>,
    pub password: Option<SecretString>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Create {
    path: RepoPath,
    folder: Option<Link>,
    type_name: String,
    fields: FieldChange,
    /// For a file that is uploaded.
    digest: Option<Digest>,
    /// Where the file is text.
    patch: Option<Patch>,
    footprint: Option<Footprint>,
    #[serde(skip)]
    bytes: Option<Blob>,
    #[serde(skip)]
    password: Option<SecretString>,
}

impl View {
    /// The caller has checked that `parent` takes the type, and that the name is free.
    pub fn plan_create<'a>(
        &'a self,
        parent: &'a Details,
        new: NewItem<'a>,
    ) -> BoxFuture<'a, Result<StepPlan>> {
        Box::pin(async move {
            let NewItem { name, type_name, fields, bytes, password } = new;
            let mut subject = self.planned_item(parent, name, type_name, Fields::new()).await?;
            let blank =
                Item { fields: Fields::new(), native: Default::default(), ..subject.item.clone() };
            let fields = FieldChange::new(&blank, fields).await?;
            let item = &mut subject.item;
            let schema = self.schema().await?;
            let content_type = schema.get_or_base(type_name);
            item.size = bytes.as_ref().map(Blob::size);
            item.state = content_type.first_state.unwrap_or(item.state);
            self.cms().check_save(item, &fields.edit()).await?;
            fields.apply_to(item);
            item.display_name = item.field(DISPLAY_NAME).as_text().to_owned();
            item.size = item.size.or(content_type.is_a(kind::FILE).then_some(0));
            if self.predicts_states && content_type.first_state.is_none() {
                // Only a preview and later steps need the version and the state, so only they pay.
                let modes =
                    Modes::of(&item.fields, Modes::OWN).or(self.child_modes(&parent.item).await?);
                let policy = modes.over(Policy::default());
                (item.version, item.state) = (policy.first_version(), policy.state_after_save());
            }
            let (patch, bytes) = match bytes {
                // A new document is not extracted, which would slow every upload down.
                Some(bytes) if bytes.kind().await? == formats::file::Kind::Text => (
                    self.file_patch(&Vec::new().into(), &bytes, None).await?.0,
                    Some(self.reader().keep(bytes).await?),
                ),
                Some(bytes) => (None, Some(self.reader().keep(bytes).await?)),
                None => (None, None),
            };
            let create = Create {
                path: item.path.clone(),
                folder: Some(link_to(&parent.item)),
                type_name: type_name.to_owned(),
                fields,
                digest: bytes.as_ref().map(|bytes| bytes.digest().clone()),
                patch,
                footprint: None,
                bytes,
                password,
            };
            Ok(StepPlan::new(subject, create))
        })
    }

    /// An item that a step will make in `parent`, as far as it can be foreseen.
    pub(super) async fn planned_item(
        &self,
        parent: &Details,
        name: &str,
        type_name: &str,
        mut fields: Fields,
    ) -> Result<Details> {
        let (path, policy) = (parent.item.path.join(name), Policy::default());
        self.check_path(type_name, &path).await?;
        let shows_name = (!fields.contains_key(DISPLAY_NAME))
            .then(|| (DISPLAY_NAME.to_owned(), serde_json::Value::Null));
        let title = fields.entry(DISPLAY_NAME.to_owned()).or_insert_with(|| Value::text(name));
        let item = Item {
            id: self.overlay().new_id(),
            path,
            type_name: type_name.to_owned(),
            display_name: title.as_text().to_owned(),
            version: policy.first_version(),
            state: policy.state_after_save(),
            modified_at: jiff::Timestamp::now(),
            revision: String::new(),
            size: None,
            fields,
            authorship: None,
            native: shows_name.into_iter().collect(),
        };
        // What depends on the item's state or type is left for the write itself to find.
        let (save, publish, approve, restore_version) = (true, true, true, true);
        let delete = parent.rights.delete_children;
        let rights = Rights { save, publish, approve, restore_version, delete, ..parent.rights };
        Ok(Details { item, rights, checked_out_to: None })
    }
}

#[async_trait]
impl Operation for Create {
    fn facts(&self) -> Facts<'_> {
        let new_bytes = self.digest.as_ref();
        let is_long =
            new_bytes.is_some_and(|it| it.size > SHORT_UPLOAD_BYTES || !self.fields.is_empty());
        let (destination, rests_on) = (Some(&self.path), [self.folder.as_ref(), None]);
        Facts { destination, rests_on, makes_item: true, is_long, new_bytes, ..Facts::default() }
    }

    fn action(&self) -> StepAction {
        StepAction::Create
    }

    fn effect(&self) -> String {
        crate::to_json(&(&self.path, &self.type_name, self.fields.effect(), &self.digest))
    }

    fn links(&mut self) -> Vec<&mut Link> {
        self.fields.links().into_iter().chain(&mut self.folder).collect()
    }

    async fn assume(&self, subject: &Details, view: &View) -> Result<()> {
        view.overlay().create(subject).bytes =
            self.digest.clone().map(|it| (it, self.bytes.clone()));
        Ok(())
    }

    fn diff(&self) -> Vec<Delta> {
        let bytes = self
            .digest
            .iter()
            .map(|it| delta(None, it, self.patch.as_ref().filter(|_| it.size > 0), false));
        [Delta::new("path", (), &self.path)]
            .into_iter()
            .chain(self.fields.diff())
            .chain(bytes)
            .collect()
    }

    async fn recheck(&mut self, now: &Recheck<'_>) -> Result<()> {
        now.check_folder(self.folder.as_ref()).await
    }

    async fn send(&mut self, cms: &dyn Cms, _: &Item) -> Result<Item, Error> {
        let (path, type_name) = (self.path.clone(), self.type_name.clone());
        let (fields, password) = (self.fields.after.clone(), self.password.take());
        let new = cms_client::NewItem { path, type_name, fields, password };
        match self.digest {
            Some(_) => cms.create_file(&new, &to_send(&mut self.bytes)?).await,
            None => cms.create(&new).await,
        }
    }

    async fn trace(&mut self, trace: &Trace<'_>) -> Result<Evidence> {
        if self.digest.is_some() {
            trace.view.cms().abandon_upload(&self.path).await?;
        }
        let Some(now) = trace.read(&self.path).await? else {
            return trace.new_item_missing(&self.path).await;
        };
        // Once someone else has saved it, its values no longer say who made it.
        let is_theirs_now = now.authorship.is_some_and(|it| it.saved_by != trace.user);
        let is_applied = trace.made(&now)
            && now.type_name == self.type_name
            && (is_theirs_now || self.is_in(&now, trace.view).await?);
        let has_only_fields =
            self.digest.is_some() && now.size == Some(0) && !self.fields.is_empty();
        if !is_applied && has_only_fields && trace.made(&now) && self.fields.is_in(&now) {
            return Ok(Evidence::Begun(now.into()));
        }
        // Beside someone else's item, the CMS may have made ours under a numbered name.
        Ok(Evidence::of(now, is_applied, false))
    }

    async fn confirm(&mut self, done: &Confirmation<'_>) -> Result<()> {
        let Confirmation { now, view, .. } = *done;
        let is_own = now.authorship.is_some_and(|it| match done.trace {
            // The last part of a long upload looks like an edit. Its bytes have been compared.
            Some(_) if !self.facts().is_long => !it.is_edited,
            _ => it.saved_by == it.created_by,
        });
        // Only an upload is read back in a request of its own.
        let is_own = is_own
            || (done.trace.is_none() && self.digest.is_none())
            || !view.scope().capabilities().records_authors;
        self.footprint = Some(Footprint::default());
        if is_own {
            self.fields.confirm(now).await?;
            self.footprint = Footprint::of_new(now, self.digest.clone(), view).await.ok();
            self.footprint.get_or_insert_default();
        }
        done.check_name(&self.path)
    }

    fn obstacle(&self) -> Option<&'static str> {
        self.footprint.as_ref()?.obstacle()
    }

    async fn invert(&self, inversion: &Inversion<'_>, plan: &mut StepPlan) -> Result<()> {
        inversion.remove(plan, self.footprint.as_ref(), Origin::Made).await
    }
}

impl Create {
    async fn is_in(&self, item: &Item, view: &View) -> Result<bool> {
        match &self.digest {
            Some(digest) => {
                Ok(item.size == Some(digest.size) && view.digest(item).await? == *digest)
            }
            None => Ok(self.fields.is_in(item)),
        }
    }
}
