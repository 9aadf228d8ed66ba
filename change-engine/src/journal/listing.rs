//! Finding changes, newest first.

use cms_client::{Id, RepoPath};

use super::{ChangeRow, Journal, Statement, Status, rows::CHANGE_COLUMNS, sql, steps::list_of};
use crate::problem::Result;

/// The steps that a change is found by: those that were sent, and those that wait.
const MATTERS: &str = "(touches = 1 OR outcome = 'waiting')";

/// Every part must hold.
#[derive(Clone, Default)]
pub struct ChangeFilter {
    pub repository: String,
    /// All of a change's paths lie within these.
    pub roots: Vec<RepoPath>,
    pub caller: Option<String>,
    pub change_id: Option<String>,
    /// The change wrote to one of these items.
    pub items: Option<Vec<Id>>,
    /// The change wrote to an item that is or was at this path, or below it.
    pub under: Option<RepoPath>,
    /// The least id, and the first that is too high.
    pub since: Option<String>,
    pub until: Option<String>,
    pub tool: Option<String>,
    pub status: Option<Status>,
    /// Some step of the change does this.
    pub action: Option<String>,
}

impl ChangeFilter {
    /// Whether the tallies can count its changes.
    fn is_by_caller_alone(&self) -> bool {
        let texts = [&self.change_id, &self.since, &self.until, &self.tool, &self.action];
        texts.iter().all(|text| text.is_none())
            && self.items.is_none()
            && self.under.is_none()
            && self.status.is_none()
    }

    fn select(&self, columns: &str) -> Statement {
        let text =
            format!("SELECT {columns} FROM changes WHERE repository = $1 AND status <> 'planned'");
        let mut select = sql!(text, &self.repository);
        let with = |test: &str| {
            format!("SELECT change_id FROM steps WHERE repository = $1 AND {test} AND {MATTERS}")
        };
        if let Some(items) = &self.items {
            select.push(&format!(
                " AND id IN ({})",
                with(&format!("item_id IN ({})", list_of(items)))
            ));
        }
        if let Some(path) = &self.under {
            let [from, to] = ["path_from", "path_to"].map(|column| select.within(column, path));
            let (from, to) = (with(&format!("path_from <> path_to AND {from}")), with(&to));
            select.push(&format!(" AND id IN ({from} UNION {to})"));
        }
        if let Some(action) = &self.action {
            let action = select.bind(action);
            select.push(&format!(
                " AND EXISTS (SELECT 1 FROM steps WHERE change_id = changes.id AND action = {action})"
            ));
        }
        if !self.roots.contains(&RepoPath::root()) {
            let [from, to] = ["path_from", "path_to"].map(|column| {
                let tests = self.roots.iter().map(|root| select.within(column, root));
                tests.fold("1 = 0".to_owned(), |all, test| format!("{all} OR {test}"))
            });
            // The steps of a change that was made within the same roots need not be looked at.
            let same = select.bind(&crate::to_json(&self.roots));
            select.push(&format!(
                " AND (roots = {same} OR NOT EXISTS (SELECT 1 FROM steps WHERE change_id = changes.id
                     AND path_from <> '' AND NOT (({from}) AND ({to}))))"
            ));
        }
        for (test, value) in [
            ("caller =", &self.caller),
            ("id =", &self.change_id),
            ("id >=", &self.since),
            ("id <", &self.until),
            ("tool =", &self.tool),
            ("status =", &self.status.map(|status| status.to_string())),
        ] {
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
        select.push(&format!(" ORDER BY id DESC LIMIT {limit}"));
        self.read(select).await?.iter().map(ChangeRow::read).collect()
    }

    pub async fn count(&self, filter: &ChangeFilter) -> Result<u64> {
        if !filter.is_by_caller_alone() {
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

    /// Some of the items that a change found at `path`, or put there.
    pub async fn items_once_at(&self, repository: &str, path: &RepoPath) -> Result<Vec<Id>> {
        let text = "SELECT item_id FROM steps WHERE repository = $1 AND path_to = $2 AND item_id <> 0
                    UNION SELECT item_id FROM steps
                    WHERE repository = $1 AND path_from = $2 AND path_from <> path_to AND item_id <> 0
                        AND action <> 'copy'
                    ORDER BY 1 DESC LIMIT 100";
        let rows = self.read(sql!(text, repository, &path.key())).await?;
        rows.iter().map(|row| row.integer(0)).collect()
    }

    /// The callers that have made changes.
    pub async fn callers(&self, repository: &str) -> Result<Vec<String>> {
        let text =
            "SELECT DISTINCT caller FROM tallies WHERE repository = $1 AND count > 0 ORDER BY 1";
        self.read(sql!(text, repository)).await?.iter().map(|row| row.string(0)).collect()
    }

    async fn number(&self, select: Statement) -> Result<u64> {
        self.read(select).await?[0].integer(0)
    }
}
