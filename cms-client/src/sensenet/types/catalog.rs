//! All that follows from one reading of the types, worked out once.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashMap, HashSet},
    iter,
    sync::Arc,
};

use jiff::SignedDuration;

use super::{
    definitions::{FieldSetting, TypeDefinition, filled},
    stock,
};
use crate::{
    ContentType, FieldDef, FieldKind, Link, RepoPath, SYSTEM_FOLDER, Schema, Select, Shown,
    sensenet::items::projection,
};

const BASE_TYPE: &str = "GenericContent";

pub struct Catalog {
    /// Whose view this is.
    pub user: Link,
    pub schema: Arc<Schema>,
    /// For each type that decides what it may hold.
    child_types: HashMap<String, Vec<String>>,
    coarse_dates: HashMap<String, SignedDuration>,
    /// Names that are a reference in every type that has them. Any other field, if expanded,
    /// would read as null.
    expandable: HashSet<String>,
    form_projection: String,
    content_projection: String,
}

impl Catalog {
    pub fn new(user: Link, definitions: &[TypeDefinition]) -> Self {
        let by_name: HashMap<_, _> =
            definitions.iter().map(|each| (each.content_type_name.as_str(), each)).collect();
        let types: Vec<_> = definitions.iter().map(|each| content_type(each, &by_name)).collect();
        let base = types.iter().find(|each| each.name == BASE_TYPE).cloned().unwrap_or_default();

        let fields = || types.iter().flat_map(|each| &each.fields);
        let (references, others): (Vec<_>, Vec<_>) =
            fields().partition(|field| field.kind == FieldKind::Reference);
        let others: HashSet<_> = others.iter().map(|field| &field.name).collect();
        let references = || references.iter().filter(|field| !others.contains(&field.name));
        let whole = |wanted: fn(&FieldDef) -> bool| {
            let names = references().filter(|field| wanted(field)).map(|field| field.name.as_str());
            projection::whole(names.collect::<BTreeSet<_>>())
        };
        Self {
            user,
            child_types: child_types(definitions, &types),
            coarse_dates: coarse_dates(definitions),
            expandable: references().map(|field| field.name.clone()).collect(),
            form_projection: whole(|field| field.is_content() && field.shown != Shown::OnRequest),
            content_projection: whole(FieldDef::is_content),
            schema: Arc::new(Schema::new(types, base)),
        }
    }

    /// The encoded options that make a reply hold these fields.
    pub fn projection(&self, select: &Select) -> Cow<'_, str> {
        match select {
            Select::Form => Cow::from(&self.form_projection),
            Select::Content => Cow::from(&self.content_projection),
            Select::Nothing => projection::named([], |_| false).into(),
            Select::Named(names) => {
                let names = names.iter().map(String::as_str);
                projection::named(names, |name| self.expandable.contains(name)).into()
            }
        }
    }

    pub fn default_child_types(&self, type_name: &str) -> Option<Vec<String>> {
        self.child_types.get(type_name).cloned()
    }

    /// The coarsest unit that the index rounds this date field down to, in any type.
    pub fn index_precision(&self, field: &str) -> SignedDuration {
        self.coarse_dates.get(field).copied().unwrap_or(SignedDuration::from_mins(1))
    }

    /// The types User and Group are hidden from ordinary users, and so are types based on them.
    pub fn is_identity(&self, type_name: &str, path: &RepoPath) -> bool {
        match self.schema.get(type_name) {
            Some(known) => known.is_identity(),
            None => {
                matches!(type_name, "User" | "Group" | "SharingGroup")
                    || (path.is_within(&RepoPath::stored("/Root/IMS"))
                        && !matches!(type_name, "Domains" | "Domain" | "OrganizationalUnit"))
            }
        }
    }
}

fn content_type(own: &TypeDefinition, all: &HashMap<&str, &TypeDefinition>) -> ContentType {
    let parent = |name: &&str| match all.get(name) {
        Some(known) => known.parent_type_name.as_deref(),
        // The chain is hidden from here on, but it ends where every other does.
        None => Some(BASE_TYPE).filter(|base| base != name),
    };
    let lineage: Vec<&str> =
        iter::successors(Some(own.content_type_name.as_str()), parent).take(64).collect();

    // Nearest first, so that an override wins and a type's own fields lead.
    let mut seen = HashSet::new();
    let settings = lineage.iter().filter_map(|name| all.get(name));
    let settings = settings.flat_map(|each| &each.field_settings);
    let settings = settings.filter(|each| stock::is_value(&each.name) && seen.insert(&each.name));
    let rulings: HashMap<_, _> = stock::rulings(&lineage).collect();
    let define = |each: &FieldSetting| each.definition(rulings.get(each.name.as_str()).copied());
    ContentType {
        name: own.content_type_name.clone(),
        display_name: filled(&own.display_name),
        description: filled(&own.description),
        ancestors: lineage[1..].iter().map(|name| name.to_string()).collect(),
        fields: settings.map(define).collect(),
    }
}

fn child_types(
    definitions: &[TypeDefinition],
    types: &[ContentType],
) -> HashMap<String, Vec<String>> {
    let deciding = definitions.iter().filter(|each| !each.is_transitive_for_allowed_types);
    let allowed = |container: &TypeDefinition| {
        // Without being listed, a system folder takes all types, and all types take it.
        let takes = |name: &String| {
            [&container.content_type_name, name].iter().any(|it| *it == SYSTEM_FOLDER)
                || container.allowed_child_types.contains(name)
        };
        types.iter().map(|each| each.name.clone()).filter(takes).collect()
    };
    deciding.map(|each| (each.content_type_name.clone(), allowed(each))).collect()
}

fn coarse_dates(definitions: &[TypeDefinition]) -> HashMap<String, SignedDuration> {
    let mut coarsest = HashMap::new();
    for setting in definitions.iter().flat_map(|each| &each.field_settings) {
        if let Some(unit) = setting.index_precision() {
            let known = coarsest.entry(setting.name.clone()).or_insert(unit);
            *known = unit.max(*known);
        }
    }
    coarsest
}
