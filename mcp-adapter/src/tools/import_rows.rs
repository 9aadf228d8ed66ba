//! Making and updating items from the rows of a table.

use std::collections::{HashMap, HashSet};

use change_engine::{Lookahead, NamedIntent, Set, steps_that_fit};
use cms_client::{
    ContentType, FieldDef, FieldKind, Hit, Id, Query, RepoPath, Scan, Select, Value, clean_name,
    field::{DISPLAY_NAME, NAME},
};
use formats::table::{self, Cell, Column, Kind, Row, Table};
use futures::{TryStreamExt, stream};
use serde_json::Map;

use super::{
    columns::{Columns, ID, REVISION},
    prelude::*,
    rows::RowWrite,
    writing::SetWriting,
};
use crate::{Scope, shapes::Summary, values};

const MOST_NAME_CHARS: usize = 60;

#[derive(Deserialize, JsonSchema)]
pub struct ImportRows {
    /// Id or path of a CSV, Excel or JSON Lines file in the CMS.
    file: Option<String>,
    /// Or the table itself.
    csv: Option<String>,
    /// Id or path of the folder or list.
    parent: String,
    /// Of the items.
    #[serde(rename = "type")]
    type_name: String,
    /// A column: a row updates the item that has its value.
    key: Option<String>,
    /// By header, its field, or null to pass it over.
    columns: Option<Map<String, serde_json::Value>>,
    /// Of a file that is not UTF-8.
    encoding: Option<String>,
}

#[tool_router(router = import_tools, vis = "pub(super)")]
impl Call {
    /// Create or update one item for each row of a table, as one change. It reads sheets as people
    /// save them. Columns are fields, Name, id or revision. A row with an id or a known key updates;
    /// an empty cell clears.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = false))]
    async fn import_rows(
        &self,
        Parameters(write): Parameters<SetWriting<ImportRows>>,
    ) -> Result<Json<Summary>, Failure> {
        let (what, options) = write.parts();
        self.write_set(options, self.rows_of(what)).await
    }
}

impl Call {
    async fn rows_of(&self, what: ImportRows) -> Result<Set> {
        let (scope, limits) = (self.scope(), self.caller.actor.limits());
        let content_type = scope.find_type(what.type_name.trim()).await?;
        if content_type.is_identity() {
            return Err(Problem::forbidden(
                "Content tools never make or change a user or a group.",
            ));
        }
        let parent = scope.path_of(&what.parent.parse()?).await?;
        let bytes = match (what.file, what.csv) {
            (Some(file), None) => file_bytes(scope, &file).await?,
            (None, Some(csv)) => csv.into_bytes(),
            _ => return Err(Problem::invalid_arguments("Give exactly one of file and csv.")),
        };
        let (size, columns) =
            (bytes.len(), Columns::new(content_type, what.columns.unwrap_or_default())?);
        let read = move || (columns.read(&bytes, what.encoding.as_deref()), columns);
        let (table, columns) =
            tokio::task::spawn_blocking(read).await.map_err(|_| Problem::fault())?;
        let table = table?;
        limits.check_set_size(table.len())?;
        if table.len() == 0 {
            return Err(Problem::invalid_arguments("The table has a header, but no rows."));
        }
        let at_once = steps_that_fit(size / table.len());
        let key = what.key.as_deref().map(|key| columns.key(&table, key)).transpose()?;
        let mut import = Import::new(table, columns.content_type, parent, key);
        import.learn_items(scope).await?;
        let lookahead = import.lookahead();
        Ok(Set::new(stream::iter(import.map(Ok)), lookahead, at_once))
    }
}

async fn file_bytes(scope: &Scope, file: &str) -> Result<Vec<u8>> {
    let file = scope.get(&file.parse()?, &Select::Nothing, None).await?;
    let most = table::limits::FILE_BYTES;
    if file.size.is_some_and(|size| size > most as u64) {
        return Err(Problem::too_large(format!("A table has {most} bytes at most. Split it.")));
    }
    let download = scope.download(&file, None, None).await?;
    let whole = Vec::with_capacity(file.size.unwrap_or(0) as usize);
    let add = async |mut whole: Vec<u8>, part: bytes::Bytes| {
        whole.extend_from_slice(&part);
        Ok(whole)
    };
    Ok(download.bytes.try_fold(whole, add).await?)
}

