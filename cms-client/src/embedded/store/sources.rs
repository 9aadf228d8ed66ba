//! Ways to come by the candidates for a list. Each is one walk along one index, in a join order
//! that is fixed, so that its cost follows its size and not the repository's.

use rusqlite::{params_from_iter, types::Value as Key};

use super::{
    Db, Node, Record, Snapshot, count_at,
    index::{KEY_CHARS, STATE_FIELD, keys, text_key},
    nodes, to_json, versions, words,
};
use crate::{Comparison, Condition, Id, RepoPath, Result, State, Value};

const DAY_MILLISECONDS: i64 = 24 * 3600 * 1000;
const CURRENT_VERSIONS: &str = "CROSS JOIN versions v ON v.id IN (i.latest, i.published)";
const ITEMS: &str = "CROSS JOIN items i ON i.id = v.item";

/// Some latest and published versions, as `v`, with their items, as `i`.
pub struct Source {
    from: String,
    params: Vec<Key>,
    /// Smaller is more relevant.
    rank: &'static str,
}

impl Source {
    fn new(from: String, params: impl IntoIterator<Item = Key>) -> Self {
        Self { from, params: params.into_iter().collect(), rank: "0.0" }
    }

    /// Every item past `after`, by id.
    pub fn everything(after: Id) -> Self {
        Self::new(
            format!("items i {CURRENT_VERSIONS} WHERE i.id > ? ORDER BY i.id"),
            [after.into()],
        )
    }

    /// The children past `after`, by id.
    pub fn children(parent: Id, after: Id, secured_only: bool) -> Self {
        let (index, secured) = match secured_only {
            true => ("secured_items_by_parent", "AND i.secured"),
            false => ("items_by_parent", ""),
        };
        let from = format!(
            "items i INDEXED BY {index} {CURRENT_VERSIONS}
             WHERE i.parent = ? AND i.id > ? {secured} ORDER BY i.id"
        );
        Self::new(from, [parent.into(), after.into()])
    }

    pub fn subtrees(tops: &[RepoPath]) -> Self {
        // A subtree that lies in another would give its items twice.
        let is_nested = |top: &RepoPath| top.parent().is_some_and(|up| up.is_within_any(tops));
        let keys: std::collections::BTreeSet<_> =
            tops.iter().filter(|top| !is_nested(top)).map(RepoPath::key).collect();
        let from = format!(
            "json_each(?) top CROSS JOIN items i
             ON i.path_key >= top.value || '/' AND i.path_key < top.value || '0' {CURRENT_VERSIONS}"
        );
        Self::new(from, [to_json(&keys).into()])
    }

    /// Exactly the versions that hold all of `words`.
    pub fn words(words: &[String]) -> Self {
        let from = format!(
            "word_index CROSS JOIN versions v ON v.id = word_index.rowid {ITEMS}
             WHERE word_index MATCH ?"
        );
        let source = Self::new(from, [words::match_all(words).into()]);
        Self { rank: "bm25(word_index, 4.0, 1.0)", ..source }
    }

    /// Exactly the versions of these items that hold all of `words`, in the order of `ids`.
    pub fn among(ids: &[Id], words: &[String]) -> Self {
        let from = format!(
            "json_each(?) wanted CROSS JOIN items i ON i.id = wanted.value {CURRENT_VERSIONS}"
        );
        if words.is_empty() {
            return Self::new(from, [to_json(&ids).into()]);
        }
        Self::new(
            from + " CROSS JOIN word_index ON word_index.rowid = v.id WHERE word_index MATCH ?",
            [to_json(&ids).into(), words::match_all(words).into()],
        )
    }

    /// The files whose text the index does not have whole, and some earlier versions of them.
    pub fn partly_indexed() -> Self {
        Self::new(format!("partly_indexed x CROSS JOIN versions v ON v.id = x.version {ITEMS}"), [])
    }

