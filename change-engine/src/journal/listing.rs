//! Finding changes, newest first.

use cms_client::{Id, RepoPath};

use super::{ChangeRow, Journal, Statement, database::Parameter, rows::CHANGE_COLUMNS, sql};
use crate::problem::Result;

/// Every part must hold.
#[derive(Clone, Default)]
pub struct ChangeFilter {
    pub repository: String,
    /// All of a change's paths lie within these.
    pub roots: Vec<RepoPath>,
    pub caller: Option<String>,
    pub change_id: Option<String>,
    /// The change wrote to one of these items, if any are given.
    pub items: Vec<Id>,
    /// Or, to this path.
    pub path: Option<RepoPath>,
}

impl Statement {
    /// Adds a parameter, and gives its placeholder.
    fn bind(&mut self, parameter: impl Into<Parameter>) -> String {
        self.parameters.push(parameter.into());
        format!("${}", self.parameters.len())
    }

    fn and(&mut self, test: &str, parameter: impl Into<Parameter>) {
        let placeholder = self.bind(parameter);
        self.text.to_mut().push_str(&format!(" AND {test} {placeholder}"));
    }
}

impl ChangeFilter {
    fn is_by_item(&self) -> bool {
        !self.items.is_empty() || self.path.is_some()
    }

    fn select(&self, columns: &str) -> Statement {
        let mut select = sql!("", &self.repository);
        let mut text = format!("SELECT {columns} FROM changes WHERE repository = $1");
        if self.is_by_item() {
            let mut tests: Vec<_> = self.items.iter().map(|id| format!("item_id = {id}")).collect();
            tests.extend(
                self.path.iter().map(|path| format!("path_to = {}", select.bind(&path.key()))),
            );
            let of_item = |test: &String| {
                format!(
                    "SELECT change_id FROM steps WHERE repository = $1 AND {test} AND touches = 1"
                )
            };
            text += &format!(
                " AND id IN ({})",
                tests.iter().map(of_item).collect::<Vec<_>>().join(" UNION ")
            );
        }
        let roots: Vec<_> =
            self.roots.iter().map(|root| select.bind(&(root.key() + "/"))).collect();
        let within = |path: &str| {
            let test = |root| format!(" OR substr({path} || '/', 1, length({root})) = {root}");
            format!("(1 = 0{})", roots.iter().map(test).collect::<String>())
        };
        text += &format!(
            " AND NOT EXISTS (SELECT 1 FROM steps WHERE change_id = changes.id AND path_from <> ''
                 AND NOT ({} AND {}))",
            within("path_from"),
            within("path_to")
        );
        select.text = text.into();
        for (test, value) in [("caller =", &self.caller), ("id =", &self.change_id)] {
            value.iter().for_each(|value| select.and(test, value));
        }
        select
    }
}

impl Journal {
    /// Up to `limit` changes, older than the change `before` if one is named.
    pub async fn changes(
        &self,
        filter: &ChangeFilter,
        before: Option<&str>,
        limit: u32,
    ) -> Result<Vec<ChangeRow>> {
        let mut select = filter.select(CHANGE_COLUMNS);
        before.into_iter().for_each(|id| select.and("id <", id));
        select.text.to_mut().push_str(&format!(" ORDER BY id DESC LIMIT {limit}"));
        self.read(select).await?.iter().map(ChangeRow::read).collect()
    }

    pub async fn count(&self, filter: &ChangeFilter) -> Result<u64> {
        if filter.is_by_item() || filter.change_id.is_some() {
            return self.number(filter.select("COUNT(*)")).await;
        }
        let mut tallies = sql!(
            "SELECT caller, roots, count FROM tallies WHERE repository = $1",
            &filter.repository
        );
        filter.caller.iter().for_each(|caller| tallies.and("caller =", caller));
        let mut total = 0;
        for row in self.read(tallies).await? {
            let (caller, roots) = (row.text(0)?, row.text(1)?);
            let reach: Vec<RepoPath> = row.json(1)?;
            // Changes made within narrower roots need not be looked at one by one.
            if reach.iter().all(|root| root.is_within_any(&filter.roots)) {
                total += row.integer::<u64>(2)?;
            } else {
                let mut count = filter.select("COUNT(*)");
                count.and("caller =", caller);
                count.and("roots =", roots);
                total += self.number(count).await?;
            }
        }
        Ok(total)
    }

    async fn number(&self, select: Statement) -> Result<u64> {
        self.read(select).await?[0].integer(0)
    }
}
