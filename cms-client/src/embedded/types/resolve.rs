//! Joins the declared types: checks the names that they use, and hands down what they inherit.

use std::{collections::BTreeMap, sync::Arc};

use super::{Children, Types};
use crate::{
    ContentType, Result, Schema, Shown, suggestion,
    types_file::{ADAPTABLE_FIELD, BASE, DeclaredType, SourceLine, is_value},
};

/// Types whose own fields the repository itself reads or writes.
const FIXED_FIELDS_OF: [&str; 4] = [BASE, "File", "User", "Group"];

pub fn resolve(declared: &[DeclaredType]) -> Result<Types> {
    for (index, each) in declared.iter().enumerate() {
        let name = &each.head.name;
        let mut earlier = declared[..index].iter().map(|other| &other.head.name);
        if let Some(twin) = earlier.find(|other| other.eq_ignore_ascii_case(name)) {
            return Err(each.head.place.error(format!("there is a type {twin} already.")));
        }
    }
    let (mut types, mut children) = (Vec::new(), BTreeMap::new());
    for each in declared {
        let (content_type, takes) = define(&lineage(each, declared)?, declared)?;
        children.insert(content_type.name.clone(), takes);
        types.push(content_type);
    }
    let base = types.iter().find(|each| each.name == BASE).cloned().unwrap_or_default();
    Ok(Types { schema: Arc::new(Schema::new(types, base)), children })
}

fn find<'a>(name: &str, all: &'a [DeclaredType], user: &SourceLine) -> Result<&'a DeclaredType> {
    all.iter().find(|each| each.head.name == name).ok_or_else(|| {
        let hint = suggestion(name, all.iter().map(|each| each.head.name.as_str()));
        user.error(format!("there is no type {name}. {hint}"))
    })
}

/// The type and its ancestors, nearest first.
fn lineage<'a>(own: &'a DeclaredType, all: &'a [DeclaredType]) -> Result<Vec<&'a DeclaredType>> {
    let (mut lineage, mut head) = (vec![own], &own.head);
    while head.name != BASE {
        let parent = find(head.spec.parent.as_deref().unwrap_or(BASE), all, &head.place)?;
        if lineage.iter().any(|each| each.head.name == parent.head.name) {
            return Err(head.place.error("the type derives from itself."));
        }
        lineage.push(parent);
        head = &parent.head;
    }
    Ok(lineage)
}

fn define(lineage: &[&DeclaredType], all: &[DeclaredType]) -> Result<(ContentType, Children)> {
    let own = &lineage[0].head;
    let mut content_type = ContentType {
        first_state: None,
        name: own.name.clone(),
        display_name: own.spec.display_name.clone(),
        description: own.spec.description.clone(),
        ancestors: lineage[1..].iter().map(|each| each.head.name.clone()).collect(),
        fields: Vec::new(),
        child_types: None,
        is_built_in: lineage[0].is_built_in,
    };
    let mut children = Children::Listed(Vec::new());
    let mut fixed: Vec<&str> = Vec::new();
    for each in lineage.iter().rev() {
        add_fields(each, &fixed, all, &mut content_type)?;
        children = children_of(each, children, all)?;
        if FIXED_FIELDS_OF.contains(&each.head.name.as_str()) {
            let names = each.fields.iter().map(|field| field.name.as_str());
            fixed.extend(names.filter(|name| *name != ADAPTABLE_FIELD));
        }
    }
    if let Children::Listed(names) = &children {
        content_type.child_types = Some(names.clone());
    }
    Ok((content_type, children))
}

/// A field with the name of an inherited one takes its place.
fn add_fields(
    declarer: &DeclaredType,
    fixed: &[&str],
    all: &[DeclaredType],
    content_type: &mut ContentType,
) -> Result<()> {
    for declared in &declarer.fields {
        let (name, place) = (&declared.name, &declared.place);
        let mut field = declared.spec.define(name).map_err(|why| place.error(why))?;
        field.read_only |= field.shown == Shown::Plumbing || !is_value(field.kind);
        field.target_types.iter().try_for_each(|target| find(target, all, place).map(drop))?;
        if !declarer.is_built_in && fixed.contains(&name.as_str()) {
            return Err(place.error("this field is built in. Choose another name."));
        }
        if !declarer.is_built_in && field.shown == Shown::Plumbing {
            return Err(place.error("only built-in fields are plumbing. Use on_request."));
        }
        match content_type.fields.iter_mut().find(|other| other.name.eq_ignore_ascii_case(name)) {
            None => content_type.fields.push(field),
            Some(other) if other.name == *name && other.kind == field.kind => *other = field,
            Some(other) => {
                let why = "To define an inherited field anew, keep its name and its kind.";
                return Err(
                    place.error(format!("the type has a field {} already. {why}", other.name))
                );
            }
        }
    }
    Ok(())
}

fn children_of(own: &DeclaredType, inherited: Children, all: &[DeclaredType]) -> Result<Children> {
    let (spec, place) = (&own.head.spec, &own.head.place);
    for name in spec.children.iter().flatten().chain(&spec.allowed_in) {
        find(name, all, place)?;
    }
    let mut children = match (&spec.children, spec.children_as_parent) {
        (Some(_), true) => return Err(place.error("set children or children_as_parent, not both.")),
        (Some(names), false) => Children::Listed(names.clone()),
        (None, true) => Children::AsParent,
        (None, false) => inherited,
    };
    for guest in all.iter().filter(|each| each.head.spec.allowed_in.contains(&own.head.name)) {
        let Children::Listed(names) = &mut children else {
            return Err(guest.head.place.error(format!(
                "a {} takes what the container above it takes. Name that container's type in \
                 allowed_in, such as Workspace or DocumentLibrary.",
                own.head.name
            )));
        };
        if !names.contains(&guest.head.name) {
            names.push(guest.head.name.clone());
        }
    }
    Ok(children)
}
