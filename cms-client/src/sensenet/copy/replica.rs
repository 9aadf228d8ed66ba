//! An item that is made anew in place of being copied, since sensenet's own copy would be open
//! before it could be closed.

use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use crate::{
    Error, FieldKind, Fields, Id, Item, Modes, Result, State, Value,
    sensenet::{
        Sensenet,
        http::{Answer, Resource, parse},
        items::{Row, encode_with_native, if_readable},
    },
};

/// Encoded fields, as a request takes them.
pub type Values = Map<String, Json>;

pub struct Blueprint {
    pub original: Item,
    /// All but the modes.
    pub values: Values,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Export {
    fields: Values,
}

impl Blueprint {
    /// The original's modes in the fields `names`.
    pub fn modes(&self, names: [&str; 2]) -> Values {
        let option =
            |name| self.original.field(name).as_choices().first().map_or("0", String::as_str);
        names.into_iter().map(|name| (name.to_owned(), json!([option(name)]))).collect()
    }
}

/// With versioning and approval off, the saves that build an item leave no drafts.
pub fn switched_off(names: impl IntoIterator<Item = &'static str>) -> Values {
    names.into_iter().map(|name| (name.to_owned(), json!(["1"]))).collect()
}

impl Sensenet {
    /// Refuses an item that would not come out as it is. The top is first made without any value.
    pub(super) async fn blueprint(&self, original: &Item, is_top: bool) -> Result<Blueprint> {
        let refuse = |why: &str| {
            Err(Error::unsupported(format!(
                "To keep the private items in this copy closed at every moment, {} would have to \
                 be made anew, but {why}. Copy it into a folder, or copy its parts one by one.",
                original.path
            )))
        };
        if original.state != State::Published {
            return refuse("it is not published");
        }
        let catalog = self.catalog().await?;
        let content_type = catalog.schema.get_or_base(&original.type_name);
        let mut fields = Fields::new();
        for field in &content_type.fields {
            let (name, value) = (&field.name, original.field(&field.name));
            let is_writable = field.is_content() && !field.read_only;
            if field.kind == FieldKind::Binary || matches!(value, Value::Other(_)) {
                return refuse(&format!("its field {name} cannot be written"));
            }
            if is_top && is_writable && field.refuses_blank() && !field.has_default() {
                return refuse(&format!("it cannot be made without a value in {name}"));
            }
            if is_writable
                && field.kind == FieldKind::Reference
                && self.find_hidden_targets(std::slice::from_ref(original), name, None).await?
                    == [true]
            {
                return refuse(&format!("its {name} has targets that your CMS user cannot see"));
            }
            if is_writable && !Modes::is_field(name) {
                fields.insert(name.clone(), value.clone());
            }
        }
        let mut values = encode_with_native(content_type, &fields, &original.native)?;

        let body = self.api.get(&Resource::id(original.id).select("*")).await?;
        let row = Row::in_reply(&body)?;
        if let Some(name) =
            row.names().find(|name| name.contains(['#', '.']) && row.is_filled(name))
        {
            return refuse(&format!("its list field or aspect field {name} cannot be written"));
        }
        let owner: Id = row.require("OwnerId")?;
        if if_readable(self.located(&owner.into()).await)?.is_some() {
            values.insert("Owner".to_owned(), json!(owner));
        }
        // Only this format names the allowed types that the user cannot see.
        let structure = Resource::id(original.id).select("AllowedChildTypes,ContentListDefinition");
        let body = self.api.get(&structure.with("$format", "export")).await?;
        let structure = parse::<Answer<Export>>(&body)?.d.fields.into_iter();
        values.extend(structure.filter(|(_, json)| !json.is_null() && *json != json!([])));
        Ok(Blueprint { original: original.clone(), values })
    }
}