    pub fn types<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let names: Vec<_> = names.map(text_key).collect();
        Self::indexed("Type", "IN (SELECT value FROM json_each(?))", [to_json(&names).into()])
    }

    pub fn state(state: State) -> Self {
        Self::indexed(STATE_FIELD, "= ?", [text_key(state.as_str()).into()])
    }

    /// `None` where no index helps.
    pub fn condition(condition: &Condition) -> Option<Self> {
        let Condition { field, op, value, kind } = condition;
        // Blank values are not stored, so the index knows nothing of them.
        if condition.holds_for(&kind.blank()) {
            return None;
        }
        if field == "Path" {
            let path = RepoPath::stored(value.as_text());
            let from = format!("items i {CURRENT_VERSIONS} WHERE i.path_key = ?");
            return (*op == Comparison::Eq)
                .then(|| Self::new(from, [nodes::path_key(&path).into()]));
        }
        let [key] = <[Key; 1]>::try_from(keys(value)).ok()?;
        let range = match (op, value) {
            (Comparison::Ne | Comparison::IsEmpty | Comparison::NotEmpty, _)
            | (Comparison::Contains, Value::Text(_)) => return None,
            (Comparison::SameDay, Value::Date(start)) => {
                [key, Key::Integer(start.as_millisecond() + DAY_MILLISECONDS)]
            }
            (Comparison::StartsWith, Value::Text(start)) => {
                [key, Key::Text(text_key(start) + &char::MAX.to_string().repeat(KEY_CHARS))]
            }
            (
                Comparison::Eq
                | Comparison::Contains
                | Comparison::StartsWith
                | Comparison::SameDay,
                _,
            )
            | (_, Value::Text(_)) => [key.clone(), key],
            (Comparison::Lt | Comparison::Lte, _) => [f64::NEG_INFINITY.into(), key],
            (Comparison::Gt | Comparison::Gte, _) => [key, f64::INFINITY.into()],
        };
        Some(Self::indexed(field, "BETWEEN ? AND ?", range))
    }

    fn indexed(field: &str, test: &str, keys: impl IntoIterator<Item = Key>) -> Self {
        let from = format!(
            "field_index x CROSS JOIN versions v ON v.id = x.version {ITEMS}
             WHERE x.field = ? AND x.value {test}"
        );
        Self::new(from, [Key::Text(field.to_owned())].into_iter().chain(keys))
    }

    fn select(&self, with_fields: bool) -> String {
        let fields = if with_fields { "v.fields" } else { "'{}'" };
        let Self { from, rank, .. } = self;
        format!("SELECT {}, {}, {fields}, {rank} FROM {from}", nodes::COLUMNS, versions::COLUMNS)
    }
}

impl Db<'_> {
    /// The size of `source`, if that is below `bound`. It costs no more than the bound.
    pub fn size_below(self, source: &Source, bound: u32) -> Result<Option<u64>> {
        let sql = format!("SELECT count(*) FROM (SELECT 1 FROM {} LIMIT {bound})", source.from);
        let size = self.one(&sql, params_from_iter(&source.params), |row| count_at(row, 0))?;
        Ok((size < bound.into()).then_some(size))
    }

    /// The ids of the items of `source` past `after`, in order.
    pub fn ids_after(self, source: &Source, after: Id) -> Result<Vec<Id>> {
        let sql = format!("SELECT i.id FROM {}", source.from);
        let mut ids: Vec<Id> =
            self.all(&sql, params_from_iter(&source.params), |row| row.get(0))?;
        ids.retain(|id| *id > after);
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    /// Shows `visit` each record with its rank, for as long as it answers true. Without
    /// `with_fields`, their stored fields are left unread.
    pub fn scan(
        self,
        source: &Source,
        with_fields: bool,
        mut visit: impl FnMut(Record, f64) -> Result<bool>,
    ) -> Result<()> {
        let mut statement = self.0.prepare_cached(&source.select(with_fields))?;
        let mut rows = statement.query(params_from_iter(&source.params))?;
        while let Some(row) = rows.next()? {
            let (node, snapshot) = (Node::read(row)?, Snapshot::read(row, nodes::COLUMN_COUNT)?);
            let rank = row.get(nodes::COLUMN_COUNT + versions::COLUMN_COUNT)?;
            if !visit(Record { node, snapshot }, rank)? {
                break;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{FieldKind, embedded::Repository};

    #[tokio::test]
    async fn no_source_scans_a_table_or_sorts() {
        let folder = tempfile::tempdir().unwrap();
        let repository = Repository::open(&folder.path().join("repository.db"), None).unwrap();
        let equal = |field: &str| {
            let (kind, value) = (FieldKind::ShortText, Value::text("x"));
            Source::condition(&Condition { field: field.into(), kind, op: Comparison::Eq, value })
                .unwrap()
        };
        for source in [
            Source::everything(1),
            Source::children(2, 0, false),
            Source::children(2, 0, true),
            Source::subtrees(&[RepoPath::root()]),
            Source::words(&["x".into()]),
            Source::types(["Task"].into_iter()),
            Source::among(&[1], &[]),
            Source::among(&[1], &["x".into()]),
            Source::state(State::Draft),
            equal("Name"),
            equal("Path"),
        ] {
            let sql = format!("EXPLAIN QUERY PLAN {}", source.select(true));
            let plan = repository.database.read(move |db| {
                db.all(&sql, params_from_iter(&source.params), |row| row.get::<_, String>(3))
            });
            let plan = plan.await.unwrap();
            let scans = |step: &String| step.starts_with("SCAN") && !step.contains("VIRTUAL TABLE");
            assert!(!plan.iter().any(|step| scans(step) || step.contains("B-TREE")), "{plan:?}");
        }
    }
}
