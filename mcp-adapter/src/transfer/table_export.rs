//! The items below a path, as a table.

use std::{collections::BTreeSet, path::PathBuf};

use cms_client::{
    ContentType, FieldDef, Hit, Item,
    field::{DISPLAY_NAME, NAME},
    find_ignoring_case, suggestion,
};
use formats::table::{FileType, Typed, Writer};
use futures::TryStreamExt;
use serde_json::{Value, json};

use super::{disk::Part, wording::for_command};
use crate::{
    Caller, Problem, Progress, Result, boxed,
    tools::{ID, REVISION, Selection, exported},
};

pub struct TableExport {
    pub under: String,
    pub file: PathBuf,
    pub file_type: FileType,
    pub type_name: Option<String>,
    /// As the argument `where`, or null.
    pub conditions: Value,
    /// With none, `Name` and every writable field.
    pub columns: Vec<String>,
}

impl TableExport {
    /// Gives the number of rows.
    #[boxed]
    pub async fn run(&self, caller: &Caller, progress: Progress) -> Result<u64> {
        self.write(caller, progress).await.map_err(for_command)
    }

    async fn write(&self, caller: &Caller, progress: Progress) -> Result<u64> {
        let (scope, part) = (caller.scope(), Part::of(&self.file)?);
        let select = json!({"under": self.under, "type": self.type_name, "where": self.conditions});
        let select = caller.tool("search_content")?.read_arguments(select)?;
        let select: Selection = serde_json::from_value(select.into())
            .map_err(|error| Problem::invalid_arguments(format!("where: {error}.")))?;
        let (mut found, mut types) = (Vec::new(), BTreeSet::new());
        let mut keep = |Hit { id, path, type_name, .. }| {
            found.push((path.key().replace('/', "\0").into_boxed_str(), id));
            types.insert(type_name);
        };
        let most = caller.actor.limits().set_items;
        select.each(scope, select.query(scope).await?, None, most, &mut keep).await?;
        found.sort_unstable();
        let ids: Vec<_> = found.into_iter().map(|(_, id)| id).collect();

        let (named, schema) = (select.of_type(scope).await?, scope.schema().await?);
        let present = types.iter().map(|name| schema.get_or_base(name));
        let columns = self.columns(match &named {
            Some(only) => vec![only],
            None => present.chain(types.is_empty().then(|| schema.base())).collect(),
        })?;
        let header = [ID, REVISION].into_iter().chain(columns.iter().copied()).map(String::from);
        let mut writer = Writer::new(self.file_type, part.file()?, header.collect())?;
        let (mut items, mut rows) = (scope.contents(&ids), 0);
        while let Some(item) = items.try_next().await? {
            let row = row(&item, schema.get_or_base(&item.type_name), &columns);
            writer.row(&row).map_err(|error| Problem::from(error).at(&item.path))?;
            rows += 1;
            progress(rows, Some(ids.len() as u64));
        }
        writer.finish()?;
        part.finish().await.map(|()| rows)
    }

    fn columns<'a>(&self, types: Vec<&'a ContentType>) -> Result<Vec<&'a str>> {
        let fields = || types.iter().flat_map(|it| &it.fields).filter(|it| it.is_content());
        let name = |field: &'a FieldDef| field.name.as_str();
        let mut names: Vec<_> = match self.columns.is_empty() {
            true => [NAME, DISPLAY_NAME]
                .into_iter()
                .chain(fields().filter(|it| !it.read_only).map(name))
                .collect(),
            false => {
                let known: Vec<_> =
                    [ID, REVISION, NAME].into_iter().chain(fields().map(name)).collect();
                let find = |input: &String| {
                    find_ignoring_case(&known, |it| it, input.trim()).copied().ok_or_else(|| {
                        let hint = suggestion(input, known.iter().copied());
                        Problem::invalid_arguments(format!("--columns: the items have no field {input:.60} that can be imported. {hint}"))
                    })
                };
                self.columns.iter().map(find).collect::<Result<_>>()?
            }
        };
        let mut seen = BTreeSet::from([ID, REVISION]);
        names.retain(|name| seen.insert(name));
        Ok(names)
    }
}

fn row(item: &Item, content_type: &ContentType, columns: &[&str]) -> Vec<Typed> {
    let cell = |column: &&str| match content_type.field(column).filter(|it| it.is_content()) {
        _ if *column == NAME => Typed::Text(item.name().to_owned()),
        Some(field) => exported(item.field(column), field),
        None => Typed::Absent,
    };
    let own = [Typed::Integer(item.id.into()), Typed::Text(item.revision.clone())];
    own.into_iter().chain(columns.iter().map(cell)).collect()
}