/// The rows of a table, as the steps of a set write.
struct Import {
    table: Table,
    content_type: ContentType,
    parent: RepoPath,
    key: Option<FieldDef>,
    /// By key value, the item that has it, or `None` if several do.
    items: HashMap<String, Option<Id>>,
    /// In lower case, the names that items or rows have, where some row may need one made.
    names: HashSet<String>,
    /// For each name that was made, the number to try next.
    numbers: HashMap<String, u32>,
    /// By key value or id, the row that had it.
    rows: HashMap<String, usize>,
}

/// Equal values give equal texts. Letter case, Unicode form and the spaces around a text do not count.
fn key_text(value: &Value) -> String {
    match value {
        Value::Text(text) => formats::text::folded(text.trim()),
        other => change_engine::to_json(other),
    }
}

impl Import {
    fn new(
        table: Table,
        content_type: ContentType,
        parent: RepoPath,
        key: Option<FieldDef>,
    ) -> Self {
        let (items, names, numbers, rows) = Default::default();
        let key = key.filter(|key| key.name != ID);
        Self { table, content_type, parent, key, items, names, numbers, rows }
    }

    async fn learn_items(&mut self, scope: &Scope) -> Result<()> {
        let column = self.table.columns().iter().position(|it| it.name == NAME);
        let (mut given, mut lacks_name) = (HashSet::new(), column.is_none());
        for cells in
            self.table.by_ref().filter(|_| column.is_some()).filter_map(|row| row.cells.ok())
        {
            match column.map(|column| &cells[column]) {
                Some(Cell::Value(name)) => drop(given.insert(name.to_lowercase())),
                _ => lacks_name = true,
            }
        }
        self.table.rewind();
        if !lacks_name && self.key.is_none() {
            return Ok(());
        }
        self.names = if lacks_name { given } else { HashSet::new() };

        let schema = scope.schema().await?;
        let fields = self
            .key
            .iter()
            .map(|key| key.name.clone())
            .find(|name| name != NAME)
            .map(|it| vec![it]);
        let query = Query { within: vec![self.parent.clone()], ..Query::default() };
        let mut learn = |hit: Hit| {
            if lacks_name && hit.path.folder() == self.parent {
                self.names.insert(hit.path.name().to_lowercase());
            }
            let is_meant = hit.path != self.parent
                && schema.get_or_base(&hit.type_name).is_a(&self.content_type.name);
            let value = match self.key.as_ref().filter(|_| is_meant) {
                Some(key) if key.name == NAME => Value::text(hit.path.name()),
                Some(key) => hit
                    .item
                    .and_then(|mut it| it.fields.remove(&key.name))
                    .unwrap_or(key.kind.blank()),
                None => Value::Unset,
            };
            if value != Value::Unset {
                self.items
                    .entry(key_text(&value))
                    .and_modify(|id| *id = None)
                    .or_insert(Some(hit.id));
            }
            true
        };
        scope.scan(&Scan { query, fields, ..Scan::default() }, &mut learn).await.map(drop)
    }

    /// The places that each row needs an earlier row's effects at: those that it refers to, and the
    /// one that its name takes, which an earlier row may free.
    fn lookahead(&mut self) -> Lookahead {
        let columns = self.table.columns();
        let renames = self.key.is_some() || columns.iter().any(|it| it.name == ID);
        let base = |column: &Column| match self.content_type.field(&column.name) {
            _ if column.name == NAME => renames.then(|| format!("{}/", self.parent)),
            field => field.filter(|it| it.kind == FieldKind::Reference).map(|_| String::new()),
        };
        let (bases, mut lookahead) =
            (Vec::from_iter(columns.iter().map(base)), Lookahead::default());
        if bases.iter().all(Option::is_none) {
            return lookahead;
        }
        for (index, row) in (0..).zip(self.table.by_ref()) {
            for (cell, base) in row.cells.into_iter().flatten().zip(&bases) {
                let (texts, base) = match (cell, base) {
                    (Cell::Value(text), Some(base)) => (vec![text], base),
                    (Cell::List(texts), Some(base)) => (texts, base),
                    _ => continue,
                };
                for path in texts.iter().filter_map(|text| format!("{base}{text}").parse().ok()) {
                    lookahead.needs_place(index, &path);
                }
            }
        }
        self.table.rewind();
        lookahead
    }

