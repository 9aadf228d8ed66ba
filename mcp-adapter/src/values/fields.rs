//! From the `fields` and `edits` of a call to the values that must be sent.

use cms_client::{
    ContentType, FieldDef, FieldKind, Fields, Item, Link, Locator, Modes, Schema, Select, Value,
};
use serde_json::{Map, Value as Json};

use super::{
    FieldEdit, edit_text,
    scalars::{check_rules, listed, locator, parse, refusal},
};
use crate::{Problem, Result, changes::View, shapes::value_json};

const MOST_TARGETS: usize = 1000;

/// The values for a new item. Each required field that the CMS insists on is among them.
pub async fn new_fields(
    view: &View,
    content_type: &ContentType,
    sent: &Map<String, Json>,
) -> Result<Fields> {
    let mut fields = Fields::new();
    for (field, sent) in named(content_type, sent)? {
        if field.read_only {
            return Err(read_only(field));
        }
        fields.insert(field.name.clone(), convert(view, sent, field, &Value::Unset).await?);
    }
    for field in content_type.fields.iter().filter(|field| !field.read_only) {
        match fields.get(&field.name) {
            Some(value) => check_rules(value, field)?,
            None if field.has_default => {}
            None => check_rules(&field.kind.blank(), field)?,
        }
    }
    view.check_values(content_type, &fields)?;
    Ok(fields)
}

/// The values that differ from what `item` holds. `sent` is applied first, then each edit.
pub async fn changed_fields(
    view: &View,
    item: &Item,
    sent: &Map<String, Json>,
    edits: &[FieldEdit],
) -> Result<Fields> {
    let names = || sent.keys().chain(edits.iter().map(|edit| &edit.field));
    let find = |schema: &Schema| {
        names().try_for_each(|name| schema.field_of(&item.type_name, name).map(drop))?;
        Ok(schema.get_or_base(&item.type_name).clone())
    };
    let content_type = view.scope().look_up(find).await?;

    let mut fields = Fields::new();
    for (field, sent) in named(&content_type, sent)? {
        let stored = item.field(&field.name);
        if field.read_only {
            check_written_back(view, item, field, sent).await?;
        } else if *stored == Value::Unset || *sent != value_json(stored.clone(), Some(field)) {
            fields.insert(field.name.clone(), convert(view, sent, field, stored).await?);
        }
    }
    for (index, edit) in edits.iter().enumerate() {
        let field = content_type.find_field(&edit.field)?;
        let value = fields.get(&field.name).unwrap_or(item.field(&field.name));
        let value = edited(view, value, field, edit).await;
        let value = value.map_err(|problem| problem.at(format_args!("edits[{index}]")))?;
        fields.insert(field.name.clone(), value);
    }
    // A reference that looks empty may not be, and clearing it would then do nothing unseen.
    let cleared = fields
        .iter()
        .filter(|(name, value)| **value == Value::Unset && *item.field(name) == Value::Unset);
    view.check_keeps_targets(item, &cleared.map(|(name, _)| name).collect::<Vec<_>>()).await?;
    fields.retain(|name, value| !has_value(item, name, value));
    for (name, value) in &fields {
        check_rules(value, content_type.find_field(name)?)?;
    }
    view.check_values(&content_type, &fields)?;
    Ok(fields)
}

fn named<'a>(
    content_type: &'a ContentType,
    sent: &'a Map<String, Json>,
) -> Result<Vec<(&'a FieldDef, &'a Json)>> {
    let mut named: Vec<(&FieldDef, &Json)> = Vec::new();
    for (typed, value) in sent {
        let field = content_type.find_field(typed)?;
        if named.iter().any(|(other, _)| other.name == field.name) {
            return Err(Problem::invalid_arguments(format!("{} is named twice.", field.name)));
        }
        named.push((field, value));
    }
    Ok(named)
}

/// Whether setting the field to `value` would leave `item` as it reads now.
pub fn has_value(item: &Item, field: &str, value: &Value) -> bool {
    match (item.field(field), value) {
        // Choices have no order.
        (Value::Choices(stored), Value::Choices(other)) => {
            stored.len() == other.len() && stored.iter().all(|choice| other.contains(choice))
        }
        // With no display name of its own, an item shows its name.
        (Value::Text(stored), Value::Unset) if field == "DisplayName" => stored == item.name(),
        // A mode that is cleared is inherited.
        (Value::Choices(stored), Value::Unset) if Modes::is_field(field) => stored == &["0"],
        (stored, other) => stored == other,
    }
}

