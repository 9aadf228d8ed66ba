//! The requests that steps are made of. Each op acts on its step's one item, and holds what it
//! replaces. One module for each family holds all that is known of it, from the checks that plan
//! it to its inverse. The serialised form is stored in the journal.

mod access;
mod copy;
mod create;
mod evidence;
mod files;
mod footprint;
mod identities;
mod relocate;
mod save;
mod status;
mod trash;
mod values;
mod workflow;

use std::{
    collections::HashMap,
    ops::{Deref, DerefMut},
};

use async_trait::async_trait;
use cms_client::{Cms, ContentType, Details, Error, Id, Item, Link, RepoPath, Select, Version};
use serde::{Deserialize, Serialize};

pub use self::{
    access::{OwnAccess, in_order},
    create::NewItem,
};
pub(crate) use self::{
    evidence::{Evidence, Trace, is_unsaved, version_between},
    identities::memberships,
    values::FieldChange,
};
use crate::{
    journal::Claim,
    problem::{Code, Found, Problem, Result},
    shapes::Delta,
    view::View,
};

macro_rules! ops {
    ($($name:ident($family:ident),)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(tag = "op", rename_all = "snake_case")]
        pub(crate) enum Op { $($name(Box<$family::$name>)),* }

        $(impl From<$family::$name> for Op {
            fn from(op: $family::$name) -> Self { Self::$name(Box::new(op)) }
        })*

        impl Deref for Op {
            type Target = dyn Operation;

            fn deref(&self) -> &Self::Target { match self { $(Self::$name(op) => &**op),* } }
        }

        impl DerefMut for Op {
            fn deref_mut(&mut self) -> &mut Self::Target { match self { $(Self::$name(op) => &mut **op),* } }
        }
    };
}

ops! {
    Create(create),
    Copy(copy),
    Update(save),
    RestoreVersion(save),
    ReplaceFile(files),
    Move(relocate),
    Delete(trash),
    Restore(trash),
    ChangeState(workflow),
    SetStatus(status),
    ChangeMembers(identities),
    SetPassword(identities),
    RevokeKeys(identities),
    SetAccess(access),
}

/// What a step does to its item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StepAction {
    Create,
    Copy,
    #[default]
    Update,
    Move,
    Delete,
    Restore,
    ChangeState,
    SetPermissions,
}

impl std::fmt::Display for StepAction {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// What an op does, as far as code outside its family must know.
#[derive(Clone, Copy, Default)]
pub(crate) struct Facts<'a> {
    /// The path that the item leaves, or is copied from.
    pub source: Option<&'a RepoPath>,
    /// The path that the item gets.
    pub destination: Option<&'a RepoPath>,
    /// The folder that it puts its item in, and the item that it copies.
    pub rests_on: [Option<&'a Link>; 2],
    /// The fields that it sets on an existing item.
    pub fields: Option<&'a FieldChange>,
    /// The state that it is meant to lead to.
    pub state: Option<cms_client::State>,
    pub makes_item: bool,
    /// Whether the CMS takes it as a save, which can make a draft.
    pub saves: bool,
    /// Whether it concerns the item as a whole, so that visitors see it whatever the version.
    pub is_unversioned: bool,
    /// Whether it takes many requests, so that the last may be sent long after the first.
    pub is_long: bool,
    /// Whether the CMS keeps no record of who did it, so that it looks the same as another's work.
    pub is_anonymous: bool,
    /// Whether it waits for all other ops of its change, since no rollback could take it back.
    pub comes_last: bool,
    /// Whether it acts on all that its item, or the source of its copy, holds and has below it.
    pub takes_whole_item: bool,
    /// Whether it stops permissions from being inherited, which later steps may rely on.
    pub breaks_inheritance: bool,
    /// The bytes that it replaces, which the journal must keep before it is sent.
    pub old_bytes: Option<&'a cms_client::Blob>,
    /// The bytes that it gives a file.
    pub new_bytes: Option<&'a cms_client::Digest>,
    /// The items that it destroys.
    pub destroys: &'a [Id],
}

impl<'a> Facts<'a> {
    fn relocation(from: &'a RepoPath, to: &'a RepoPath, folder: Option<&'a Link>) -> Self {
        let (source, destination, rests_on) = (Some(from), Some(to), [folder, None]);
        Self {
            source,
            destination,
            rests_on,
            is_unversioned: true,
            is_anonymous: true,
            ..Self::default()
        }
    }

