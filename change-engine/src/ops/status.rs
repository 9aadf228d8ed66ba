//! Publishing, unpublishing, submitting and scheduling, in a CMS where the state is a value that a
//! save sets. Unlike a step in a workflow, each can be taken back.

use async_trait::async_trait;
use cms_client::{
    Action, Cms, Details, Digest, Edit, Error, Item, Link, State, Value, field::PUBLISH_DATE,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Confirmation, Evidence, Facts, Inversion, Operation, Recheck, StepAction, StepPlan, Trace,
    is_unsaved,
};
use crate::{
    boxed,
    problem::{Problem, Result},
    shapes::Delta,
    view::View,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SetStatus {
    from: Status,
    to: Status,
    /// A digest of the item's texts, once the state has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    texts: Option<Digest>,
}

/// A state, with what the CMS may change along with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Status {
    state: State,
    /// With none, the CMS takes the moment of publishing.
    date: Option<Timestamp>,
    name: String,
}

impl Status {
    fn of(item: &Item) -> Self {
        let date = match item.field(PUBLISH_DATE) {
            Value::Date(date) if !item.is_filled_in(PUBLISH_DATE) => Some(*date),
            _ => None,
        };
        Self { state: item.state, date, name: item.name().to_owned() }
    }
}

/// Tells whether publishing the item again would show words that visitors have not seen.
fn texts_of(item: &Item) -> Digest {
    let texts = item.fields.iter().filter(|(name, value)| {
        matches!(value, Value::Text(text) if !text.is_empty()) && !item.is_filled_in(name)
    });
    Digest::of(crate::to_json(&texts.collect::<Vec<_>>()).as_bytes())
}

impl View {
    /// `at` is the moment of publishing, for `schedule`.
    #[boxed]
    pub async fn plan_status(
        &self,
        subject: Details,
        action: Action,
        at: Option<Timestamp>,
    ) -> Result<StepPlan> {
        let from = Status::of(&subject.item);
        let (state, date) = match (action, at) {
            (Action::Schedule, Some(at)) => {
                (State::Scheduled, Timestamp::from_second(at.as_second()).ok())
            }
            (Action::Schedule, None) | (_, Some(_)) => {
                return Err(Problem::invalid_arguments(
                    "schedule needs at, the time of publishing, and no other action takes that.",
                ));
            }
            // With its later date, it would only be scheduled.
            (Action::Publish, _) => {
                (State::Published, from.date.filter(|date| *date <= Timestamp::now()))
            }
            (Action::Unpublish, _) => (State::Draft, from.date),
            (Action::Submit, _) => (State::Pending, from.date),
            _ => return Err(Error::unsupported("This CMS does not have that action.").into()),
        };
        if action == Action::Submit && !matches!(from.state, State::Draft | State::Pending) {
            return Err(Problem::conflict(format!(
                "The item is {}. Only a draft can be submitted, so unpublish it first.",
                from.state.as_str()
            )));
        }
        let mut plan = StepPlan::nothing(subject);
        self.add_status(&mut plan, Status { state, date, ..from }).await?;
        Ok(plan)
    }

    async fn add_status(&self, plan: &mut StepPlan, to: Status) -> Result<()> {
        let op = SetStatus { from: Status::of(&plan.subject.item), to, texts: None };
        if op.from != op.to {
            self.check_can_save(&plan.subject, &op.edit()).await?;
            plan.ops.push(op.into());
        }
        Ok(())
    }
}

impl SetStatus {
    fn edit(&self) -> Edit {
        let Self { from, to, .. } = self;
        let date = (PUBLISH_DATE.to_owned(), to.date.map_or(Value::Unset, Value::Date));
        Edit {
            fields: (from.date != to.date).then_some(date).into_iter().collect(),
            name: (from.name != to.name).then(|| to.name.clone()),
            state: Some(to.state),
            ..Edit::default()
        }
    }
}

