//! Which changes a caller means.

use cms_client::{
    FieldDef, FieldKind, Id, Locator, Value,
    tasks::{READS_AT_ONCE, side_by_side},
};
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    actor::Actor,
    journal::{ChangeFilter, ChangeRow, first_id_at},
    member::Member,
    problem::{Problem, Result},
    values,
};

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ChangeCriteria {
    /// Who made them.
    pub caller: Option<String>,
    /// A date or time, or a span back from now: "2 hours".
    pub since: Option<String>,
    /// As since.
    pub until: Option<String>,
    /// A folder that they wrote in.
    pub under: Option<String>,
    /// The tool that was called.
    pub tool: Option<String>,
}

impl ChangeCriteria {
    pub(crate) async fn filter(&self, actor: &Actor) -> Result<ChangeFilter> {
        let caller = match &self.caller {
            Some(name) => Some(caller_named(actor, name).await?.to_owned()),
            None => None,
        };
        let under = match self.under.as_deref().map(str::parse).transpose()? {
            // Nothing need be there now.
            Some(Locator::Path(path)) => Some(path),
            Some(id) => Some(actor.scope().path_of(&id).await?),
            None => None,
        };
        let filter = filter_for(actor);
        Ok(ChangeFilter {
            caller: filter.caller.clone().or(caller),
            since: self
                .since
                .as_deref()
                .map(|it| span_of("since", it))
                .transpose()?
                .map(|it| first_id_at(it.0)),
            until: self
                .until
                .as_deref()
                .map(|it| span_of("until", it))
                .transpose()?
                .map(|it| first_id_at(it.1)),
            tool: self.tool.as_deref().map(|tool| tool.trim().to_lowercase()),
            under,
            ..filter
        })
    }
}

/// The name that the journal has for a caller whose changes the actor may ask for.
async fn caller_named<'a>(actor: &Actor, name: &'a str) -> Result<&'a str> {
    let id = Member::id_in(name);
    let stored = id.unwrap_or(name);
    if stored == actor.name() {
        return Ok(stored);
    }
    if !actor.oversees() {
        return Err(Problem::forbidden(format!(
            "Seeing the changes of {name:.60} needs the admin role, or being an approver. Your \
             own name is {}.",
            actor.shown_name()
        )));
    }
    if id.is_some() || actor.engine.actor(name).is_some() {
        return Ok(stored);
    }
    // A user name alone would find nothing, although its user has made changes.
    let mut meant = visible_callers(actor).await?;
    let is_known = meant.iter().any(|known| known == name);
    meant.retain(|known| {
        let user_name = Member::id_in(known).and_then(|id| known.strip_suffix(id));
        user_name.is_some_and(|user_name| user_name.eq_ignore_ascii_case(name))
    });
    if is_known || meant.is_empty() {
        return Ok(stored);
    }
    Err(Problem::invalid_arguments(format!(
        "A user name alone does not tell who is meant. Give caller in full: {}.",
        meant.join(" or ")
    )))
}

/// The shown name of each caller with a change that the actor may see.
pub(super) async fn visible_callers(actor: &Actor) -> Result<Vec<String>> {
    let journal = actor.journal().await?;
    let mut names = journal.callers(&actor.scope().repository()).await?;
    names.retain(|name| actor.oversees() || name == actor.name());
    let newest = |name| async move {
        journal.changes(&ChangeFilter { caller: Some(name), ..filter_for(actor) }, None, 1).await
    };
    let changes = side_by_side(READS_AT_ONCE, names.into_iter().map(newest)).await?;
    Ok(changes.iter().flatten().map(ChangeRow::shown_caller).collect())
}

/// The first moment that `input` means, and the first that it no longer does.
fn span_of(name: &str, input: &str) -> Result<(Timestamp, Timestamp)> {
    if let Ok(span) = input.trim().parse::<jiff::Span>() {
        let then = TimeZone::UTC.to_datetime(Timestamp::now()).saturating_sub(span.abs());
        let then = TimeZone::UTC.to_timestamp(then).unwrap_or_default();
        return Ok((then, then));
    }
    let field =
        FieldDef { name: name.to_owned(), kind: FieldKind::DateTime, ..FieldDef::default() };
    let start = match values::parse(&input.into(), &field)? {
        Value::Date(start) => start,
        _ => Timestamp::UNIX_EPOCH,
    };
    let length = match (input.contains(':'), input.contains('.')) {
        (false, _) => SignedDuration::from_hours(24),
        (true, false) => SignedDuration::from_secs(1),
        (true, true) => SignedDuration::from_millis(1),
    };
    Ok((start, start.checked_add(length).unwrap_or(start)))
}

pub fn filter_for(actor: &Actor) -> ChangeFilter {
    ChangeFilter {
        repository: actor.scope().repository(),
        roots: actor.scope().roots().to_vec(),
        caller: (!actor.oversees()).then(|| actor.name().to_owned()),
        ..ChangeFilter::default()
    }
}

pub async fn find_change(actor: &Actor, change_id: &str) -> Result<ChangeRow> {
    let filter =
        ChangeFilter { change_id: Some(change_id.trim().to_lowercase()), ..filter_for(actor) };
    let mut found = actor.journal().await?.changes(&filter, None, 1).await?;
    found.pop().ok_or_else(|| no_change(change_id))
}

pub fn no_change(change_id: &str) -> Problem {
    Problem::not_found(format!(
        "There is no change {change_id:.60} that you can see. It may be another caller's, or older \
         than journal.retention_days. See list_changes."
    ))
}

/// The item with this id, or those that are or were at this path.
pub async fn items_named(actor: &Actor, content_id: Option<&str>) -> Result<Option<Vec<Id>>> {
    Ok(match content_id.map(str::parse).transpose()? {
        Some(Locator::Id(id)) => Some(vec![id]),
        Some(Locator::Path(path)) => {
            let (scope, journal) = (actor.scope(), actor.journal().await?);
            let present = scope.reference_target(&(&path).into()).await?;
            let former = journal.items_once_at(&scope.repository(), &path).await?;
            Some(present.map(|it| it.id).into_iter().chain(former).collect())
        }
        None => None,
    })
}