    /// Whether visitors see it at once, whichever version of an item of this type they get.
    pub fn reaches_all_versions(&self, content_type: &ContentType) -> bool {
        let is_shared =
            |name: &String| content_type.field(name).is_some_and(|field| field.is_unversioned);
        let is_update =
            |fields: &FieldChange| self.old_bytes.is_none() && fields.after.keys().all(is_shared);
        self.is_unversioned || self.fields.is_some_and(is_update)
    }
}

#[async_trait]
pub(crate) trait Operation: Send + Sync {
    fn facts(&self) -> Facts<'_>;

    fn action(&self) -> StepAction;

    /// All that it changes, before and after, as text for the hash of a plan. Planning the same
    /// write on the same content must give the same text.
    fn effect(&self) -> String;

    /// What it must lock besides its item, and the subtrees at its source and destination.
    fn claims(&self) -> Vec<Claim> {
        Vec::new()
    }

    /// What it may touch without locking it, which stays held while it has no answer.
    fn unlocked_claims(&self) -> Vec<Claim> {
        Vec::new()
    }

    /// The other items that it names. One that an earlier step makes has a stand-in id until then.
    fn links(&mut self) -> Vec<&mut Link>;

    /// Makes `view` show its effect on `subject`.
    async fn assume(&self, subject: &Details, view: &View) -> Result<()>;

    fn diff(&self) -> Vec<Delta>;

    /// Refuses it if the CMS is no longer as it was planned on.
    async fn recheck(&mut self, now: &Recheck<'_>) -> Result<()>;

    /// Sends it once. Gives the item as the CMS then holds it; after a delete, as it was.
    async fn send(&mut self, cms: &dyn Cms, item: &Item) -> Result<Item, Error>;

    /// Reads what became of it, when its answer was lost.
    async fn trace(&mut self, trace: &Trace<'_>) -> Result<Evidence>;

    /// Takes in what the CMS made of it. An error means that this is not what was asked for.
    async fn confirm(&mut self, _done: &Confirmation<'_>) -> Result<()> {
        Ok(())
    }

    /// Why it cannot be taken back whatever the CMS holds, as a clause.
    fn obstacle(&self) -> Option<&'static str> {
        None
    }

    /// Adds to `plan` the ops that take it back, or refuses if that would lose later work.
    async fn invert(&self, inversion: &Inversion<'_>, plan: &mut StepPlan) -> Result<()>;
}

/// What one write will do.
#[derive(Clone, Debug)]
pub struct StepPlan {
    /// The item as it is, or as it will be if the step makes it.
    pub subject: Details,
    /// With none, there is nothing to change.
    pub(crate) ops: Vec<Op>,
    /// Users and groups lie outside the roots.
    pub(crate) is_identity: bool,
    /// Whether the item's unpublished version was made by the step that this one takes back, so
    /// that publishing it loses nothing.
    pub(crate) owns_draft: bool,
    /// Whether it takes back something that visitors get.
    pub(crate) undoes_live: bool,
    /// Whether it is part of taking back the making of its item.
    pub(crate) is_removed_later: bool,
    /// Whether it changes nothing only because of what lies below its item.
    pub(crate) rests_on_contents: bool,
    /// Why each place that the write was meant for stays as it is.
    pub skipped: Vec<String>,
}

impl StepPlan {
    pub fn nothing(subject: Details) -> Self {
        Self {
            subject,
            ops: Vec::new(),
            is_identity: false,
            owns_draft: false,
            undoes_live: false,
            is_removed_later: false,
            rests_on_contents: false,
            skipped: Vec::new(),
        }
    }

    pub(crate) fn new(subject: Details, op: impl Into<Op>) -> Self {
        Self { ops: vec![op.into()], ..Self::nothing(subject) }
    }

    pub fn on_identity(self) -> Self {
        Self { is_identity: true, ..self }
    }

    /// Adds what another plan does to the same item.
    pub fn and(mut self, other: Self) -> Self {
        self.ops.extend(other.ops);
        self
    }

    pub fn changes_something(&self) -> bool {
        !self.ops.is_empty()
    }

    pub(crate) fn any_op(&self, has: impl Fn(Facts) -> bool) -> bool {
        self.ops.iter().any(|op| has(op.facts()))
    }
}

/// The CMS just before a step is sent.
pub(crate) struct Recheck<'a> {
    /// The step's item; if the step makes it, as it is planned.
    pub item: &'a Item,
    /// Whether only this change has written to the item since the plan. Where the item differs from
    /// the plan, the plan then only failed to foresee what the CMS makes of an earlier step.
    pub is_as_left: bool,
    pub view: &'a View,
}

impl Recheck<'_> {
    pub fn changed(&self, how: &str) -> Problem {
        Problem::conflict(format!(
            "{} {how} after the change was planned. Read it, and try again.",
            self.item.path
        ))
    }

