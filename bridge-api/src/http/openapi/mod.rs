//! The OpenAPI document. utoipa makes the frame and the fixed routes. The tools are spliced in as
//! JSON, since utoipa's own schema type would lose parts of theirs.

mod components;
mod examples;
mod fields;

use std::collections::BTreeMap;

use actix_web::{
    FromRequest, HttpRequest,
    web::{Data, Query, block},
};
use cms_client::ContentType;
use mcp_adapter::{Caller, Code, Problem, Role, Tool, offered_tools};
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;
use utoipa::OpenApi;

use super::{
    State, decisions, failure::Answer, files, model_apis, operations, respond, tools, typed,
};
use crate::{
    client::Client,
    settings::{Settings, comma_separated},
    tool_filter::{FilterInput, ToolFilter},
};
use components::Components;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "cms-bridge",
        license(name = "MIT OR Apache-2.0", identifier = "MIT OR Apache-2.0")
    ),
    paths(
        tools::list,
        tools::call_for_blocks,
        model_apis::definitions,
        model_apis::calls,
        files::download,
        files::upload,
        decisions::approve,
        decisions::reject,
        decisions::callers,
        operations::health,
        operations::ready,
    ),
    components(schemas(crate::llm::Format))
)]
struct Frame;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Asked {
    tools: Option<String>,
    toolsets: Option<String>,
    role: Option<String>,
    types: Option<String>,
}

pub async fn get(state: Data<State>, request: HttpRequest, asked: Query<Asked>) -> Answer {
    let Asked { tools, toolsets, role, types } = asked.into_inner();
    let filter = FilterInput { tools, toolsets, role }.parse()?;
    // Types come from the CMS, so only a caller may see them.
    let types = match types {
        Some(names) => types_named(Client::extract(&request).await?.caller(), &names).await?,
        None => Vec::new(),
    };
    let url = state.site.url_for(request.headers());
    // It takes tens of milliseconds and needs no token, so it gets one thread, and not a worker.
    static TURN: Mutex<()> = Mutex::const_new(());
    let turn = TURN.lock().await;
    let text = block(move || {
        let _turn = turn;
        document(&state.app.settings, &url, &filter, &types).to_string()
    });
    Ok(respond::json(text.await.map_err(|_| Problem::fault())?))
}

pub async fn types_named(caller: &Caller, names: &str) -> Result<Vec<ContentType>, Problem> {
    caller.tool("get_content_type")?;
    let mut types = Vec::new();
    for name in comma_separated(names) {
        let found = caller.find_type(name).await.map_err(|problem| problem.at("types"))?;
        types.extend(Some(found).filter(|it| !types.contains(it)));
    }
    Ok(types)
}

pub fn document(
    settings: &Settings,
    url: &str,
    filter: &ToolFilter,
    types: &[ContentType],
) -> Value {
    let mut document = json!(Frame::openapi());
    document["servers"] = json!([{"url": url}]);
    // A narrowed document is for a client that takes few operations, so it holds only tools.
    if !filter.keeps_all() {
        document["paths"] = json!({});
        document["components"]["schemas"] = json!({});
    }

    let options = settings.bridge_options();
    let offered: Vec<_> = offered_tools(Role::Admin, &options).collect();
    let is_for_models = !filter.keeps_all() && types.is_empty();
    let mut components = Components::new(is_for_models);
    for tool in offered.iter().filter(|tool| filter.keeps(tool)) {
        let operation = operation(tool, &mut components);
        for content_type in types.iter().filter(|_| typed::TOOLS.contains(&tool.name())) {
            let path = format!("/types/{}/{}", content_type.name, tool.name());
            let typed = fields::typed_operation(&operation, tool, content_type, &mut components);
            document["paths"][path] = json!({"post": typed});
        }
        document["paths"][format!("/mcp/tools/{}", tool.name())] = json!({"post": operation});
    }
    types.iter().for_each(|content_type| fields::add_schemas(content_type, &mut components));
    if !is_for_models && offered.iter().any(|tool| tool.takes("atomic") && filter.keeps(tool)) {
        components.type_steps(&offered);
    }
    for (name, schema) in components.into_schemas() {
        document["components"]["schemas"][name] = schema;
    }

    let problems = problem_responses();
    let paths = document["paths"].as_object_mut().into_iter().flat_map(Map::values_mut);
    for operation in paths.filter_map(Value::as_object_mut).flat_map(Map::values_mut) {
        for status in problems.keys() {
            let shared = format!("#/components/responses/Problem{status}");
            operation["responses"][status.to_string()] = json!({"$ref": shared});
        }
    }
    for (status, response) in problems {
        document["components"]["responses"][format!("Problem{status}")] = response;
    }
    if settings.has_callers() {
        let bearer =
            json!({"type": "http", "scheme": "bearer", "description": "A caller's token."});
        document["components"]["securitySchemes"] = json!({"bearer": bearer});
        document["security"] = json!([{"bearer": []}]);
    }
    document
}

fn operation(tool: &Tool, components: &mut Components) -> Value {
    let description = tool.description();
    let summary = description.split_once(". ").map_or(description, |(first, _)| first);
    let mut operation = json!({
        "operationId": tool.name(),
        "tags": [tool.toolset],
        "summary": summary.trim_end_matches('.'),
        "description": description,
        "x-role": tool.role,
        "x-openai-isConsequential": !tool.is_read_only(),
        "requestBody": {
            "required": tool.definition.input_schema.contains_key("required"),
            "content": {"application/json": {"schema": components.arguments_of(tool)}},
        },
        "responses": {"200": {
            "description": "The result.",
            "content": {"application/json": {"schema": components.result_of(tool)}},
        }},
    });
    examples::add_example(tool, &mut operation["requestBody"]);
    if tool.takes("idempotencyKey") {
        let content = operation["responses"]["200"]["content"].clone();
        operation["responses"]["202"] =
            json!({"description": "The write waits for an approval.", "content": content});
        operation["parameters"] = json!([{
            "name": "Idempotency-Key",
            "in": "header",
            "description": "In place of the argument idempotencyKey.",
            "schema": {"type": "string"},
        }]);
    }
    operation
}

fn problem_responses() -> BTreeMap<u16, Value> {
    let response = |status: u16| {
        let codes = Code::ALL.iter().filter(|code| code.status() == status);
        let codes: Vec<_> =
            codes.map(|code| format!("{} ({})", code.title(), code.as_str())).collect();
        let schema = components::reference("Problem");
        json!({
            "description": format!("{}.", codes.join("; ")),
            "content": {"application/problem+json": {"schema": schema}},
        })
    };
    Code::ALL.iter().map(|code| (code.status(), response(code.status()))).collect()
}
