//! All that follows from one reading of the types, worked out once.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashMap, HashSet},
    iter,
    sync::Arc,
};

use jiff::SignedDuration;
use parking_lot::Mutex;

use super::{
    definitions::{FieldSetting, TypeDefinition, filled},
    projection, stock,
};
use crate::{
    ContentType, FieldDef, FieldKind, Link, RepoPath, Schema, Select, Shown, types_file::BASE,
};

/// A type that fits anywhere and holds anything. A stock user may not see the type.
pub const SYSTEM_FOLDER: &str = "SystemFolder";

const LINK_TYPE: &str = "ContentLink";

pub struct Catalog {
    /// Whose view this is.
    pub user: Link,
    pub schema: Arc<Schema>,
    coarse_dates: HashMap<String, SignedDuration>,
    /// Names that are a reference in every type that has them. Any other field, if expanded,
    /// would read as null.
    expandable: HashSet<String>,
    /// Each type and field name whose rich text has an editor's copy.
    editor_copies: HashSet<(String, String)>,
    /// The fields of which sensenet does not say how they are indexed, with the types that
    /// declare them.
    custom_fields: HashMap<String, Vec<String>>,
    /// For those that were probed, whether the index holds their values whole.
    probed: Mutex<HashMap<String, bool>>,
    /// By type, the class that sensenet runs for its items.
    pub handlers: HashMap<String, String>,
    /// By field name, the class that sensenet makes all fields of that name have.
    pub classes: HashMap<String, String>,
    form_projection: String,
    content_projection: String,
}

impl Catalog {
    pub fn new(user: Link, definitions: &[TypeDefinition]) -> Self {
        let by_name: HashMap<_, _> =
            definitions.iter().map(|each| (each.content_type_name.as_str(), each)).collect();
        let types: Vec<_> = definitions.iter().map(|each| content_type(each, &by_name)).collect();
        let base = types.iter().find(|each| each.name == BASE).cloned().unwrap_or_default();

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

            coarse_dates: coarse_dates(definitions),
            expandable: references().map(|field| field.name.clone()).collect(),
            form_projection: whole(|field| field.is_content() && field.shown != Shown::OnRequest),
            content_projection: whole(FieldDef::is_content) + "&richtexteditor=all",
            editor_copies: editor_copies(&types, &by_name),
            custom_fields: custom_fields(definitions),
            probed: Mutex::default(),
            classes: definitions
                .iter()
                .flat_map(|each| &each.field_settings)
                .map(|it| (it.name.clone(), it.class().to_owned()))
                .collect(),
            handlers: definitions
                .iter()
                .filter_map(|it| Some((it.content_type_name.clone(), it.handler_name.clone()?)))
                .collect(),
            schema: Arc::new(Schema::new(types, base).with_unrestricted(&[SYSTEM_FOLDER])),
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

    pub fn is_expandable(&self, field: &str) -> bool {
        self.expandable.contains(field)
    }

    pub fn has_editor_copy(&self, type_name: &str, field: &str) -> bool {
        self.editor_copies.contains(&(type_name.to_owned(), field.to_owned()))
    }

    pub fn is_link(&self, type_name: &str) -> bool {
        self.schema.get(type_name).map_or(type_name == LINK_TYPE, |known| known.is_a(LINK_TYPE))
    }

    /// Whether no item but a content link has the field `Link`.
    pub fn only_links_have_link(&self) -> bool {
        let declaring = self.custom_fields.get("Link");
        declaring.into_iter().flatten().all(|type_name| self.is_link(type_name))
    }

    /// The types that declare `field`, unless it is one of sensenet's own.
    pub fn custom_field_types(&self, field: &str) -> Option<&[String]> {
        self.custom_fields.get(field).map(Vec::as_slice)
    }

    /// Whether the index holds the values of `field` whole. `None` until a custom field is probed.
    pub fn is_indexed(&self, field: &str) -> Option<bool> {
        if !self.custom_fields.contains_key(field) {
            return Some(stock::is_searchable_by_index(field));
        }
        self.probed.lock().get(field).copied()
    }

    pub fn set_indexed(&self, field: &str, is_indexed: bool) {
        self.probed.lock().insert(field.to_owned(), is_indexed);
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
                    || (path.is_within(&RepoPath::directory())
                        && !matches!(type_name, "Domains" | "Domain" | "OrganizationalUnit"))
            }
        }
    }
}

fn content_type(own: &TypeDefinition, all: &HashMap<&str, &TypeDefinition>) -> ContentType {
    let parent = |name: &&str| match all.get(name) {
        Some(known) => known.parent_type_name.as_deref(),
        // The chain is hidden from here on, but it ends where every other does.
        None => Some(BASE).filter(|base| base != name),
    };
    let lineage: Vec<&str> =
        iter::successors(Some(own.content_type_name.as_str()), parent).take(64).collect();

    // Nearest first, so that an override wins and a type's own fields lead.
    let mut seen = HashSet::new();
    let settings = lineage.iter().filter_map(|name| all.get(name));
    let settings = settings.flat_map(|each| &each.field_settings);
    let settings = settings.filter(|each| stock::is_value(&each.name) && seen.insert(&each.name));
    let overrides: HashMap<_, _> = stock::shown_overrides(&lineage).collect();
    let define = |each: &FieldSetting| each.definition(overrides.get(each.name.as_str()).copied());
    ContentType {
        first_state: None,
        name: own.content_type_name.clone(),
        display_name: filled(&own.display_name),
        description: filled(&own.description),
        ancestors: lineage[1..].iter().map(|name| name.to_string()).collect(),
        fields: settings.map(define).collect(),
        child_types: child_types(own, all),
        is_built_in: stock::is_built_in(&own.content_type_name),
    }
}

/// `None` for a type that takes what its parent takes.
fn child_types(own: &TypeDefinition, all: &HashMap<&str, &TypeDefinition>) -> Option<Vec<String>> {
    // Without being listed, a system folder takes all types, and all types take it.
    let takes = |name: &String| {
        [&own.content_type_name, name].iter().any(|it| *it == SYSTEM_FOLDER)
            || own.allowed_child_types.contains(name)
    };
    let mut names: Vec<_> = all.keys().map(|name| name.to_string()).filter(takes).collect();
    names.sort();
    (!own.is_transitive_for_allowed_types).then_some(names)
}

fn editor_copies(
    types: &[ContentType],
    all: &HashMap<&str, &TypeDefinition>,
) -> HashSet<(String, String)> {
    let mut found = HashSet::new();
    for each in types {
        for field in each.fields.iter().filter(|field| field.kind == FieldKind::RichText) {
            let lineage = iter::once(&each.name).chain(&each.ancestors);
            let settings = lineage.filter_map(|name| all.get(name.as_str()));
            let mut settings = settings.flat_map(|definition| &definition.field_settings);
            if settings
                .find(|setting| setting.name == field.name)
                .is_some_and(FieldSetting::has_editor_copy)
            {
                found.insert((each.name.clone(), field.name.clone()));
            }
        }
    }
    found
}

/// sensenet indexes all fields of one name alike.
fn custom_fields(definitions: &[TypeDefinition]) -> HashMap<String, Vec<String>> {
    let mut declaring: HashMap<_, Vec<_>> = HashMap::new();
    for definition in definitions {
        for setting in &definition.field_settings {
            declaring
                .entry(setting.name.clone())
                .or_default()
                .push(definition.content_type_name.clone());
        }
    }
    declaring.retain(|_, types| !types.iter().any(|name| stock::has_known_indexing(name)));
    declaring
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
