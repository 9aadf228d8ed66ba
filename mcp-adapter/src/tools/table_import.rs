//! The rows of a table, as the steps of a set write.

use std::collections::{BTreeSet, HashMap, HashSet};

use change_engine::{Lookahead, NamedIntent, Set, blocking, steps_that_fit};
use cms_client::{
    ContentType, FieldDef, FieldKind, Hit, Id, Query, RepoPath, Scan, Select, Value,
    field::{DISPLAY_NAME, NAME},
    kind::FOLDER,
};
use formats::table::{Cell, Column, Kind, Row, Table};
use futures::stream;
use serde_json::Map;

use super::{
    columns::{Columns, ID, REVISION},
    prelude::*,
    rows::RowWrite,
};
use crate::{Caller, Scope, values};

const MOST_NAME_CHARS: usize = 60;

/// The arguments of `import_rows`, besides the table.
#[derive(Serialize)]
pub struct TableOptions {
    pub parent: String,
    /// With none, a row updates an item of any type, and makes one of the type that `parent` is for.
    pub type_name: Option<String>,
    pub key: Option<String>,
    pub columns: Map<String, serde_json::Value>,
    pub encoding: Option<String>,
}

pub struct Import {
    pub table: Table,
    scope: Scope,
    /// It has the fields that a column can be. Its name is empty if it stands for several types.
    content_type: ContentType,
    /// The type of the items that rows make, if that is known.
    new_type: Option<String>,
    row_bytes: usize,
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

/// One type with the fields of all that are below `parent` or can be made in it, and the type that
/// new items there are of, if there is only one.
async fn types_at(scope: &Scope, parent: &RepoPath) -> Result<(ContentType, Option<String>)> {
    let (schema, mut present) = (scope.schema().await?, BTreeSet::new());
    let query = Query { within: vec![parent.clone()], ..Query::default() };
    let mut note = |hit: Hit| {
        present.extend((hit.path != *parent).then_some(hit.type_name));
        true
    };
    scope.scan(&Scan { query, ..Scan::default() }, &mut note).await?;
    let allowed =
        scope.child_types(&scope.get(&parent.into(), &Select::Nothing, None).await?).await?;
    let is_leaf = |name: &&String| schema.get(name).is_some_and(|it| !it.is_a(FOLDER));
    let leaves: Vec<_> = allowed.iter().filter(is_leaf).collect();
    let used: Vec<_> = leaves.iter().copied().filter(|name| present.contains(*name)).collect();
    let new_type = match (&leaves[..], &used[..]) {
        ([only], _) | (_, [only]) => Some((*only).clone()),
        _ => None,
    };
    let mut all = ContentType::default();
    for field in new_type.iter().chain(&present).flat_map(|name| &schema.get_or_base(name).fields) {
        match all.fields.iter_mut().find(|known| known.name == field.name) {
            Some(known) if known.kind != field.kind => known.kind = FieldKind::ShortText,
            Some(known) => known.multiple |= field.multiple,
            None => all.fields.push(field.clone()),
        }
    }
    if all.fields.is_empty() {
        return Err(unknown_type());
    }
    Ok((all, new_type))
}

fn unknown_type() -> Problem {
    Problem::invalid_arguments("It is not clear what type new items here have. Give --type.")
}

impl Import {
    pub async fn read(caller: &Caller, bytes: Vec<u8>, options: &TableOptions) -> Result<Self> {
        let scope = caller.scope();
        let parent = scope.path_of(&options.parent.parse()?).await?;
        let (content_type, new_type) = match &options.type_name {
            Some(name) => {
                scope.find_type(name.trim()).await.map(|it| (it.clone(), Some(it.name)))?
            }
            None => types_at(scope, &parent).await?,
        };
        if content_type.is_identity() {
            return Err(Problem::forbidden(
                "Content tools never make or change a user or a group.",
            ));
        }
        let (size, encoding) = (bytes.len(), options.encoding.clone());
        let columns = Columns::new(content_type, options.columns.clone())?;
        let read = move || (columns.read(bytes, encoding.as_deref()), columns);
        let (table, columns) = change_engine::blocking(read).await?;
        let table = table?;
        caller.actor.limits().check_set_size(table.len())?;
        if table.len() == 0 && !table.columns().iter().any(|column| column.name == REVISION) {
            return Err(Problem::invalid_arguments("The table has a header, but no rows."));
        }
        let key = options.key.as_deref().map(|key| columns.key(&table, key)).transpose()?;
        let (key, row_bytes) = (key.filter(|key| key.name != ID), size / table.len().max(1));
        let (content_type, (items, names, numbers, rows)) =
            (columns.content_type, Default::default());
        Ok(Self {
            table,
            scope: scope.clone(),
            content_type,
            new_type,
            row_bytes,
            parent,
            key,
            items,
            names,
            numbers,
            rows,
        })
    }

    pub async fn into_set(mut self) -> Result<Set> {
        // Each of the two reads the whole table.
        let survey = move || (self.learn_names(), self.lookahead(), self);
        let (lacks_name, lookahead, mut import) = blocking(survey).await?;
        if lacks_name || import.key.is_some() {
            import.learn_items(lacks_name).await?;
        }
        let at_once = steps_that_fit(import.row_bytes);
        Ok(Set::new(stream::iter(import.map(Ok)), lookahead, at_once))
    }

    /// Tells whether some row has no name. If so, it notes the names that the other rows take.
    fn learn_names(&mut self) -> bool {
        let Some(column) = self.table.columns().iter().position(|it| it.name == NAME) else {
            return true;
        };
        let (mut given, mut lacks_name) = (HashSet::new(), false);
        for cells in self.table.by_ref().filter_map(|row| row.cells.ok()) {
            match &cells[column] {
                Cell::Value(name) => drop(given.insert(name.to_lowercase())),
                _ => lacks_name = true,
            }
        }
        self.table.rewind();
        if lacks_name {
            self.names = given;
        }
        lacks_name
    }

    /// Notes the key of each item below the parent, and with `lacks_name`, the names that are taken.
    async fn learn_items(&mut self, lacks_name: bool) -> Result<()> {
        let scope = &self.scope;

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
                && self
                    .new_type
                    .as_ref()
                    .is_none_or(|it| schema.get_or_base(&hit.type_name).is_a(it));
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
        let type_name = match item {
            Some(_) => self.content_type.name.clone(),
            None => self.new_type.clone().ok_or_else(unknown_type)?,
        };
        Ok(RowWrite { parent: self.parent.clone(), type_name, item, name, revision, fields })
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
        let type_name = self.new_type.as_deref().unwrap_or_default();
        let cleaned = |text: &str| {
            self.scope
                .clean_name(type_name, &text.chars().take(MOST_NAME_CHARS).collect::<String>())
        };
        let mut names = sources.filter_map(|name| fields.get(name)?.as_str()).map(cleaned);
        let base = names.find(|name| !name.is_empty()).unwrap_or_else(|| cleaned(type_name));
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
