//! Reading a change's steps and remarks, which may be a million, a page at a time.

use std::{collections::HashMap, fmt};

use cms_client::{Id, RepoPath};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Journal, Row, sql};
use crate::problem::Result;

/// What has come of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    // It is in a set write or a proposal, and has not run.
    Waiting,
    // An approver left it out.
    LeftOut,
    Unchanged,
    // A request of it may still arrive.
    Unanswered,
    Unclear,
    Applied,
    // It is applied, and no editor can undo it.
    Permanent,
    // Some of it is applied, or it is not applied as it was asked for.
    Partial,
    Undone,
    Failed,
    // It is the bridge's own, and takes another step of its change back.
    Rollback,
}

impl Outcome {
    const ALL: [Self; 11] = [
        Self::Waiting,
        Self::LeftOut,
        Self::Unchanged,
        Self::Unanswered,
        Self::Unclear,
        Self::Applied,
        Self::Permanent,
        Self::Partial,
        Self::Undone,
        Self::Failed,
        Self::Rollback,
    ];
    /// Those of a step whose effect is in the CMS.
    pub const STANDING: &[Self] = &[Self::Applied, Self::Permanent, Self::Partial];
    /// Those of a step whose effect is in the CMS, or may be.
    pub const MAY_STAND: &[Self] =
        &[Self::Applied, Self::Permanent, Self::Partial, Self::Unanswered, Self::Unclear];
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// How many steps have each outcome.
#[derive(Clone, Debug, Default)]
pub struct Outcomes(HashMap<Outcome, u64>);

impl Outcomes {
    pub fn of(&self, outcomes: &[Outcome]) -> u64 {
        outcomes.iter().filter_map(|outcome| self.0.get(outcome)).sum()
    }

    pub fn move_one(&mut self, from: Outcome, to: Outcome) {
        self.0.entry(from).and_modify(|count| *count = count.saturating_sub(1));
        *self.0.entry(to).or_default() += 1;
    }
}

impl FromIterator<Outcome> for Outcomes {
    fn from_iter<I: IntoIterator<Item = Outcome>>(outcomes: I) -> Self {
        let mut counts = HashMap::new();
        outcomes.into_iter().for_each(|outcome| *counts.entry(outcome).or_default() += 1);
        Self(counts)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct StepRow {
    pub position: u32,
    pub item_id: Id,
    /// False until the step is sent, and for a write that changed nothing.
    pub touches: bool,
    /// Where the item was and is, in lower case. The first is empty where the roots do not apply.
    pub paths: [String; 2],
    pub outcome: Outcome,
    pub action: String,
    pub group: u32,
    pub head: String,
    /// Empty once the item is destroyed.
    pub diff: String,
    /// Empty once the item is destroyed, and in a row that was read without its values.
    pub ops: String,
    /// As `ops`, and also empty once the step has run.
    pub recipe: String,
}

/// Which steps of a change to read. Every part must hold.
#[derive(Clone, Default)]
pub struct StepFilter<'a> {
    /// With none, any.
    pub outcomes: &'a [Outcome],
    pub positions: Option<&'a [u32]>,
    /// The first position.
    pub from: u32,
    /// The first position that is not read.
    pub below: Option<u32>,
    /// The step's item is or was at this path, or below it.
    pub within: Option<&'a RepoPath>,
    pub items: Option<&'a [Id]>,
    pub groups: Option<&'a [u32]>,
    pub other_groups_than: &'a [u32],
    pub limit: Option<usize>,
    /// Whether to read the ops and the recipe, which can be large.
    pub with_values: bool,
}

#[derive(Clone, Copy)]
pub enum RemarkKind {
    Error,
    Skipped,
    /// What a chat has asked its user about a proposal.
    Question,
}

impl RemarkKind {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Skipped => "skipped",
            Self::Question => "question",
        }
    }
}

/// For SQL's `IN`, which takes no empty list.
pub(super) fn list_of(numbers: &[u32]) -> String {
    numbers.iter().fold("-1".to_owned(), |list, number| format!("{list},{number}"))
}

