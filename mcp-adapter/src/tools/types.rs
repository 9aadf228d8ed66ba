//! Content types, and what can be made where.

use cms_client::{FieldDef, FieldKind, Select, Shown};

use super::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub struct ListContentTypes {
    /// Id or path: only types that can be created there.
    parent: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct GetContentType {
    /// Such as Task.
    #[serde(rename = "type")]
    type_name: String,
}

#[derive(Serialize, JsonSchema)]
pub struct ContentTypes {
    types: Vec<TypeSummary>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TypeSummary {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    display_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    /// The type that it derives from.
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ContentType {
    #[serde(flatten)]
    summary: TypeSummary,
    /// Inherited ones included. Those of the editor's form come first.
    fields: Vec<Field>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Field {
    name: String,
    kind: FieldKind,
    required: bool,
    read_only: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    /// Whether a choice or a reference holds several values.
    #[serde(skip_serializing_if = "Option::is_none")]
    multiple: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    options: Vec<ChoiceOption>,
    /// Whether a choice also takes a value that is not among its options.
    #[serde(skip_serializing_if = "Option::is_none")]
    allows_other: Option<bool>,
    /// The types that a reference may point to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    target_types: Vec<String>,
    /// Of a number, or of a text's length.
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pattern: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct ChoiceOption {
    value: String,
    text: String,
}

#[tool_router(router = type_tools, vis = "pub(super)")]
impl Call {
    /// List the content types.
    #[tool(annotations(read_only_hint = true))]
    async fn list_content_types(
        &self,
        Parameters(arguments): Parameters<ListContentTypes>,
    ) -> Result<Json<ContentTypes>, Failure> {
        let scope = self.scope();
        let Some(parent) = &arguments.parent else {
            return Ok(Json(ContentTypes {
                types: scope.schema().await?.types().map(summary).collect(),
            }));
        };
        let parent = scope.get(&parent.parse()?, &Select::Nothing, None).await?;
        let mut types = Vec::new();
        for name in scope.child_types(&parent).await? {
            types.extend(scope.find_type(&name).await.ok().as_ref().map(summary));
        }
        types.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Json(ContentTypes { types }))
    }

    /// Describe a type's fields: kinds, options, limits, and which are required or read-only.
    #[tool(annotations(read_only_hint = true))]
    async fn get_content_type(
        &self,
        Parameters(arguments): Parameters<GetContentType>,
    ) -> Result<Json<ContentType>, Failure> {
        let mut found = self.scope().find_type(arguments.type_name.trim()).await?;
        found.fields.sort_by_key(|field| field.shown as u8);
        Ok(Json(ContentType {
            summary: summary(&found),
            fields: found.fields.into_iter().map(field).collect(),
        }))
    }
}

fn summary(found: &cms_client::ContentType) -> TypeSummary {
    TypeSummary {
        name: found.name.clone(),
        display_name: found.display_name.clone(),
        description: found.description.clone(),
        base: found.ancestors.first().cloned(),
    }
}

fn field(field: FieldDef) -> Field {
    let is_list = matches!(field.kind, FieldKind::Choice | FieldKind::Reference);
    let option =
        |option: cms_client::ChoiceOption| ChoiceOption { value: option.value, text: option.text };
    Field {
        name: field.name,
        kind: field.kind,
        required: field.required,
        read_only: field.read_only,
        description: field.description.filter(|_| field.shown == Shown::WhenSet),
        multiple: is_list.then_some(field.multiple),
        options: field.options.into_iter().map(option).collect(),
        allows_other: field.allows_other.then_some(true),
        target_types: field.target_types,
        min: field.min,
        max: field.max,
        pattern: field.pattern,
    }
}