/// A field that cannot be written may still be sent back as it was read.
async fn check_written_back(view: &View, item: &Item, field: &FieldDef, sent: &Json) -> Result<()> {
    let stored = if field.is_content() {
        item.field(&field.name).clone()
    } else if field.kind == FieldKind::Password || sent.is_null() {
        return Err(read_only(field));
    } else {
        let select = Select::Named(vec![field.name.clone()]);
        view.stored(item, &select, None).await?.field(&field.name).clone()
    };
    if *sent == value_json(stored, Some(field)) { Ok(()) } else { Err(read_only(field)) }
}

fn read_only(field: &FieldDef) -> Problem {
    let advice = match (field.kind, field.name.as_str()) {
        (FieldKind::Binary, _) => "Use write_file",
        (FieldKind::Password, _) => "Use update_user",
        (_, "Name") => "Use the argument name",
        _ => "It is read-only, so leave it out",
    };
    Problem::invalid_arguments(format!("{} cannot be written as a field. {advice}.", field.name))
}

async fn convert(view: &View, sent: &Json, field: &FieldDef, stored: &Value) -> Result<Value> {
    if field.kind != FieldKind::Reference || sent.is_null() || sent == "" {
        return parse(sent, field);
    }
    if listed(sent).len() > MOST_TARGETS {
        return Err(refusal(field, &"the list", &format!("has more than {MOST_TARGETS} targets")));
    }
    let mut links = Vec::new();
    for target in listed(sent) {
        let link = target_link(view, target, field, stored).await?;
        if !links.contains(&link) {
            links.push(link);
        }
    }
    Ok(Value::links(links))
}

async fn target_link(view: &View, sent: &Json, field: &FieldDef, stored: &Value) -> Result<Link> {
    let target = locator(sent, field)?;
    // A target that the field has already can stay, even if it lies outside the roots.
    if let Some(link) = stored.as_links().iter().find(|link| points_to(link, &target)) {
        return Ok(link.clone());
    }
    let (link, type_name) = view.reference_target(&target).await?.ok_or_else(|| {
        refusal(
            field,
            sent,
            "is not an item that you can see. Find it with search_content or find_users",
        )
    })?;
    let schema = view.schema().await?;
    let is_allowed = |target_type: &ContentType| {
        field.target_types.iter().any(|allowed| target_type.is_a(allowed))
    };
    if !field.target_types.is_empty() && !schema.get(&type_name).is_none_or(is_allowed) {
        let allowed = field.target_types.join(" or ");
        return Err(refusal(field, sent, &format!("is a {type_name}, and must be a {allowed}")));
    }
    Ok(link)
}

fn points_to(link: &Link, target: &Locator) -> bool {
    match target {
        Locator::Id(id) => link.id == *id,
        Locator::Path(path) => link.path.as_ref() == Some(path),
    }
}

async fn edited(view: &View, value: &Value, field: &FieldDef, edit: &FieldEdit) -> Result<Value> {
    if field.read_only {
        return Err(read_only(field));
    }
    let is_list_edit = edit.add.is_some() || edit.remove.is_some();
    if field.kind.is_text() && !is_list_edit {
        return edit_text(value.as_text(), &edit.text).map(Value::text);
    }
    if !is_list_edit
        || !edit.text.is_empty()
        || !matches!(field.kind, FieldKind::Choice | FieldKind::Reference)
    {
        return Err(Problem::invalid_arguments(format!(
            "This edit does not fit {}. A text takes find and replace, or append. A reference or \
             a choice takes add and remove. Set any other value in fields.",
            field.name
        )));
    }
    let [add, remove] =
        [&edit.add, &edit.remove].map(|list| Json::from(list.clone().unwrap_or_default()));
    let add = convert(view, &add, field, value).await?;
    let remove = convert(view, &remove, field, value).await?;
    match field.kind {
        FieldKind::Choice => merged(value, &add, &remove, Value::as_choices).map(Value::choices),
        _ => merged(value, &add, &remove, Value::as_links).map(Value::links),
    }
}

fn merged<T: Clone + PartialEq>(
    stored: &Value,
    add: &Value,
    remove: &Value,
    list: fn(&Value) -> &[T],
) -> Result<Vec<T>> {
    let [stored, add, remove] = [stored, add, remove].map(list);
    if add.iter().any(|added| remove.contains(added)) {
        return Err(Problem::invalid_arguments("The same value is in add and in remove."));
    }
    let kept = stored.iter().filter(|old| !remove.contains(old));
    Ok(kept.chain(add.iter().filter(|new| !stored.contains(new))).cloned().collect())
}
