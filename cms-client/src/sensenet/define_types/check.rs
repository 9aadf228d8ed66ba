//! What sensenet would refuse of a types file, or would lose values by.

use std::collections::HashMap;

use super::field::{classes, loss, misread_default};
use crate::{
    FieldDef, FieldKind, Result, Schema, Shown,
    sensenet::types::Catalog,
    suggestion,
    types_file::{ADAPTABLE_FIELD, BASE, DeclaredType, SourceLine},
};

/// A type of the file, once it is checked.
pub struct Wanted<'a> {
    pub declared: &'a DeclaredType,
    pub parent: &'a str,
    /// Each with its class.
    pub fields: Vec<(FieldDef, String)>,
}

/// Gives each type after its parent.
pub fn checked<'a>(declared: &'a [DeclaredType], catalog: &Catalog) -> Result<Vec<Wanted<'a>>> {
    let schema = &*catalog.schema;
    let names = || {
        let own = declared.iter().map(|each| each.head.name.as_str());
        own.chain(schema.types().map(|each| each.name.as_str()))
    };
    let known = |name: &str, place: &SourceLine| match names().any(|it| it == name) {
        true => Ok(()),
        false => {
            Err(place.error(format!("there is no type {name}. {}", suggestion(name, names()))))
        }
    };
    let taken = field_names(declared, catalog);
    let mut waiting = Vec::new();
    for each in declared {
        let (name, place, spec) = (&each.head.name, &each.head.place, &each.head.spec);
        if let Some(twin) = names().find(|it| it != name && it.eq_ignore_ascii_case(name)) {
            return Err(place.error(format!("there is a type {twin} already.")));
        }
        if spec.children.is_some() && spec.children_as_parent {
            return Err(place.error("set children or children_as_parent, not both."));
        }
        let parent = spec.parent.as_deref().unwrap_or(BASE);
        known(parent, place)?;
        spec.children
            .iter()
            .flatten()
            .chain(&spec.allowed_in)
            .try_for_each(|it| known(it, place))?;
        let mut fields = Vec::new();
        for field in &each.fields {
            let new = field.spec.define(&field.name).map_err(|why| field.place.error(why))?;
            new.target_types.iter().try_for_each(|it| known(it, &field.place))?;
            let old = schema.get(name).or(schema.get(parent)).and_then(|it| it.field(&new.name));
            let taken = &taken[&new.name.to_lowercase()];
            if let Some(why) = objection(&new, old, taken, schema) {
                return Err(field.place.error(why));
            }
            fields.push((new, taken.1.clone()));
        }
        let wanted = Wanted { declared: each, parent, fields };
        check_keeps_values(&wanted, schema)?;
        waiting.push(wanted);
    }

    let mut ordered = Vec::new();
    while let Some(first) = waiting.first() {
        let waits = |it: &Wanted| waiting.iter().any(|other| other.declared.head.name == it.parent);
        let next = waiting.iter().position(|it| !waits(it));
        let next =
            next.ok_or_else(|| first.declared.head.place.error("the type derives from itself."))?;
        ordered.push(waiting.remove(next));
    }
    Ok(ordered)
}

/// By field name in lower case, its spelling and its class. All types must agree on both.
fn field_names(declared: &[DeclaredType], catalog: &Catalog) -> HashMap<String, (String, String)> {
    let fields = declared.iter().flat_map(|each| &each.fields);
    let mut new: Vec<_> = fields.filter_map(|it| it.spec.define(&it.name).ok()).collect();
    // A rich text can share the class of a long one, so that one chooses.
    new.sort_by_key(|field| field.kind != FieldKind::RichText);
    let class =
        |field: &FieldDef| classes(field.kind).first().copied().unwrap_or_default().to_owned();
    let all = new.iter().map(|it| (it.name.clone(), class(it))).chain(catalog.classes.clone());
    all.map(|(name, class)| (name.to_lowercase(), (name, class))).collect()
}

fn objection(
    new: &FieldDef,
    old: Option<&FieldDef>,
    (name, class): &(String, String),
    schema: &Schema,
) -> Option<String> {
    let is_reserved = ["Actions", "Children"].iter().any(|it| it.eq_ignore_ascii_case(&new.name));
    if let Some(why) = old.and_then(|old| loss(old, new)) {
        Some(format!(
            "{why}, so items would lose values. Keep that, or add a field of another name."
        ))
    } else if is_reserved || schema.base().field(&new.name).is_some() && new.name != ADAPTABLE_FIELD
    {
        Some("this field is built in. Choose another name.".to_owned())
    } else if new.shown == Shown::Plumbing {
        Some("only built-in fields are plumbing. Use on_request.".to_owned())
    } else if old.is_some() {
        misread_default(new).map(String::from)
    } else if classes(new.kind).is_empty() {
        Some("a field of this kind cannot be added to sensenet.".to_owned())
    } else if *name != new.name || !classes(new.kind).contains(&class.as_str()) {
        let owner = schema.types().find(|it| it.field(name).is_some());
        Some(format!(
            "{} has a field {name} of sensenet's type {class}, and all fields of one name must be \
             alike. Choose another name.",
            owner.map_or("another type", |it| &it.name)
        ))
    } else {
        misread_default(new).map(String::from)
    }
}

fn check_keeps_values(wanted: &Wanted, schema: &Schema) -> Result<()> {
    let head = &wanted.declared.head;
    let Some(old) = schema.get(&head.name) else { return Ok(()) };
    if old.is_built_in {
        return Err(head.place.error("this type comes with sensenet. Derive a type from it."));
    }
    let parent = old.ancestors.first().map_or(BASE, String::as_str);
    if parent != wanted.parent {
        return Err(head.place.error(format!(
            "its parent on sensenet is {parent}, and with another its items would lose values."
        )));
    }
    let is_kept = |name: &str| {
        schema.get_or_base(parent).field(name).is_some()
            || wanted.fields.iter().any(|(it, _)| it.name == name)
    };
    match old.fields.iter().find(|field| !is_kept(&field.name)) {
        Some(field) => Err(head.place.error(format!(
            "it has a field {} on sensenet, and without that its items would lose values. Add the \
             field to the file, as types export gives it.",
            field.name
        ))),
        None => Ok(()),
    }
}