#[async_trait]
impl Operation for SetStatus {
    fn facts(&self) -> Facts<'_> {
        Facts { state: Some(self.to.state), takes_whole_item: true, ..Facts::default() }
    }

    fn action(&self) -> StepAction {
        StepAction::ChangeState
    }

    fn effect(&self) -> String {
        crate::to_json(self)
    }

    fn links(&mut self) -> Vec<&mut Link> {
        Vec::new()
    }

    async fn assume(&self, subject: &Details, view: &View) -> Result<()> {
        let mut overlay = view.overlay();
        if self.from.name != self.to.name {
            overlay.relocate(subject, &subject.item.path.with_name(&self.to.name));
        }
        let item = &mut overlay.touch(subject).details.item;
        if let Some(date) = self.to.date {
            item.fields.insert(PUBLISH_DATE.to_owned(), Value::Date(date));
            item.native.remove(PUBLISH_DATE);
        } else {
            item.fields.insert(PUBLISH_DATE.to_owned(), Value::Date(view.cms().clock()));
            item.native.insert(PUBLISH_DATE.to_owned(), serde_json::Value::Null);
        }
        Ok(())
    }

    fn diff(&self) -> Vec<Delta> {
        let Self { from, to, .. } = self;
        let state = Delta::new("state", from.state, to.state);
        let date = Delta::new(PUBLISH_DATE, from.date, to.date);
        vec![state, date, Delta::new("name", &from.name, &to.name)]
    }

    async fn recheck(&mut self, now: &Recheck<'_>) -> Result<()> {
        // It would publish work that the plan has not seen.
        if !now.is_as_left {
            return Err(now.changed("was saved"));
        }
        let from = Status::of(now.item);
        if self.to.date == self.from.date {
            self.to.date = from.date;
        }
        if self.to.name == self.from.name {
            self.to.name.clone_from(&from.name);
        }
        self.from = from;
        Ok(())
    }

    async fn send(&mut self, cms: &dyn Cms, item: &Item) -> Result<Item, Error> {
        cms.update(item, &self.edit()).await
    }

    async fn trace(&mut self, trace: &Trace<'_>) -> Result<Evidence> {
        let Some(now) = trace.read(trace.before.id).await? else { return Ok(Evidence::Unclear) };
        let has_date =
            self.to.date.is_none_or(|date| *now.field(PUBLISH_DATE) == Value::Date(date));
        let is_applied = trace.saved(&now) && now.state == self.to.state && has_date;
        let is_absent = is_unsaved(&now, trace.before);
        Ok(Evidence::of(now, is_applied, is_absent))
    }

    async fn confirm(&mut self, done: &Confirmation<'_>) -> Result<()> {
        self.texts = Some(texts_of(done.now));
        let wanted = std::mem::replace(&mut self.to, Status::of(done.now)).state;
        if self.to.state == wanted {
            return Ok(());
        }
        Err(Problem::cms_error(format!(
            "The CMS did not make the item {}, so the write was taken back.",
            wanted.as_str()
        )))
    }

    async fn invert(&self, inversion: &Inversion<'_>, plan: &mut StepPlan) -> Result<()> {
        let (Self { from, to, texts }, now) = (self, Status::of(&plan.subject.item));
        if now.state != to.state {
            return inversion.accept_if(now.state == from.state, "had its state changed");
        }
        let goes_live = matches!(from.state, State::Published | State::Scheduled);
        let is_edited = texts.as_ref().is_some_and(|then| *then != texts_of(&plan.subject.item));
        if goes_live && now.state != State::Published && is_edited {
            return Err(inversion.changed("was edited"));
        }
        let (is_redated, is_renamed) = (from.date != to.date, from.name != to.name);
        if (is_redated && now.date != to.date) || (is_renamed && now.name != to.name) {
            return Err(inversion.changed("had its date or its name changed"));
        }
        let date = if is_redated { from.date } else { now.date };
        let name = if is_renamed { from.name.clone() } else { now.name };
        inversion.view.add_status(plan, Status { state: from.state, date, name }).await
    }
}