    fn write_of(&mut self, Row { number, cells }: Row) -> Result<RowWrite> {
        let mut fields = Map::new();
        for (column, cell) in self.table.columns().iter().zip(cells?) {
            let value = match cell {
                _ if column.kind == Kind::Ignored => continue,
                Cell::Absent => continue,
                Cell::Empty => serde_json::Value::Null,
                Cell::Value(text) => text.into(),
                Cell::List(texts) => texts.into(),
            };
            fields.insert(column.name.clone(), value);
        }
        let id =
            match fields.get(ID).and_then(|id| id.as_str()) {
                Some(id) => Some(id.parse().map_err(|_| {
                    Problem::invalid_arguments(format!("id: {id:.60} is not an id."))
                })?),
                None => None,
            };
        let item = self.item_of(&fields, id, number as usize)?;
        let mut take = |name| fields.remove(name).and_then(|it| it.as_str().map(String::from));
        let (name, revision, _) = (take(NAME), take(REVISION), take(ID));
        // A name that is the key is the item's own, whatever its letter case.
        let is_key = id.is_none() && self.key.as_ref().is_some_and(|key| key.name == NAME);
        let name = match item {
            Some(_) => name.filter(|_| !is_key),
            None => Some(name.unwrap_or_else(|| self.new_name(&fields))),
        };
        let (parent, type_name) = (self.parent.clone(), self.content_type.name.clone());
        Ok(RowWrite { parent, type_name, item, name, revision, fields })
    }

    /// The item that a row updates, if any.
    fn item_of(
        &mut self,
        fields: &Map<String, serde_json::Value>,
        id: Option<Id>,
        row: usize,
    ) -> Result<Option<Id>> {
        let mut claim = |what: String, name: &str| match *self.rows.entry(what).or_insert(row) {
            first if first == row => Ok(()),
            first => Err(Problem::invalid_arguments(format!(
                "Row {first} has the same {name}. Keep one of the two."
            ))),
        };
        let item = match &self.key {
            Some(key) if id.is_none() => {
                let cell = fields.get(&key.name).filter(|cell| !cell.is_null());
                let empty =
                    || Problem::invalid_arguments(format!("{}: the key is empty.", key.name));
                let value = key_text(&values::parse(cell.ok_or_else(empty)?, key)?);
                let found = self.items.get(&value).copied();
                claim(value, &key.name)?;
                let several = || {
                    Problem::conflict(format!(
                        "Several items have this {}. Give the row an id.",
                        key.name
                    ))
                };
                found.map(|only| only.ok_or_else(several)).transpose()?
            }
            _ => id,
        };
        // Without an id column, the keys have told the items apart.
        if let Some(item) = item.filter(|_| fields.contains_key(ID)) {
            claim(format!("\0{item}"), "item")?;
        }
        Ok(item)
    }

    /// A free name from the row's title, or else its key.
    fn new_name(&mut self, fields: &Map<String, serde_json::Value>) -> String {
        let sources =
            [DISPLAY_NAME].into_iter().chain(self.key.as_ref().map(|key| key.name.as_str()));
        let cleaned =
            |text: &str| clean_name(&text.chars().take(MOST_NAME_CHARS).collect::<String>());
        let mut names = sources.filter_map(|name| fields.get(name)?.as_str()).map(cleaned);
        let base =
            names.find(|name| !name.is_empty()).unwrap_or_else(|| self.content_type.name.clone());
        let mut name = base.clone();
        while !self.names.insert(name.to_lowercase()) {
            let number = self.numbers.entry(base.to_lowercase()).or_insert(1);
            *number += 1;
            name = format!("{base}-{number}");
        }
        name
    }
}

impl Iterator for Import {
    type Item = NamedIntent;

    fn next(&mut self) -> Option<NamedIntent> {
        let row = self.table.next()?;
        let label = format!("row {}", row.number);
        let write = self.write_of(row).map(|write| Box::new(write) as Box<dyn Intent>);
        Some(NamedIntent::new("import_rows", write).about(label))
    }
}