    /// Refuses if the path of `folder` now leads to another item, or to none.
    pub async fn check_folder(&self, folder: Option<&Link>) -> Result<()> {
        let Some(Link { id, path: Some(path), .. }) = folder else { return Ok(()) };
        match self.view.reader().locate(&path.into(), true).await?.transpose() {
            Ok(Some(found)) if found.id == *id => Ok(()),
            Err(problem) if problem.code != Code::NotFound => Err(problem),
            _ => Err(self.changed("has a folder that was moved or deleted")),
        }
    }
}

/// An op that was applied, with its item before and after.
pub(crate) struct Confirmation<'a> {
    pub before: &'a Item,
    pub now: &'a Item,
    /// Present if `now` was read some time after the op, so that it may hold the work of others.
    pub trace: Option<&'a Trace<'a>>,
    /// The version that someone else saved between `before` and the op.
    pub between: Option<&'a Item>,
    pub view: &'a View,
}

impl Confirmation<'_> {
    fn check_name(&self, wanted: &RepoPath) -> Result<()> {
        if wanted.name() == self.now.name() {
            return Ok(());
        }
        Err(Problem::conflict(format!(
            "The CMS would not give the name {}, so the write was taken back. Something that you \
             cannot see may have it. Choose another name.",
            wanted.name()
        )))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Undo,
    /// To learn whether a step that is only planned could be undone.
    Trial,
    /// Right after a failure. What was made is destroyed.
    Rollback,
    /// A rollback some time later, as after a crash. What was made goes to the trash.
    Recovery,
}

/// A step that is to be taken back.
pub(crate) struct Inversion<'a> {
    pub purpose: Purpose,
    pub change_id: &'a str,
    pub position: u32,
    /// The item as the step left it.
    pub left: &'a Item,
    /// The version that the whole change left each of its items in.
    pub versions: &'a HashMap<Id, Version>,
    pub view: &'a View,
}

impl Inversion<'_> {
    pub fn is_rollback(&self) -> bool {
        matches!(self.purpose, Purpose::Rollback | Purpose::Recovery)
    }

    pub fn changed(&self, how: &str) -> Problem {
        Problem::conflict(format!(
            "{} {how} since, so nothing was undone. Undo the later change first, or edit the item \
             yourself.",
            self.left.path
        ))
    }

    /// For something that is not as the step left it. Only a rollback, which may be a second
    /// attempt, accepts that it `is_back` already.
    pub fn accept_if(&self, is_back: bool, how: &str) -> Result<()> {
        if is_back && self.is_rollback() { Ok(()) } else { Err(self.changed(how)) }
    }

    /// The folder that an item was in at `path`, wherever that is now. Changes of format 1 have
    /// only the path.
    async fn home(&self, folder: Option<&Link>, path: &RepoPath) -> Result<Option<Details>> {
        let home = folder.map_or_else(|| path.folder().into(), |folder| folder.id.into());
        self.view.details(&home).await.found()
    }
}

/// The version that visitors get.
pub(crate) fn published_version(item: &Item) -> Option<Version> {
    let Version { major, minor } = item.version;
    let major = if item.state == cms_client::State::Published || minor > 0 {
        major
    } else {
        major.saturating_sub(1)
    };
    (major > 0).then_some(Version { major, minor: 0 })
}

pub(crate) fn has_published_version(item: &Item) -> bool {
    published_version(item).is_some()
}

fn link_to(item: &Item) -> Link {
    Link { id: item.id, path: Some(item.path.clone()), is_identity: false }
}

/// For an op whose answer holds no item. The CMS has said that the op is done, which stands even if
/// the item can no longer be read.
async fn read_back(cms: &dyn Cms, item: &Item, path: &RepoPath) -> Result<Item, Error> {
    let foreseen = |_| Ok(Item { path: path.clone(), revision: String::new(), ..item.clone() });
    cms.get(&item.id.into(), &Select::Content, None).await.or_else(foreseen)
}
