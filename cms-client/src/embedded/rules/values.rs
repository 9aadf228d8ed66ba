//! Turns the values of a write into stored fields. Bounds, patterns and options were checked
//! before they came here; what is checked again is what the stored form depends on.

use std::collections::HashSet;

use super::{Transaction, view::is_of_kind};
use crate::{ContentType, Error, FieldDef, Fields, Result, Value, embedded::store::bare_link};

/// Leaves out the blank values, and of each link all but its id.
pub fn stored_form(fields: Fields) -> Fields {
    let stored = |value| match value {
        Value::Text(text) => Value::text(text),
        Value::Choices(choices) => Value::choices(choices),
        Value::Links(links) => {
            let mut seen = HashSet::new();
            let ids = links.iter().map(|link| link.id).filter(|id| seen.insert(*id));
            Value::links(ids.map(bare_link).collect())
        }
        value => value,
    };
    let blanks = [Value::Unset, Value::Integer(0), Value::Number(0.0), Value::Boolean(false)];
    let fields = fields.into_iter().map(|(name, value)| (name, stored(value)));
    fields.filter(|(_, value)| !blanks.contains(value)).collect()
}

impl Transaction<'_> {
    /// The fields of a new item: the type's defaults, then those that are `given`.
    pub(super) fn first_fields(
        &self,
        content_type: &ContentType,
        name: &str,
        given: &Fields,
    ) -> Result<Fields> {
        let mut fields = self.types.defaults(&content_type.name);
        if content_type.is_a("User") {
            fields.insert("LoginName".into(), Value::text(name));
        }
        self.apply(content_type, &mut fields, given)?;
        for field in content_type.fields.iter().filter(|field| !field.read_only) {
            refuse_blank(field, fields.get(&field.name).unwrap_or(&Value::Unset))?;
        }
        Ok(fields)
    }

    pub(super) fn apply(
        &self,
        content_type: &ContentType,
        fields: &mut Fields,
        changes: &Fields,
    ) -> Result<()> {
        for (name, value) in changes {
            let field = content_type.find_field(name)?;
            self.check_value(field, value)?;
            fields.insert(field.name.clone(), value.clone());
        }
        // A user's display name and full name are one value.
        if content_type.is_a("User")
            && let Some(name) = changes.get("FullName").or(changes.get("DisplayName"))
        {
            refuse_blank(content_type.find_field("FullName")?, name)?;
            fields.extend(["FullName", "DisplayName"].map(|field| (field.into(), name.clone())));
        }
        Ok(())
    }

    fn check_value(&self, field: &FieldDef, value: &Value) -> Result<()> {
        let refuse = |why: &str| Err(Error::invalid(format!("The field {} {why}.", field.name)));
        let is_storable = !matches!(value, Value::Number(number) if !number.is_finite());
        if field.read_only {
            return refuse("is read-only");
        }
        if *value != Value::Unset && !(is_of_kind(value, field.kind) && is_storable) {
            return refuse("takes another kind of value. get_content_type shows which");
        }
        if !field.multiple && value.as_choices().len() + value.as_links().len() > 1 {
            return refuse("takes one value");
        }
        for link in value.as_links() {
            let Some(target) = self.find_visible(&link.id.into())? else {
                return refuse(&format!("cannot point to {}: there is no such item", link.id));
            };
            let fits = |wanted: &String| self.types.is_a(&target.type_name, wanted);
            if !field.target_types.is_empty() && !field.target_types.iter().any(fits) {
                return refuse(&format!("points to a {} only", field.target_types.join(" or a ")));
            }
        }
        refuse_blank(field, value)
    }
}

fn refuse_blank(field: &FieldDef, value: &Value) -> Result<()> {
    if field.refuses_blank() && *value == Value::Unset {
        return Err(Error::invalid(format!("The field {} needs a value.", field.name)));
    }
    Ok(())
}