impl Journal {
    /// In the order of their positions.
    pub async fn steps(&self, change_id: &str, filter: &StepFilter<'_>) -> Result<Vec<StepRow>> {
        let values = if filter.with_values { "ops, recipe" } else { "'', ''" };
        let text = format!(
            "SELECT position, item_id, touches, path_from, path_to, outcome, action, edit_group, head,
                 COALESCE(diff, ''), {values}
             FROM steps WHERE change_id = $1"
        );
        let mut select = sql!(text, change_id);
        if !filter.outcomes.is_empty() {
            let outcomes: Vec<_> = filter.outcomes.iter().map(|it| format!("'{it}'")).collect();
            select.push(&format!(" AND outcome IN ({})", outcomes.join(", ")));
        }
        let lists = [
            ("position", filter.positions),
            ("item_id", filter.items),
            ("edit_group", filter.groups),
        ];
        for (column, numbers) in lists {
            numbers.inspect(|it| select.push(&format!(" AND {column} IN ({})", list_of(it))));
        }
        if !filter.other_groups_than.is_empty() {
            select.push(&format!(" AND edit_group NOT IN ({})", list_of(filter.other_groups_than)));
        }
        if filter.positions.is_none() {
            select.and("position >=", filter.from);
        }
        filter.below.inspect(|below| select.and("position <", *below));
        if let Some(path) = filter.within {
            let [from, to] = ["path_from", "path_to"].map(|column| select.within(column, path));
            select.push(&format!(" AND ({from} OR {to})"));
        }
        let limit = select.bind(filter.limit.map_or(i64::MAX, |limit| limit as i64));
        select.push(&format!(" ORDER BY position LIMIT {limit}"));
        let read = |row: &Row| {
            Ok(StepRow {
                position: row.integer(0)?,
                item_id: row.integer(1)?,
                touches: row.integer::<i64>(2)? != 0,
                paths: [row.string(3)?, row.string(4)?],
                outcome: row.word(5)?,
                action: row.string(6)?,
                group: row.integer(7)?,
                head: row.string(8)?,
                diff: row.string(9)?,
                ops: row.string(10)?,
                recipe: row.string(11)?,
            })
        };
        self.read(select).await?.iter().map(read).collect()
    }

    /// Each count stops at `most`, so that asking whether there are any costs little.
    pub async fn outcomes(&self, change_id: &str, most: u32) -> Result<Outcomes> {
        let counts = Outcome::ALL.map(|outcome| {
            format!(
                "(SELECT COUNT(*) FROM (SELECT 1 FROM steps
                     WHERE change_id = $1 AND outcome = '{outcome}' LIMIT $2) AS found)"
            )
        });
        let rows =
            self.read(sql!(format!("SELECT {}", counts.join(", ")), change_id, most)).await?;
        let count = |(column, outcome)| Ok((outcome, rows[0].integer(column)?));
        Outcome::ALL.into_iter().enumerate().map(count).collect::<Result<_>>().map(Outcomes)
    }

    /// The position of the first step of each outcome.
    pub async fn first_of_each_outcome(&self, change_id: &str) -> Result<Vec<u32>> {
        let firsts = Outcome::ALL.map(|outcome| {
            format!(
                "SELECT * FROM (SELECT position FROM steps
                     WHERE change_id = $1 AND outcome = '{outcome}' ORDER BY position LIMIT 1) AS found"
            )
        });
        let rows = self.read(sql!(firsts.join(" UNION "), change_id)).await?;
        rows.iter().map(|row| row.integer(0)).collect()
    }

    /// The position after the change's last step.
    pub async fn end_of_steps(&self, change_id: &str) -> Result<u32> {
        let text = "SELECT COALESCE(MAX(position) + 1, 0) FROM steps WHERE change_id = $1";
        self.read(sql!(text, change_id)).await?[0].integer(0)
    }

    /// The position and the item of each applied step of a change, from the position `from` on,
    /// that wrote at `path` or below it.
    pub async fn applied_within(
        &self,
        repository: &str,
        change_id: &str,
        from: u32,
        path: &RepoPath,
    ) -> Result<Vec<(u32, Id)>> {
        // As an expression, the change's id cannot make the database read all of that change.
        let text =
            "SELECT position, item_id FROM steps WHERE repository = $1 AND change_id || '' = $2
                    AND position >= $3 AND outcome = 'applied'";
        let mut select = sql!(text, repository, change_id, from);
        let within = select.within("path_to", path);
        select.push(&format!(" AND {within} ORDER BY position"));
        self.read(select).await?.iter().map(|row| Ok((row.integer(0)?, row.integer(1)?))).collect()
    }

    /// The ops of the last few steps that wrote to an item, newest first.
    pub async fn latest_ops(&self, repository: &str, item: Id) -> Result<Vec<String>> {
        let text = "SELECT ops FROM steps WHERE repository = $1 AND item_id = $2 AND touches = 1
                    ORDER BY change_id DESC, position DESC LIMIT 3";
        self.read(sql!(text, repository, item)).await?.iter().map(|row| row.string(0)).collect()
    }

    /// The remarks that have these numbers.
    pub async fn remarks_numbered<T: DeserializeOwned>(
        &self,
        change_id: &str,
        kind: RemarkKind,
        numbers: &[u32],
    ) -> Result<Vec<T>> {
        let text = format!(
            "SELECT body FROM remarks WHERE change_id = $1 AND kind = $2 AND number IN ({})",
            list_of(numbers)
        );
        self.read(sql!(text, change_id, kind.as_str()))
            .await?
            .iter()
            .map(|row| row.json(0))
            .collect()
    }

    /// Up to `limit` remarks from the number `from` on, each with its number.
    pub async fn remarks<T: DeserializeOwned>(
        &self,
        change_id: &str,
        kind: RemarkKind,
        from: u32,
        limit: u32,
    ) -> Result<Vec<(u32, T)>> {
        let text = "SELECT number, body FROM remarks WHERE change_id = $1 AND kind = $2
                    AND number >= $3 ORDER BY number LIMIT $4";
        let rows = self.read(sql!(text, change_id, kind.as_str(), from, limit)).await?;
        rows.iter().map(|row| Ok((row.integer(0)?, row.json(1)?))).collect()
    }
}
