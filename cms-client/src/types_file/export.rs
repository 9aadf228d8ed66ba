//! Writes the types of a CMS as a types file.

use toml::Value as Toml;

use super::{ADAPTABLE_FIELD, BASE, is_value};
use crate::{ChoiceOption, ContentType, FieldDef, Initial, Result, Schema, Shown, Value};

type Entries = Vec<(&'static str, Option<String>)>;

/// The types that `names` lists, or with none, all that do not come with the CMS.
pub fn types_as_toml(schema: &Schema, names: &[String]) -> Result<String> {
    let mut chosen = names.iter().map(|name| schema.find(name)).collect::<Result<Vec<_>>>()?;
    if names.is_empty() {
        chosen.extend(schema.types().filter(|each| !each.is_built_in));
    }
    chosen.sort_by_key(|each| (each.ancestors.len(), &each.name));
    chosen.dedup_by_key(|each| &each.name);
    let tables: Vec<_> = chosen.iter().map(|each| type_table(each, &chosen, schema)).collect();
    Ok(tables.join("\n"))
}

fn type_table(own: &ContentType, chosen: &[&ContentType], schema: &Schema) -> String {
    let parent_name = own.ancestors.first().map_or(BASE, String::as_str);
    let parent = schema.get_or_base(parent_name);
    let holds = |it: &ContentType| it.child_types.iter().flatten().any(|name| *name == own.name);
    let is_open = |name: &String| schema.unrestricted.contains(&name.as_str());
    let containers = schema.types().filter(|it| holds(it) && !is_open(&it.name));
    let containers = containers.filter(|it| !chosen.iter().any(|other| other.name == it.name));
    let children = own.child_types.as_ref().filter(|_| own.child_types != parent.child_types);
    let entries = vec![
        ("parent", (parent_name != BASE).then(|| text(parent_name))),
        ("display_name", own.display_name.as_deref().map(text)),
        ("description", own.description.as_deref().map(text)),
        (
            "children",
            children.map(|all| list(all.iter().filter(|it| !is_open(it)).map(|it| text(it)))),
        ),
        ("children_as_parent", flag(own.child_types.is_none() && parent.child_types.is_some())),
        ("allowed_in", filled(containers.map(|it| text(&it.name)))),
    ];
    let mut table = format!("[types.{}]\n", own.name);
    table.extend(pairs(entries).map(|line| line + "\n"));

    let is_own = |field: &&FieldDef| {
        let is_fixed = schema.base().field(&field.name).is_some() && field.name != ADAPTABLE_FIELD;
        match parent.field(&field.name) {
            Some(inherited) => inherited != *field && !is_fixed && inherited.is_content(),
            None => true,
        }
    };
    let fields: String = own.fields.iter().filter(is_own).map(field_line).collect();
    if !fields.is_empty() {
        table += &format!("\n[types.{}.fields]\n{fields}", own.name);
    }
    table
}

fn field_line(field: &FieldDef) -> String {
    let option = |ChoiceOption { value, text: label }: &ChoiceOption| match value == label {
        true => text(value),
        false => format!("{{ value = {}, text = {} }}", text(value), text(label)),
    };
    let shown = match field.shown {
        Shown::WhenSet => None,
        Shown::WhenChanged => Some("when_changed"),
        Shown::OnRequest | Shown::Plumbing => Some("on_request"),
    };
    let entries = vec![
        ("kind", Some(serde_json::json!(field.kind).to_string())),
        ("display_name", field.display_name.as_deref().map(text)),
        ("description", field.description.as_deref().map(text)),
        ("required", flag(field.required)),
        ("read_only", flag(field.read_only && is_value(field.kind))),
        ("multiple", flag(field.multiple)),
        ("allows_other", flag(field.allows_other)),
        ("options", filled(field.options.iter().map(option))),
        ("target_types", filled(field.target_types.iter().map(|name| text(name)))),
        ("min", field.min.map(number)),
        ("max", field.max.map(number)),
        ("pattern", field.pattern.as_deref().map(text)),
        ("default", default_of(field)),
        ("shown", shown.map(text)),
    ];
    format!("{} = {{ {} }}\n", field.name, pairs(entries).collect::<Vec<_>>().join(", "))
}

fn default_of(field: &FieldDef) -> Option<String> {
    Some(match field.default.as_ref()? {
        Initial::Now => text("now"),
        Initial::Fixed(Value::Text(value)) => text(value),
        Initial::Fixed(Value::Integer(value)) => value.to_string(),
        Initial::Fixed(Value::Number(value)) => number(*value),
        Initial::Fixed(Value::Boolean(value)) => value.to_string(),
        Initial::Fixed(Value::Date(value)) => text(&value.to_string()),
        Initial::Fixed(Value::Choices(all)) if field.multiple => {
            list(all.iter().map(|it| text(it)))
        }
        Initial::Fixed(Value::Choices(one)) => text(one.first()?),
        Initial::Fixed(_) | Initial::Computed => return None,
    })
}

fn pairs(entries: Entries) -> impl Iterator<Item = String> {
    entries.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}", value?)))
}

fn text(text: &str) -> String {
    Toml::from(text).to_string()
}

fn number(number: f64) -> String {
    // TOML's whole numbers end at 64 bits.
    if number.abs() < 1e15 { number.to_string() } else { format!("{number:e}") }
}

fn flag(is_set: bool) -> Option<String> {
    is_set.then(|| "true".to_owned())
}

fn list(values: impl Iterator<Item = String>) -> String {
    format!("[{}]", values.collect::<Vec<_>>().join(", "))
}

fn filled(values: impl Iterator<Item = String>) -> Option<String> {
    Some(list(values)).filter(|list| list != "[]")
}
