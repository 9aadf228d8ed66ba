//! What the columns of an imported table mean.

use std::collections::HashMap;

use cms_client::{ContentType, FieldDef, FieldKind, field::NAME, nearest, suggestion};
use formats::table::{Kind, Lookup, Table};
use serde_json::{Map, Value};

use crate::{Problem, Result};

pub const ID: &str = "id";
pub const REVISION: &str = "revision";

pub struct Columns {
    pub content_type: ContentType,
    /// By header in its plain form, what the caller says that it means.
    given: HashMap<String, Lookup>,
}

fn plain(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '_', '-'], "")
}

impl Columns {
    /// `given` has a field's name for a header, or null to pass the column over.
    pub fn new(content_type: ContentType, given: Map<String, Value>) -> Result<Self> {
        let mut columns = Self { content_type, given: HashMap::new() };
        for (header, meaning) in given {
            let meaning = match meaning.as_str().map(|name| columns.field(name)) {
                Some(known @ Lookup::Known { .. }) => known,
                // No field's name has quotes.
                None if meaning.is_null() => {
                    Lookup::Known { name: format!("\"{header}\""), kind: Kind::Ignored }
                }
                _ => {
                    return Err(Problem::invalid_arguments(format!(
                        "columns: {:.60} for \"{header:.60}\" is not a field's name or null. {}",
                        meaning.to_string(),
                        columns.choices()
                    )));
                }
            };
            columns.given.insert(plain(&header), meaning);
        }
        Ok(columns)
    }

    pub fn read(&self, bytes: Vec<u8>, encoding: Option<&str>) -> Result<Table> {
        formats::table::read(bytes, encoding, &|header| self.meaning(header)).map_err(|error| {
            match error.kind {
                formats::ErrorKind::UnknownColumn => Problem::invalid_arguments(format!(
                    "{error} In columns, give such a header a field, or null to pass it over. {}",
                    self.choices()
                )),
                _ => Problem::from(error),
            }
        })
    }

    /// The field that rows are matched by.
    pub fn key(&self, table: &Table, input: &str) -> Result<FieldDef> {
        let read = || table.columns().iter().filter(|it| it.kind != Kind::Ignored);
        let name = match self.meaning(input) {
            Lookup::Known { name, .. } if read().any(|it| it.name == name) => name,
            _ => {
                let hint = suggestion(input, read().map(|it| it.name.as_str()));
                return Err(Problem::invalid_arguments(format!(
                    "key: the table has no column {input:.60}. {hint}"
                )));
            }
        };
        let own =
            FieldDef { name: name.clone(), kind: FieldKind::ShortText, ..FieldDef::default() };
        let field = self.content_type.field(&name).filter(|_| name != NAME).cloned().unwrap_or(own);
        if field.multiple || field.kind == FieldKind::Reference || name == REVISION {
            return Err(Problem::invalid_arguments(format!(
                "key: {name} cannot tell items apart. Use Name, or a text, number or date."
            )));
        }
        Ok(field)
    }

    fn meaning(&self, header: &str) -> Lookup {
        self.given.get(&plain(header)).cloned().unwrap_or_else(|| self.field(header))
    }

    fn field(&self, header: &str) -> Lookup {
        let is_meant = |name: &str| plain(name) == plain(header);
        // A type may have a field Revision of its own.
        let is_own = header.trim() != REVISION
            && self.content_type.field(header.trim()).is_some_and(FieldDef::is_content);
        if let Some(name) = [NAME, ID, REVISION]
            .into_iter()
            .find(|name| is_meant(name) && (*name != REVISION || !is_own))
        {
            return Lookup::Known { name: name.to_owned(), kind: Kind::Label };
        }
        let fields = self.content_type.fields.iter().filter(|field| field.is_content());
        let titled =
            |it: &&FieldDef| is_meant(&it.name) || it.display_name.as_deref().is_some_and(is_meant);
        let by_title = match fields.filter(titled).collect::<Vec<_>>()[..] {
            [only] => Some(only),
            _ => None,
        };
        let by_name = self.content_type.find_field(header.trim()).ok().filter(|it| it.is_content());
        let Some(field) = by_name.or(by_title) else {
            return Lookup::Unknown {
                suggestion: nearest(header, self.writable()).map(String::from),
            };
        };
        let kind = match field.kind {
            FieldKind::Integer => Kind::Integer,
            FieldKind::Number => Kind::Number,
            FieldKind::Boolean => Kind::Boolean,
            FieldKind::DateTime => Kind::Date,
            FieldKind::Choice | FieldKind::Reference if field.multiple => {
                let options =
                    field.options.iter().flat_map(|it| [it.value.clone(), it.text.clone()]);
                Kind::List { options: options.collect() }
            }
            FieldKind::Choice | FieldKind::Reference | FieldKind::Image => Kind::Label,
            _ => Kind::Text,
        };
        Lookup::Known { name: field.name.clone(), kind }
    }

    fn writable(&self) -> impl Iterator<Item = &str> + Clone {
        let fields = self.content_type.fields.iter();
        let fields = fields.filter(|it| it.is_content() && !it.read_only && it.name != NAME);
        [NAME].into_iter().chain(fields.map(|field| field.name.as_str()))
    }

    fn choices(&self) -> String {
        let names = self.writable().collect::<Vec<_>>().join(", ");
        match self.content_type.name.as_str() {
            "" => format!("The items there have: {names:.1500}."),
            name => format!("{name} has: {names:.1500}."),
        }
    }
}
